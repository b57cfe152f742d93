"""The state of a study, built by applying its ledger's entries in order.

Applying a result costs the same however many runs there are.
"""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

from seedpod_core.planner.configurations import ComparisonGroup, Configuration, Run, SegmentResult
from seedpod_core.planner.decision_steps import next_decision_step
from seedpod_core.planner.entries import (
    Confirming,
    Edited,
    Ended,
    Entry,
    Finished,
    Opened,
    Promoted,
    Proposed,
    Redone,
    RenderEnded,
    RenderStarted,
    Reset,
    Retried,
    Started,
    Stopped,
)
from seedpod_core.planner.growth import with_newly_searched
from seedpod_core.planner.retries import record_unfinished_segment, reset_retries
from seedpod_core.planner.space import SearchSpace, combination_key
from seedpod_core.planner.train_blocks import TrainBlocks
from seedpod_core.spec.base import number
from seedpod_core.spec.study import StudySpec


class LedgerState:
    """Everything that follows from the entries so far. Before the first one, `opened` is None and there is no spec."""

    spec: StudySpec
    """The recorded part of the spec: it has no output, parallelism or pod settings."""
    train_blocks: TrainBlocks
    space: SearchSpace

    def __init__(self) -> None:
        self.opened: Opened | None = None
        self.presets: dict[str, dict[str, Any]] = {}
        """Those that the study was opened with, and those that edits have added."""
        self.spec_as_recorded: dict[str, object] = {}
        """`spec` as the ledger holds it, to tell whether it has been edited."""
        self.entry_count = 0
        """How many entries have been applied."""
        self.configurations: dict[str, Configuration] = {}
        self.tried_values: set[str] = set()
        """The `combination_key` of each configuration's parameters."""
        self.runs: dict[str, Run] = {}
        self.segments: dict[str, Started] = {}
        """The segments that have started and not ended, by run."""
        self.render_jobs: dict[int, RenderStarted] = {}
        """The render jobs that have started and not ended, by number."""
        self.ready: OrderedDict[str, Run] = OrderedDict()
        """The queue of runs that wait for capacity or for their back-off. Those that were cut short come first."""
        self.pending_videos: dict[int, list[str]] = {}
        """The runs that still need a progress video (`render.every`), by the checkpoint's step."""
        self.last_render_number = 0
        self.render_errors: dict[str, str] = {}
        """The error of each run whose last video failed."""
        self.redo_requests: set[tuple[str, str]] = set()
        """Each run and reason that `redo` has ever had. Those of the first spec are about another output's runs."""
        self.pending_redos: dict[str, str] = {}
        """The runs that the user has asked to train again, each with the reason."""
        self.unfinished_redos: set[str] = set()
        """The runs that have been redone since the study last finished."""
        self.finished: Finished | None = None

    def wake_at(self, now: float) -> float | None:
        """When the next back-off ends. Unless a job ends or the spec changes, there is nothing to plan before then."""
        return min((run.not_before for run in self.ready.values() if run.not_before > now), default=None)

    def record(self, entries: Iterable[Entry]) -> list[Entry]:
        """Apply `entries` in order, and return them for the caller to store."""
        applied = list(entries)
        for entry in applied:
            self._apply(entry)
            self.entry_count += 1
        return applied

    def _apply(self, entry: Entry) -> None:
        match entry:
            case Opened():
                self._open(entry)
            case Edited():
                self._edit(entry)
            case Proposed():
                self._add_configuration(entry)
            case Promoted():
                self._promote(self.configurations[entry.name], entry.step)
            case Stopped():
                self._stop(self.configurations[entry.name])
            case Confirming():
                self._add_runs(self.configurations[entry.name], entry.seeds, fresh=True)
            case Started():
                self._start_segment(entry)
            case Ended():
                self._end_segment(entry)
            case RenderStarted():
                self._start_render(entry)
            case RenderEnded():
                self._end_render(entry)
            case Retried():
                self._retry_failures()
            case Reset():
                self.runs[entry.run].resets += 1
                self._reset(self.runs[entry.run])
            case Redone():
                self._redo(entry)
            case Finished():
                self.finished = entry
                self.unfinished_redos.clear()

    def _open(self, entry: Opened) -> None:
        self.opened = entry
        self._set_spec(entry)
        self.space = SearchSpace(self.spec.search, self.train_blocks)
        self.redo_requests.update(self.spec.redo.items())

    def _edit(self, entry: Edited) -> None:
        previous = self.spec
        previous_blocks = self.train_blocks
        self._set_spec(entry)
        if self.spec.search != previous.search and not (previous.search and previous.search.population):
            self._grow_search(previous_blocks)
        for name, reason in self.spec.redo.items():
            if (name, reason) not in self.redo_requests and name in self.runs:
                self.pending_redos[name] = reason
        self.redo_requests.update(self.spec.redo.items())
        if self.spec.render != previous.render:
            self.pending_videos.clear()
            for run in self.runs.values():
                run.final_video_started = False
        for configuration in self.configurations.values():
            if not configuration.stopped:
                self._extend(configuration)

    def _grow_search(self, previous_blocks: TrainBlocks) -> None:
        space = SearchSpace(self.spec.search, self.train_blocks)
        for configuration in self.configurations.values():
            configuration.parameters = with_newly_searched(configuration.parameters, previous_blocks, self.space, space)
        tried = [configuration.parameters for configuration in self.configurations.values()]
        self.tried_values = set(map(combination_key, tried))
        space.continue_after(tried)
        self.space = space

    def _set_spec(self, entry: Opened | Edited) -> None:
        assert self.opened, "a ledger starts with Opened"
        self.spec = StudySpec.parse(entry.spec)
        self.spec_as_recorded = entry.spec
        self.presets = self.presets | entry.presets
        self.train_blocks = TrainBlocks(self.spec, self.presets)
        self.finished = None

    def _extend(self, configuration: Configuration) -> None:
        """Give a configuration the steps and seeds that an edit has added."""
        block = self.train_blocks.block(configuration.parameters)
        configuration.steps = int(number(block["steps"]))
        known_seeds = {run.seed for run in configuration.runs}
        self._add_runs(configuration, [seed for seed in self.spec.seed_list() if seed not in known_seeds])
        self._update_queue(configuration.runs + configuration.fresh_runs)

    def _add_configuration(self, entry: Proposed) -> None:
        block = self.train_blocks.block(entry.parameters)
        evaluation = block["evaluation"]
        configuration = Configuration(
            name=entry.name,
            parameters=entry.parameters,
            comparison_group=ComparisonGroup(block["task"], evaluation["objective"], evaluation["goal"]),
            steps=int(number(block["steps"])),
            run_prefix=f"{entry.name}-s" if self.spec.search else "seed",
            parent=self.configurations[entry.parent] if entry.parent else None,
            copied_at=entry.step,
            replaces=entry.replaces,
            promoted_past=entry.step,
            error=entry.error,
        )
        self.configurations[entry.name] = configuration
        self.tried_values.add(combination_key(entry.parameters))
        self._add_runs(configuration, self.spec.seed_list())
        if entry.replaces:
            self._stop(self.configurations[entry.replaces])

    def _add_runs(self, configuration: Configuration, seeds: Sequence[int], fresh: bool = False) -> None:
        siblings = configuration.fresh_runs if fresh else configuration.runs
        for seed in seeds:
            name = f"{configuration.run_prefix}{seed}"
            run = Run(name, configuration, seed, fresh)
            if configuration.error is not None:
                run.failed = True
                run.invalid = True
                run.error = configuration.error
            if configuration.parent and not fresh:
                run.parent = _run_to_copy(configuration.parent, seed, configuration.copied_at)
                run.reached = configuration.copied_at
                run.step = run.inherited_steps
            self.runs[name] = run
            siblings.append(run)
            self._update_queue([run])

    def _promote(self, configuration: Configuration, step: int) -> None:
        configuration.promoted_past = step
        self._update_queue(configuration.runs)

    def _stop(self, configuration: Configuration) -> None:
        configuration.stopped = True
        self._update_queue(configuration.runs)

    def _update_queue(self, runs: Iterable[Run]) -> None:
        """After a change to `runs`: work out how far each may train, and put it in `ready` or take it out."""
        for run in runs:
            configuration = run.configuration
            search = None if run.fresh else self.spec.search
            run.target = next_decision_step(search, configuration.promoted_past, configuration.steps)
            if run.phase in ("pending", "retrying"):
                self.ready.setdefault(run.name, run)
            else:
                self.ready.pop(run.name, None)

    def _start_segment(self, entry: Started) -> None:
        run = self.runs[entry.run]
        self.segments[run.name] = entry
        run.segment = entry
        run.segments_started = entry.number
        run.not_before = 0.0
        self._update_queue([run])

    def _end_segment(self, entry: Ended) -> None:
        segment = self.segments.get(entry.run)
        if segment is None or segment.number != entry.number:
            return  # a repeat of an earlier entry
        del self.segments[entry.run]
        run = self.runs[entry.run]
        run.segment = None
        run.invalid = entry.status == "invalid"
        if entry.status == "complete":
            self._record_result(run, segment.until, SegmentResult(entry.step, entry.score))
        else:
            record_unfinished_segment(run, entry, self.spec.retries)
        run.step = max(run.step, entry.step)
        self._update_queue([run])
        if entry.status != "complete" and run.name in self.ready:
            self.ready.move_to_end(run.name, last=False)

    def _record_result(self, run: Run, until: int, result: SegmentResult) -> None:
        run.results[until] = result
        run.reached = until
        run.error = None
        run.lost_outcomes = 0
        run.disruptions_without_progress = 0
        run.final_video_started = False
        if until >= run.configuration.steps:
            return
        if until == run.target and result.score is None:
            run.failed = True
            run.error = f"It has no score at step {until:,}, so the search cannot judge it."
        video_interval = self.spec.render.every if self.spec.render else None
        if video_interval and until % video_interval == 0:
            self.pending_videos.setdefault(result.step, []).append(run.name)

    def _start_render(self, entry: RenderStarted) -> None:
        self.render_jobs[entry.number] = entry
        self.last_render_number = entry.number
        if entry.step is None:
            for name in entry.runs:
                self.runs[name].final_video_started = True
            return
        pending = self.pending_videos.pop(entry.step, [])
        still_pending = [name for name in pending if name not in entry.runs]
        if still_pending:
            self.pending_videos[entry.step] = still_pending

    def _end_render(self, entry: RenderEnded) -> None:
        job = self.render_jobs.pop(entry.number, None)
        if job is None:
            return  # a repeat of an earlier entry
        for name in job.runs:
            self.render_errors.pop(name, None)
            error = entry.run_errors.get(name) if entry.run_errors else entry.error
            if error:
                self.render_errors[name] = error

    def _retry_failures(self) -> None:
        self.finished = None
        for run in self.runs.values():
            can_continue = not run.configuration.error and not run.stopped_by_search
            if can_continue and not run.has_reached(run.target):
                reset_retries(run)
            if run.name in self.render_errors:
                run.final_video_started = False
        self._update_queue(self.runs.values())

    def _redo(self, entry: Redone) -> None:
        run = self.runs[entry.run]
        run.redos.append(entry)
        run.results.pop(0, None)  # or a run that only clones would count as trained
        self.pending_redos.pop(run.name, None)
        self.unfinished_redos.add(run.name)
        self.render_errors.pop(run.name, None)
        self._reset(run)
        run.error = None
        if run.stopped_by_search:  # halving stopped it on the spoiled score, and judges it again at the same rung
            run.configuration.stopped = False
            self._extend(run.configuration)

    def _reset(self, run: Run) -> None:
        """Its results stay until new ones replace them, because decisions and copies rest on them."""
        self.finished = None
        run.reached = run.configuration.copied_at if run.parent else 0
        run.step = run.inherited_steps
        reset_retries(run)
        for step, names in list(self.pending_videos.items()):
            self.pending_videos[step] = [name for name in names if name != run.name]
            if not self.pending_videos[step]:
                del self.pending_videos[step]
        self._update_queue([run])


def _run_to_copy(parent: Configuration, seed: int, step: int) -> Run:
    """The run of `parent` that a copy's `seed` starts from: the same seed if possible, to keep seeds independent."""
    scored = [run for run in parent.runs if run.score_at(step) is not None]
    for run in scored:
        if run.seed == seed:
            return run
    return scored[seed % len(scored)]


def fold(entries: Iterable[Entry]) -> LedgerState:
    """The state after `entries`."""
    state = LedgerState()
    state.record(entries)
    return state
