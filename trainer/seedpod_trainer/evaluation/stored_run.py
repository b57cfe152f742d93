"""Opening a stored run to evaluate or render it, without running its code unless the user trusts it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from seedpod_core.code import activated
from seedpod_core.code.source_records import read_run_source
from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.runs.policies import load_snapshot
from seedpod_core.spec.nesting import check_settings_depth
from seedpod_core.spec.settings import differences, with_settings
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system.package_files import hash_of_files, installed_packages, package_files
from seedpod_trainer.system.plugins import environment_code, named_code
from seedpod_trainer.system.source_changes import describe_change
from seedpod_trainer.system.source_tracking import SourceTracker, tracking

_CHANGEABLE_KEYS = ("task", "environment.", "evaluation.", "workers")
_log = logging.getLogger("seedpod")


def _module_or_path_strings(value: Any) -> list[str]:
    """The strings among arguments that look like a module or a path, which an installed task might then load."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _module_or_path_strings(item)]
    if isinstance(value, str) and any(separator in value for separator in ":/\\"):
        return [value]
    return []


def _with_overrides(trained: TrainSpec, settings: Mapping[str, Any]) -> TrainSpec:
    """The run's spec with the user's `settings`, which may only change what leaves the policy as it is."""
    check_settings_depth(settings)
    # The evaluation's stored arguments and wrappers are folded in first, so that the user's settings win over them.
    stored = with_settings(trained.plain(), {"environment.args": trained.evaluation.args})
    stored["evaluation"] = stored["evaluation"] | {"args": {}}
    if stored["evaluation"].get("wrappers") is not None:
        stored["environment"] = stored["environment"] | {"wrappers": stored["evaluation"]["wrappers"]}
        if not any(key.startswith("evaluation.wrappers.") for key in settings):  # such a key reaches into them
            del stored["evaluation"]["wrappers"]
    spec = TrainSpec.parse(with_settings(stored, settings))
    for key in differences(TrainSpec.parse(stored), spec):
        if not key.startswith(_CHANGEABLE_KEYS):
            raise InputError(
                f"{key}: a trained policy cannot change it. Set only task, environment or evaluation keys."
            )
    return spec


def playable_spec(store: RunStore, trust_code: bool, settings: Mapping[str, Any] | None = None) -> TrainSpec:
    """The run's spec with `settings` applied, or an InputError if playing it would run code that is not trusted."""
    record = store.record()
    arguments = [record.train.environment.args, record.train.evaluation.args]
    code = [*named_code(record.train), *_module_or_path_strings(arguments)]
    if record.code:
        code.append("a shipped folder")
    if code and not trust_code:
        raise InputError(
            f"{store.url} would load code or files that its author chose ({', '.join(code)}). "
            "If you trust it, add --trust-code, or trust_code=True in Python."
        )
    return _with_overrides(record.train, settings or {})


@contextmanager
def playable(
    store: RunStore, checkpoint: str | int, trust_code: bool, settings: Mapping[str, Any] | None = None
) -> Iterator[tuple[TrainSpec, Snapshot]]:
    """`playable_spec` and a checkpoint's snapshot, with the run's shipped code in place."""
    spec = playable_spec(store, trust_code, settings)
    snapshot = load_snapshot(store, checkpoint)
    with activated(store.files, store.first_record().code), tracking(spec) as tracker:
        try:
            yield spec, snapshot
        finally:  # last, since a module may be imported at any step. The change may also be why playing failed
            _warn_of_changed_source(store, spec, snapshot.step, tracker)


def _warn_of_changed_source(store: RunStore, spec: TrainSpec, step: int, tracker: SourceTracker) -> None:
    code = environment_code(spec)
    if not code:
        return
    trained_on = read_run_source(store.files, until=step)
    loaded = [*tracker.take_new(), *installed_packages(code)]
    # Hashing whole packages is needed only for attempts that recorded no single files.
    is_hash_needed = not all(stored.has_files for stored in trained_on.hashes)
    source_hash = hash_of_files(package_files(code)) if is_hash_needed else None
    change = describe_change(trained_on, spec, loaded, source_hash)
    if change:
        _log.warning(
            "the source of %s has changed since %s trained, so this is not quite the environment that it learnt in. %s",
            spec.task,
            store.url,
            change,
        )
