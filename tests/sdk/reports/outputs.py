"""Study outputs with made-up curves, written through the real planner and store."""

from seedpod_core.orders import Outcome
from seedpod_core.planner import segment_order
from seedpod_core.runs import Parent, RunStore
from seedpod_core.study_output import StudyOutput
from tests.core.planner.simulation import Simulation, study

OTHER_METRICS = {f"ppo/measure{index}": 1 / (index + 3) for index in range(18)}


class StoredStudy(Simulation):
    """`curve(run, step)` gives a score, or an Outcome that ends the segment. There are ten evaluations in all.

    `extra(run, step)` gives further metrics for a row.
    """

    def __init__(self, location, spec, curve, name="study", rows=10, provenance=None, extra=lambda run, step: {}):
        self.output = StudyOutput(location)
        self.name = name
        self.curve = curve
        self.rows = rows
        self.extra = extra
        self.provenance = provenance or {"versions": {"seedpod": "0.1.0"}}
        self.output.claim(name, spec)
        super().__init__(spec, self._train)

    def finish(self):
        super().finish().output.save(self.ledger)
        return self

    def _train(self, run, until):
        score = self.curve(run, until)
        if isinstance(score, Outcome) and score.status != "complete":
            return score
        order = segment_order(self.state, run.segment, self.name, self.spec, self.output.url)
        store = RunStore(order.output)
        origin = order.train.init_from
        store.create(order.train, order.labels, parent=origin and Parent(run=origin.run, step=origin.checkpoint))
        attempt = store.begin_attempt(order.train, run.step, self.provenance)
        if isinstance(score, Outcome):
            attempt.close()
            return score
        stride = order.train.steps // self.rows
        for step in range(run.step + stride, until + 1, stride):
            row = {"step": step, "seconds": step / (900 + 50 * (run.seed % 5)), **OTHER_METRICS} | self.extra(run, step)
            if step % (order.train.steps // 10) == 0:
                attempt.add_metrics(row | {"eval/score": self.curve(run, step)})
                attempt.save_checkpoint(step, {"policy.npz": b""}, pinned=step == until)
            else:
                attempt.add_metrics(row)
        outcome = Outcome(status="complete", step=until, score=score)
        attempt.save_result(until, outcome)
        attempt.close()
        return outcome


def rising(run, step):
    """The learning rate, in thousandths, is the final score of seed 0. Each further seed adds 1."""
    return (1000 * run.configuration.parameters.get("ppo.learningRate", 0.01) + run.seed % 100) * step / 9000


def stored(location, curve=rising, name="study", **fields):
    """Write a finished study to `location`, and return its URL."""
    return StoredStudy(location, study(**fields), curve, name).finish().output.url
