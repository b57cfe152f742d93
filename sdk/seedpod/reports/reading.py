"""Reads the results of a study or a single run from its output. This executes no code that the study names or ships."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from seedpod.reports.formatting import format_names
from seedpod.reports.learning_notes import notes_in
from seedpod.reports.records import ConfigResult, Point, RunResult, StudyInfo
from seedpod.reports.redone_runs import redo_warnings
from seedpod.reports.startup_time import startup_seconds
from seedpod_core.errors import InputError
from seedpod_core.planner import Configuration, LedgerState, Run, plan, study_size
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.planner.entries import Finished
from seedpod_core.runs import RunRecord, RunStore
from seedpod_core.runs.records import LEDGER_FILE
from seedpod_core.spec.settings import flatten
from seedpod_core.store import Location
from seedpod_core.study_output import StudyOutput
from seedpod_core.study_runs import reader_threads

_log = logging.getLogger("seedpod")


def _add_stored_progress(run: RunResult, store: RunStore, train: dict[str, Any]) -> list[str]:
    """Add what the run itself has stored, which on a cluster is ahead of the stored ledger.

    Returns a warning if its metrics have gaps.
    """
    metrics = store.read_metrics(having="eval/score")
    rows = metrics.rows
    run.curve = [Point(row["step"], row.get("seconds", 0.0), row["eval/score"]) for row in rows]
    run.videos = [f"{store.url}/{name}" for name in store.renders()]
    run.notes = notes_in(rows[-1]) if rows else {}
    run.is_stored = True
    run.resumed_at = metrics.resume_steps[1:]
    run.startup_seconds = startup_seconds(metrics, train)
    if run.curve:
        trained = run.curve[-1].step - run.inherited
        if trained > run.trained:
            run.trained = trained
            if run.phase in ("pending", "paused"):
                run.phase = "running"
    if run.phase not in ("complete", "stopped", "failed"):
        results = {until: result for until, result in store.results().items() if result.status == "complete"}
        run.scores |= {until: result.score for until, result in results.items()}
        run.end_steps |= {until: result.step for until, result in results.items()}
        if train["steps"] in run.scores:
            run.phase = "complete"
    gaps = [f"from step {before:,} to {after:,}" for before, after in metrics.gaps()]
    if not gaps:
        return []
    return [
        f"{store.url}/metrics has lost the rows {format_names(gaps)}, so the run's curve may lack evaluations there. "
        "Restore it from a copy."
    ]


def _lost_files(run: RunResult, store: RunStore, last_step: int) -> list[str]:
    """Warnings if a complete run lacks the checkpoint or the metrics of `last_step`, where it was scored."""
    remedy = "Restore it from a copy, or move the run's folder elsewhere and train it again."
    warnings = []
    if not store.has_checkpoint_at(last_step):
        warnings.append(
            f"{store.url}/checkpoints has no folder with a manifest.json for step {last_step}, so the policy that "
            f"earned the run's score cannot be loaded. {remedy}"
        )
    has_score = run.scores[max(run.scores)] is not None
    if has_score and not (run.curve and run.curve[-1].step >= last_step):
        warnings.append(f"{store.url}/metrics has lost a file, so the run's curve is incomplete. {remedy}")
    return warnings


def _leave_out(run: RunResult, problem: str) -> None:
    """A run whose folder is gone, or holds another run, has no score until it is trained again."""
    if run.phase == "failed":  # or deleting the folders of failed seeds would raise their configuration's rank
        return
    run.scores = {}
    run.trained = 0
    run.error = problem
    if run.phase != "stopped":
        run.phase = "pending"


def _run_from_ledger(run: Run, study_url: str) -> RunResult:
    return RunResult(
        name=run.name,
        location=f"{study_url}/runs/{run.name}",
        seed=run.seed,
        phase=run.phase,
        fresh=run.fresh,
        parent=run.parent.name if run.parent else None,
        scores={until: result.score for until, result in run.results.items() if until <= run.reached},
        end_steps={until: result.step for until, result in run.results.items()},
        inherited=run.inherited_steps,
        trained=run.step - run.inherited_steps,
        error=run.error,
        invalid=run.failed and run.invalid,
        redos=list(run.redos),
        resets=run.resets,
    )


def _config_from_ledger(state: LedgerState, configuration: Configuration, study: str, study_url: str) -> ConfigResult:
    return ConfigResult(
        study=study,
        name=configuration.name,
        parameters=configuration.parameters,
        comparison_group=configuration.comparison_group,
        train=state.train_blocks.block(configuration.parameters),
        stopped=configuration.stopped,
        parent=configuration.parent.name if configuration.parent else None,
        copied_at=configuration.copied_at,
        runs=[_run_from_ledger(run, study_url) for run in configuration.runs + configuration.fresh_runs],
    )


def _config_from_record(record: RunRecord, study: str, name: str) -> ConfigResult:
    """A configuration, with no runs yet, from what one of its runs says about itself."""
    train = record.train
    return ConfigResult(
        study=study,
        name=name,
        parameters=record.labels.parameters if record.labels else {},
        comparison_group=ComparisonGroup(train.task, train.evaluation.objective, train.evaluation.goal),
        train=train.plain(),
    )


def _provenance(records: list[RunRecord]) -> dict[str, Any]:
    """Versions, commit and source hash. Where runs disagree, the value is the list of all that occur."""
    distinct: dict[str, list[Any]] = defaultdict(list)
    for record in records:
        for key, value in flatten(record.provenance).items():
            if value not in distinct[key]:
                distinct[key].append(value)
    return {f"provenance.{key}": values[0] if len(values) == 1 else values for key, values in distinct.items()}


def _study_settings(state: LedgerState) -> dict[str, Any]:
    """The `train` block, seeds, code and search, by dotted key."""
    spec = state.spec
    settings = flatten(state.train_blocks.block({}))
    settings.pop("seed", None)
    settings["seeds"] = spec.seed_list()
    settings["code"] = spec.code.digest if spec.code else None
    if spec.search:
        search = spec.search.plain()
        for key, values in search.pop("parameters").items():
            settings[key] = {"searched": values}
        settings |= flatten(search, "search.")
    return settings


class _StudyReader:
    """Starts from the stored ledger, and brings it up to date from the runs' own folders."""

    def __init__(self, output: StudyOutput) -> None:
        self._output = output
        self._name = output.name()
        self._ledger = output.read_ledger()
        self._state = self._ledger.state
        self._inventory = output.inventory(self._state)
        self._stored_runs = set(self._inventory.records)
        self._configs = {
            name: _config_from_ledger(self._state, configuration, self._name, output.url)
            for name, configuration in self._state.configurations.items()
        }

    def read(self) -> tuple[StudyInfo, list[ConfigResult]]:
        not_in_ledger = sorted(self._stored_runs - self._state.runs.keys())
        names = not_in_ledger + self._provenance_sample()
        left_out = self._leave_out_lost_runs()
        with ThreadPoolExecutor(reader_threads(self._output.files)) as pool:
            records = dict(zip(names, pool.map(self._read_record, names), strict=True))
            for name in not_in_ledger:
                self._add_run_from_record(name, records[name])
            reads = [
                pool.submit(self._read_run, run, config.train)
                for config in self._configs.values()
                for run in config.runs
                if run.name in self._stored_runs
            ]
            try:
                lost_files = [warning for read in reads for warning in read.result()]
            finally:
                pool.shutdown(cancel_futures=True)  # after an error or Ctrl-C, do not wait for the other runs
        provenance = _provenance([record for record in records.values() if record])
        info = StudyInfo(
            name=self._name,
            location=self._output.url,
            finished=self._ledger_is_finished() and all(run.phase in ("stopped", "failed") for run in left_out),
            expected_runs=study_size(self._state).runs,
            settings=_study_settings(self._state) | provenance,
            video_errors=dict(self._state.render_errors),
        )
        info.run_warnings += [*self._ledger_warnings(), *self._inventory.problems.values(), *lost_files]
        runs = [run for config in self._configs.values() for run in config.runs]
        info.run_warnings += [warning for run in runs for warning in redo_warnings(run, self._name)]
        return info, list(self._configs.values())

    def _leave_out_lost_runs(self) -> list[RunResult]:
        problems = self._inventory.deleted | self._inventory.replaced
        lost = [run for config in self._configs.values() for run in config.runs if run.name in problems]
        for run in lost:
            _leave_out(run, problems[run.name])
        return lost

    def _read_run(self, run: RunResult, train: dict[str, Any]) -> list[str]:
        """Add what the run has stored, and return warnings about the files that it has lost."""
        store = self._output.run(run.name)
        run.started_from = self._inventory.records[run.name].parent
        warnings = _add_stored_progress(run, store, train)
        recorded = self._state.runs.get(run.name)
        if recorded is None or recorded.phase != "complete" or recorded.reached not in recorded.results:
            return warnings
        return warnings + _lost_files(run, store, recorded.results[recorded.reached].step)

    def _ledger_is_finished(self) -> bool:
        """Whether the ledger says so, or lacks only the line that does."""
        state = self._state
        if state.finished:
            return True
        has_work = state.segments or state.ready or state.render_jobs
        has_later_runs = self._stored_runs - state.runs.keys()
        if has_work or has_later_runs or len(state.configurations) < state.space.budget:
            return False
        return all(isinstance(entry, Finished) for entry in plan(state.spec, self._ledger.entries))

    def _ledger_warnings(self) -> list[str]:
        if self._ledger.files.contents or not self._stored_runs:
            return self._ledger.warnings
        return [
            f"{self._output.url} has runs but no {LEDGER_FILE}. A study on a cluster stores it within minutes of its "
            "start. Otherwise restore it from a copy, or use `seedpod run` with the study's file to write it again."
        ]

    def _provenance_sample(self) -> list[str]:
        """The first and last run of each configuration, which is enough to notice that the code changed midway."""
        names = [run.name for config in self._configs.values() for run in (config.runs[0], config.runs[-1])]
        return [name for name in dict.fromkeys(names) if name in self._stored_runs]

    def _read_record(self, name: str) -> RunRecord | None:
        store = self._output.run(name)
        try:
            return store.updated_record(self._inventory.records[name])
        except InputError as error:
            _log.warning("%s", error)
            return None

    def _add_run_from_record(self, name: str, record: RunRecord | None) -> None:
        """Add a run that began after the ledger was last stored. Its labels name its configuration."""
        if record is None or record.labels is None:
            return
        spec = self._state.spec
        config_name = record.labels.configuration
        if config_name not in self._configs:
            self._configs[config_name] = _config_from_record(record, self._name, config_name)
        config = self._configs[config_name]
        seed = record.train.seed
        fresh = spec.confirm is not None and seed not in spec.seed_list()
        run = RunResult(name, f"{self._output.url}/runs/{name}", seed, "running", fresh=fresh)
        if record.parent and spec.search and spec.search.population and not fresh:
            run.parent = record.parent.run.rpartition("/")[2]
            run.inherited = record.parent.step
            config.parent = run.parent.rpartition("-s")[0]  # a run is named CONFIGURATION-sSEED
            config.copied_at = record.parent.step
        config.runs.append(run)


def _read_single_run(store: RunStore) -> tuple[StudyInfo, list[ConfigResult]]:
    record = store.record()
    name = store.url.rstrip("/").rpartition("/")[2]
    run = RunResult(name, store.url, record.train.seed, "running", started_from=record.parent)
    config = _config_from_record(record, study=name, name=name)
    warnings = _add_stored_progress(run, store, config.train)
    config.runs.append(run)
    settings = flatten(config.train)
    settings["code"] = record.code.digest if record.code else None
    settings |= _provenance([record])
    settings["seeds"] = [settings.pop("seed")]
    info = StudyInfo(name, store.url, finished=run.phase == "complete", expected_runs=1, settings=settings)
    info.run_warnings += warnings
    if outcome := store.result(record.train.steps):
        info.run_warnings += _lost_files(run, store, outcome.step)
    return info, [config]


def read_output(location: Location) -> tuple[StudyInfo, list[ConfigResult]]:
    """A study's output, or a single run as a study of one."""
    output = StudyOutput(location)
    single_run = RunStore(output.files)
    if not output.exists() and single_run.exists():
        return _read_single_run(single_run)
    return _StudyReader(output).read()
