"""A stored run, opened to be played."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from seedpod_core.code import activated
from seedpod_core.errors import InputError
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.runs.policies import load_snapshot
from seedpod_core.spec.settings import differences, with_settings
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.system.plugins import named_code

_CHANGEABLE = ("task", "environment.", "evaluation.", "workers")


def _references(value: Any) -> list[str]:
    """The texts among arguments that look like a module or a path, which an installed task might then load."""
    if isinstance(value, dict | list):
        return [text for inner in (value.values() if isinstance(value, dict) else value) for text in _references(inner)]
    return [value] if isinstance(value, str) and set(value) & set(":/\\") else []


@contextmanager
def playable(
    store: RunStore, checkpoint: str | int, trust_code: bool, settings: Mapping[str, Any] | None = None
) -> Iterator[tuple[TrainSpec, Snapshot]]:
    """The run's spec with `settings` applied, and a checkpoint's snapshot, with the run's shipped code in place."""
    record = store.record()
    arguments = [record.train.environment.args, record.train.evaluation.args]
    code = [*named_code(record.train), *_references(arguments), *(["a shipped folder"] if record.code else [])]
    if code and not trust_code:
        raise InputError(
            f"{store.url} would load code or files that its author chose ({', '.join(code)}). "
            "If you trust it, add --trust-code, or trust_code=True in Python."
        )
    # What the user asks for now must win over the evaluation's own stored arguments.
    stored = with_settings(record.train.plain(), {"environment.args": record.train.evaluation.args})
    stored["evaluation"] = stored["evaluation"] | {"args": {}}
    spec = TrainSpec.parse(with_settings(stored, settings or {}))
    for key in differences(TrainSpec.parse(stored), spec):
        if not key.startswith(_CHANGEABLE):
            raise InputError(
                f"{key}: a trained policy cannot change it. Set only task, environment or evaluation keys."
            )
    snapshot = load_snapshot(store, checkpoint)
    with activated(store.files, record.code):
        yield spec, snapshot
