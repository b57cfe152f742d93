"""From an output to its runs' results. Reading executes nothing that a study names or carries."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seedpod.reports.records import ConfigResult, Point, RunResult, StudyInfo
from seedpod_core.errors import InputError
from seedpod_core.planner import Configuration, LedgerState, Run, fold, study_size
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.runs import RunRecord, RunStore
from seedpod_core.spec.settings import flatten
from seedpod_core.store import Location
from seedpod_core.store.folder import FolderStore
from seedpod_core.study_output import StudyOutput

_REMOTE_READERS = 10  # as many connections as Google's client keeps
_log = logging.getLogger("seedpod")


def _fill(run: RunResult, store: RunStore, steps: int) -> None:
    """Add what the run itself has stored, which on a cluster is ahead of the stored ledger."""
    rows = store.metrics(having="eval/score")
    run.curve = [Point(row["step"], row.get("seconds", 0.0), row["eval/score"]) for row in rows]
    if rows and rows[-1]["step"] - run.inherited > run.trained:
        run.trained = rows[-1]["step"] - run.inherited
        run.phase = "running" if run.phase in ("pending", "paused") else run.phase
    run.videos = [f"{store.url}/{name}" for name in store.renders()]
    if run.phase not in ("complete", "stopped", "failed"):
        run.scores |= {until: result.score for until, result in store.results().items() if result.status == "complete"}
        run.phase = "complete" if steps in run.scores else run.phase


def _born(run: Run) -> int:
    return run.parent.results[run.configuration.born].step if run.parent else 0


def _planned(state: LedgerState, configuration: Configuration, name: str, url: str) -> ConfigResult:
    runs = [
        RunResult(
            run.name,
            f"{url}/runs/{run.name}",
            run.seed,
            run.phase,
            fresh=run.fresh,
            parent=run.parent.name if run.parent else None,
            scores={until: result.score for until, result in run.results.items()},
            inherited=_born(run),
            trained=run.step - _born(run),
            error=run.error,
            invalid=run.failed and run.invalid,
        )
        for run in configuration.runs + configuration.fresh_runs
    ]
    return ConfigResult(
        name,
        configuration.name,
        configuration.parameters,
        configuration.comparison_group,
        state.train_blocks.block(configuration.parameters),
        stopped=configuration.stopped,
        parent=configuration.parent.name if configuration.parent else None,
        born=configuration.born,
        runs=runs,
    )


def _recorded(record: RunRecord, study: str, name: str) -> ConfigResult:
    train = record.train
    comparison_group = ComparisonGroup(train.task, train.evaluation.objective, train.evaluation.goal)
    return ConfigResult(study, name, record.labels.parameters if record.labels else {}, comparison_group, train.plain())


def _record(store: RunStore) -> RunRecord | None:
    try:
        return store.record()
    except InputError as error:
        _log.warning("%s", error)
        return None


def _provenance(records: list[RunRecord]) -> dict[str, Any]:
    """Versions, commit and source hash. Where runs disagree, the value is the list of all that occur."""
    values: dict[str, list[Any]] = defaultdict(list)
    for record in records:
        for key, value in flatten(record.provenance).items():
            values[key] += [] if value in values[key] else [value]
    return {f"provenance.{key}": found[0] if len(found) == 1 else found for key, found in values.items()}


def _settings(state: LedgerState, records: list[RunRecord]) -> dict[str, Any]:
    spec = state.spec
    settings = flatten(state.train_blocks.block({})) | {
        "seeds": spec.seed_list(),
        "code": spec.code and spec.code.digest,
    }
    if spec.search:
        search = spec.search.plain()
        settings |= {key: {"searched": values} for key, values in search.pop("parameters").items()}
        settings |= flatten(search, "search.")
    return {key: value for key, value in settings.items() if key != "seed"} | _provenance(records)


class _StudyReader:
    def __init__(self, output: StudyOutput) -> None:
        self._output, self._name, self._url = output, output.name(), output.url
        self._state = state = fold(output.ledger())
        self._stored = set(output.run_names())
        self._configs = {
            name: _planned(state, one, self._name, self._url) for name, one in state.configurations.items()
        }

    def read(self) -> tuple[StudyInfo, list[ConfigResult]]:
        state = self._state
        unplanned = sorted(self._stored - state.runs.keys())
        ends = (run.name for config in self._configs.values() for run in (config.runs[0], config.runs[-1]))
        samples = [name for name in dict.fromkeys(ends) if name in self._stored]  # enough to see code change midway
        with ThreadPoolExecutor(1 if isinstance(self._output.files, FolderStore) else _REMOTE_READERS) as pool:
            names = unplanned + samples
            records = dict(zip(names, pool.map(_record, map(self._output.run, names)), strict=True))
            for name in unplanned:
                self._adopt(name, records[name])
            list(pool.map(self._fill, [(config, run) for config in self._configs.values() for run in config.runs]))
        settings = _settings(state, [record for record in records.values() if record])
        finished = state.finished is not None and not unplanned
        info = StudyInfo(self._name, self._url, finished, study_size(state).runs, settings, dict(state.render_errors))
        return info, list(self._configs.values())

    def _adopt(self, name: str, record: RunRecord | None) -> None:
        """A run that began after the ledger was last stored says itself where it belongs."""
        if record is None or record.labels is None:
            return
        label, seed = record.labels.configuration, record.train.seed
        config = self._configs.setdefault(label, _recorded(record, self._name, label))
        fresh = self._state.spec.confirm is not None and seed not in self._state.spec.seed_list()
        config.runs.append(RunResult(name, f"{self._url}/runs/{name}", seed, "running", fresh=fresh))
        if record.parent and self._state.spec.search and self._state.spec.search.population and not fresh:
            config.runs[-1].parent = record.parent.run.rpartition("/")[2]
            config.parent, config.born = config.runs[-1].parent.rpartition("-s")[0], record.parent.step
            config.runs[-1].inherited = record.parent.step

    def _fill(self, pair: tuple[ConfigResult, RunResult]) -> None:
        config, run = pair
        if run.name in self._stored:
            _fill(run, self._output.run(run.name), config.train["steps"])


def _read_run(store: RunStore) -> tuple[StudyInfo, list[ConfigResult]]:
    record, url = store.record(), store.url
    name = url.rstrip("/").rpartition("/")[2]
    config = _recorded(record, name, name)
    config.runs.append(RunResult(name, url, record.train.seed, "running"))
    _fill(config.runs[0], store, record.train.steps)
    settings = flatten(config.train) | {"code": record.code and record.code.digest} | _provenance([record])
    settings["seeds"] = [settings.pop("seed")]
    return StudyInfo(name, url, config.runs[0].phase == "complete", 1, settings), [config]


def read_output(location: Location) -> tuple[StudyInfo, list[ConfigResult]]:
    """A study's output, or a single run as a study of one."""
    output = StudyOutput(location)
    if not output.exists() and (store := RunStore(output.files)).exists():
        return _read_run(store)
    return _StudyReader(output).read()
