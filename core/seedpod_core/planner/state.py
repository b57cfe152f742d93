"""The fold of a ledger: where a study stands. Applying a result costs the same however many runs there are."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence

from seedpod_core.planner import entries as e
from seedpod_core.planner.configurations import ComparisonGroup, Configuration, Result, Run
from seedpod_core.planner.decision_steps import next_gate
from seedpod_core.planner.space import Space, identity
from seedpod_core.planner.train_blocks import TrainBlocks
from seedpod_core.spec.base import number
from seedpod_core.spec.pods import backoff
from seedpod_core.spec.study import StudySpec

_MAX_LOSSES = 3
_FREE_STALLS = 3


class LedgerState:
    """Everything that follows from the entries so far. Before the first one, `opened` is None and there is no spec."""

    spec: StudySpec
    """The recorded part of the spec: it has no output, parallelism or pod settings."""
    recipe: TrainBlocks
    space: Space

    def __init__(self) -> None:
        self.opened: e.Opened | None = None
        self.recorded: dict[str, object] = {}
        self.length = 0
        self.configurations: dict[str, Configuration] = {}
        self.tried: set[str] = set()
        self.runs: dict[str, Run] = {}
        self.segments: dict[str, e.Started] = {}
        """The segments that are owed now, by run."""
        self.render_jobs: dict[int, e.RenderStarted] = {}
        """The render jobs that are owed now, by number."""
        self.ready: OrderedDict[str, Run] = OrderedDict()
        """Runs that wait for a free place or for their back-off. Those that were cut short come first."""
        self.unfilmed: dict[int, list[str]] = {}
        """The runs that are owed a video on the way, by checkpoint."""
        self.film_count = 0
        self.render_errors: dict[str, str] = {}
        """The runs whose last video failed."""
        self.finished: e.Finished | None = None

    def wake_at(self, now: float) -> float | None:
        """When the next back-off ends, which is the only reason to plan again without news."""
        return min((run.not_before for run in self.ready.values() if run.not_before > now), default=None)

    def record(self, entries: Iterable[e.Entry]) -> list[e.Entry]:
        """Apply `entries` in order, and hand them on to be stored."""
        applied = list(entries)
        for entry in applied:
            self._apply(entry)
            self.length += 1
        return applied

    def _apply(self, entry: e.Entry) -> None:
        match entry:
            case e.Opened() | e.Edited():
                self._adopt(entry)
            case e.Proposed():
                self._propose(entry)
            case e.Promoted():
                self.configurations[entry.name].passed = entry.step
                self._review(self.configurations[entry.name].runs)
            case e.Stopped():
                self._stop(entry.name)
            case e.Confirming():
                self._add_runs(self.configurations[entry.name], entry.seeds, fresh=True)
            case e.Started():
                run = self.runs[entry.run]
                run.segment = self.segments[run.name] = entry
                run.tries, run.not_before = entry.number, 0.0
                self._review([run])
            case e.Ended():
                self._end(entry)
            case e.RenderStarted():
                self._film(entry)
            case e.RenderEnded():
                for name in self.render_jobs.pop(entry.number).runs if entry.number in self.render_jobs else ():
                    self.render_errors.pop(name, None)
                    self.render_errors |= {name: entry.error} if entry.error else {}
            case e.Retried():
                self._retry()
            case e.Finished():
                self.finished = entry

    def _adopt(self, entry: e.Opened | e.Edited) -> None:
        spec = StudySpec.parse(entry.spec)
        if isinstance(entry, e.Opened):
            self.opened = entry
        elif spec.render != self.spec.render:
            self.unfilmed.clear()
            for run in self.runs.values():
                run.filmed = False
        assert self.opened, "a ledger starts with Opened"
        self.spec, self.recorded, self.finished = spec, entry.spec, None
        self.train_blocks = TrainBlocks(spec, self.opened.presets)
        if isinstance(entry, e.Opened):
            self.space = Space(spec.search, self.train_blocks)
        for configuration in self.configurations.values():
            if not configuration.stopped:
                configuration.steps = int(number(self.train_blocks.block(configuration.parameters)["steps"]))
                known = {run.seed for run in configuration.runs}
                self._add_runs(configuration, [seed for seed in spec.seed_list() if seed not in known])
                self._review(configuration.runs + configuration.fresh_runs)

    def _propose(self, entry: e.Proposed) -> None:
        block = self.train_blocks.block(entry.parameters)
        configuration = self.configurations[entry.name] = Configuration(
            entry.name,
            entry.parameters,
            ComparisonGroup(block["task"], block["evaluation"]["objective"], block["evaluation"]["goal"]),
            int(number(block["steps"])),
            parent=self.configurations[entry.parent] if entry.parent else None,
            born=entry.step,
            replaces=entry.replaces,
            passed=entry.step,
            error=entry.error,
        )
        self.tried.add(identity(entry.parameters))
        self._add_runs(configuration, self.spec.seed_list())
        if entry.replaces:
            self._stop(entry.replaces)

    def _add_runs(self, configuration: Configuration, seeds: Sequence[int], fresh: bool = False) -> None:
        for seed in seeds:
            name = f"{configuration.name}-s{seed}" if self.spec.search else f"seed{seed}"
            run = self.runs[name] = Run(name, configuration, seed, fresh)
            run.failed = run.invalid = configuration.error is not None
            run.error = configuration.error
            if configuration.parent and not fresh:
                # Each seed goes on from the same seed, so that seeds stay independent of each other where they can.
                donors = [
                    other for other in configuration.parent.runs if other.score_at(configuration.born) is not None
                ]
                run.parent = next((donor for donor in donors if donor.seed == seed), donors[seed % len(donors)])
                run.reached, run.step = configuration.born, run.parent.results[configuration.born].step
            (configuration.fresh_runs if fresh else configuration.runs).append(run)
            self._review([run])

    def _stop(self, name: str) -> None:
        self.configurations[name].stopped = True
        self._review(self.configurations[name].runs)

    def _review(self, runs: Iterable[Run]) -> None:
        for run in runs:
            configuration = run.configuration
            search = None if run.fresh else self.spec.search
            run.target = next_gate(search, configuration.passed, configuration.steps)
            if run.phase in ("pending", "retrying"):
                self.ready.setdefault(run.name, run)
            else:
                self.ready.pop(run.name, None)

    def _end(self, entry: e.Ended) -> None:
        segment = self.segments.get(entry.run)
        if segment is None or segment.number != entry.number:
            return
        run = self.runs[entry.run]
        run.segment, run.invalid = None, entry.status == "invalid"
        del self.segments[run.name]
        if entry.status == "complete":
            self._complete(run, segment.until, Result(entry.step, entry.score))
        else:
            self._set_back(run, entry)
        run.step = max(run.step, entry.step)
        self._review([run])
        if entry.status != "complete" and run.name in self.ready:
            self.ready.move_to_end(run.name, last=False)

    def _complete(self, run: Run, until: int, result: Result) -> None:
        run.results[until], run.reached = result, until
        run.error, run.losses, run.stalls, run.filmed = None, 0, 0, False
        if result.score is None and until == run.target < run.configuration.steps:
            run.failed, run.error = True, f"It has no score at step {until:,}, so the search cannot judge it."
        every = self.spec.render and self.spec.render.every
        if every and until % every == 0 and until < run.configuration.steps:
            self.unfilmed.setdefault(result.step, []).append(run.name)

    def _set_back(self, run: Run, entry: e.Ended) -> None:
        run.error, waits = entry.error, 0
        if entry.status == "interrupted":
            run.disruptions += 1
            run.stalls = 0 if entry.step > run.step else run.stalls + 1
            waits = run.stalls - _FREE_STALLS
        elif entry.status == "lost":
            run.losses += 1
            run.failed, run.error = run.losses > _MAX_LOSSES, "The job ended without reporting its outcome."
        else:
            run.failures = waits = run.failures + 1
            run.failed = run.invalid or run.failures > self.spec.retries.failures
        run.not_before = entry.at + backoff(self.spec.retries, waits)

    def _film(self, entry: e.RenderStarted) -> None:
        self.render_jobs[entry.number], self.film_count = entry, entry.number
        if entry.step is None:
            for name in entry.runs:
                self.runs[name].filmed = True
        elif rest := [name for name in self.unfilmed.pop(entry.step) if name not in entry.runs]:
            self.unfilmed[entry.step] = rest

    def _retry(self) -> None:
        self.finished = None
        for run in self.runs.values():
            given_up = run.configuration.error or (run.configuration.stopped and not run.fresh)
            if run.reached < run.target and not given_up:
                run.failed, run.failures, run.losses, run.stalls, run.not_before = False, 0, 0, 0, 0.0
            run.filmed &= run.name not in self.render_errors
        self._review(self.runs.values())


def fold(entries: Iterable[e.Entry]) -> LedgerState:
    """The state after `entries`."""
    state = LedgerState()
    state.record(entries)
    return state
