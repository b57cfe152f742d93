"""Plays a study against the planner, with made-up scores in place of training."""

import math
from random import Random

from seedpod_core.orders import Outcome
from seedpod_core.planner import Ended, LedgerState, RenderEnded, advance, fold
from seedpod_core.spec.study import StudySpec

ROLLOUT = 64


def study(**fields):
    """The spec of a short study on Pendulum."""
    return StudySpec.parse({**fields, "train": {"task": "pendulum", "steps": 9000, **fields.get("train", {})}})


def rates(*values, **search):
    """A search over these learning rates."""
    return {"parameters": {"ppo.learningRate": list(values)}, **search}


def best_at(rate):
    """A score that peaks at that learning rate."""
    return lambda run, until: -abs(math.log10(run.configuration.parameters["ppo.learningRate"] / rate))


class Simulation:
    """`score(run, until)` gives a number, or an Outcome for a segment that does not complete."""

    def __init__(self, spec, score=lambda run, until: 0.0, seed=0):
        self.spec = spec
        self.score = score
        self.random = Random(seed)
        self.state = LedgerState()
        self.ledger = []
        self.now = 0.0
        self.plan()

    @classmethod
    def resumed(cls, spec, ledger, score=lambda run, until: 0.0):
        """A simulation that goes on from the end of `ledger`."""
        simulation = cls(spec, score)
        simulation.state = fold(ledger)
        simulation.ledger = list(ledger)
        simulation.plan()
        return simulation

    def plan(self):
        new = advance(self.spec, self.state, self.now)
        self.ledger += new
        return new

    def record(self, entry):
        self.ledger += self.state.record([entry])

    def end(self, segment, outcome):
        if not isinstance(outcome, Outcome | None):
            outcome = Outcome(status="complete", step=math.ceil(segment.until / ROLLOUT) * ROLLOUT, score=outcome)
        self.record(Ended.of(segment, outcome, self.now))

    def step(self):
        """End one of the running jobs, at random, or else let a back-off pass."""
        state = self.state
        jobs = [*state.segments.values(), *state.render_jobs.values()]
        job = self.random.choice(jobs) if jobs else None
        if job is None:
            self.now = state.wake_at(self.now)
            assert self.now is not None, "the study is stuck"
        elif job.kind == "filming":
            self.record(RenderEnded.of(job, Outcome(status="complete")))
        else:
            self.end(job, self.score(state.runs[job.run], job.until))
        return self.plan()

    def finish(self):
        while not self.state.finished:
            self.step()
        return self

    def edit(self, **fields):
        train = self.spec.train.given() | fields.pop("train", {})
        self.spec = StudySpec.parse({**self.spec.given(), **fields, "train": train})
        return self.plan()

    def phases(self):
        return [run.phase for run in self.state.runs.values()]

    def entries(self, kind):
        return [entry for entry in self.ledger if entry.kind == kind]

    def finalists(self):
        """The configurations that the search has not stopped."""
        return [configuration for configuration in self.state.configurations.values() if not configuration.stopped]

    def steps_trained(self):
        return sum(run.reached - (run.configuration.copied_at if run.parent else 0) for run in self.state.runs.values())
