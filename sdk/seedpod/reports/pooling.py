"""Pools single runs that differ only in their seed into one configuration."""

import os
import re
from dataclasses import replace

from seedpod.reports.records import ConfigResult, StudyInfo
from seedpod_core.planner.space import value_key
from seedpod_core.spec.settings import kind_of

Output = tuple[StudyInfo, list[ConfigResult]]

_SOURCE_KEY = "provenance.sourceHash"
_SEED_SUFFIX = re.compile(r"(^|[-_.= ]+)(s|seed|run)?[-_= ]*$|(?<=\w)seed[-_= ]*$", re.IGNORECASE)


def _is_single_run(output: Output) -> bool:
    study, configs = output
    return len(configs) == 1 and [run.location for run in configs[0].runs] == [study.location]


def _experiment(study: StudyInfo) -> str:
    """All that decides what a run learns, but for its seed."""
    deciding = {
        key: value
        for key, value in study.settings.items()
        if key == _SOURCE_KEY or not (key == "seeds" or key.startswith("provenance.") or kind_of(key) == "operational")
    }
    return value_key(deciding)


def _belongs_with(output: Output, pool: list[Output]) -> bool:
    """A seed is taken only once, or a copy of a run would pass for more evidence."""
    study = output[0]
    if not (_is_single_run(output) and _is_single_run(pool[0])) or _experiment(study) != _experiment(pool[0][0]):
        return False
    return all(study.settings["seeds"] != other.settings["seeds"] for other, _ in pool)


def _pool_name(locations: list[str]) -> str:
    """What their paths share: `ppo` for `ppo-s0` and `ppo-s1`, and for `ppo/seed0` and `ppo/seed1`."""
    names = [location.rpartition("/")[2] for location in locations]
    if len(set(names)) == 1:
        return names[0]
    shared = os.path.commonprefix([name.rstrip("0123456789") for name in names])  # noqa: RUF071 - names, not paths
    if name := _SEED_SUFFIX.sub("", shared):
        return name
    folders = {location.rpartition("/")[0] for location in locations}
    is_numbered = all(name[-1:].isdigit() for name in names)
    if is_numbered and len(folders) == 1 and (folder_name := folders.pop().rpartition("/")[2]):
        return folder_name
    return f"{names[0]}+{len(names) - 1}"


def _merge(pool: list[Output]) -> Output:
    studies = [study for study, _ in pool]
    configs = [config for _, (config,) in pool]
    for study, config in zip(studies, configs, strict=True):
        config.runs[0].name = study.name  # which is numbered if another output has the same
    runs = sorted((config.runs[0] for config in configs), key=lambda run: run.seed)
    settings = {}
    for key in dict.fromkeys(key for study in studies for key in study.settings):
        values = list({value_key(study.settings.get(key)): study.settings.get(key) for study in studies}.values())
        settings[key] = values[0] if len(values) == 1 else values
    name = _pool_name([study.location for study in studies])
    merged = StudyInfo(
        name=name,
        location=runs[0].location,
        finished=all(study.finished for study in studies),
        expected_runs=len(runs),
        settings=settings | {"seeds": [run.seed for run in runs]},
        run_warnings=[warning for study in studies for warning in study.run_warnings],
    )
    return merged, [replace(configs[0], name=name, runs=runs)]


def pool_single_runs(outputs: list[Output]) -> list[Output]:
    """`outputs`, with each set of such runs as one study of one configuration."""
    pools: list[list[Output]] = []
    for output in outputs:
        pool = next((pool for pool in pools if _belongs_with(output, pool)), None)
        if pool is None:
            pools.append([output])
        else:
            pool.append(output)
    return [_merge(pool) if len(pool) > 1 else pool[0] for pool in pools]
