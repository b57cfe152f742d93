"""Random studies, with results in any order, failures, edits and restarts: no run is lost or doubled."""

from collections import Counter
from random import Random

import pytest

from seedpod_core.orders import Outcome
from seedpod_core.planner import Retried, decode, encode, fold, plan, segment_order, study_size
from tests.core.planner.simulation import Simulation, study

PARAMETERS = {
    "ppo.learningRate": {"min": 1e-4, "max": 1e-2, "scale": "log", "points": 3},
    "ppo.epochs": {"min": 2, "max": 3},
    "network.activation": ["tanh", "relu"],
}


def random_study(random):
    kind = random.choice(["replicas", "plain", "halving", "halving", "population", "population"])
    method = random.choice(["grid", "random"] + ["tpe"] * (kind != "population"))
    search = {"method": method, "parameters": dict(list(PARAMETERS.items())[: random.randint(1, 3)])}
    search |= {} if method == "grid" else {"configurations": random.randint(2, 7), "seed": random.randrange(100)}
    if kind == "halving":
        search["halving"] = {"graceSteps": random.choice([1000, 2500]), "factor": random.choice([2, 3])}
        search["parameters"] |= random.choice([{}, {}, {"task": ["pendulum", "cartpole"]}])
    if kind == "population":
        search["population"] = {"intervalSteps": random.choice([2000, 4500]), "fraction": random.choice([0.25, 0.5])}
    return study(
        seeds=random.choice([1, 2, 4, [7, 10_000]]),
        search=None if kind == "replicas" else search,
        parallelism=random.choice([1, 2, 5, 100]),
        retries={"failures": random.randint(0, 2)},
        confirm=random.choice([None, {"top": 2, "seeds": 2}]),
        render=random.choice([None, {}, {"every": 4000}]),
    )


def unreliable_scores(random):
    """A score function whose jobs sometimes fail, are interrupted or lose their outcome."""
    failure_rate = random.choice([0, 0.1, 0.5])

    def score(run, until):
        if random.random() >= failure_rate:
            return random.choice([random.random(), 0.5])
        status = random.choice(["failed", "failed", "interrupted", "interrupted", "invalid", "lost", "complete"])
        return None if status == "lost" else Outcome(status=status, step=until if status == "complete" else run.step)

    return score


def edit_at_random(simulation, random):
    """Do one of the things that a user or a restarted operator may do while a study runs."""
    spec = simulation.spec
    match random.choice(["steps", "seeds", "parallelism", "suspend", "repeat", "retry"]):
        case "steps" if spec.train.steps < 15_000:
            simulation.edit(train={"steps": spec.train.steps + 3000})
        case "seeds" if len(spec.seed_list()) < 5 and not (spec.search and spec.search.population):
            simulation.edit(seeds=[*spec.seed_list(), 100 + len(spec.seed_list())])
        case "parallelism":
            simulation.edit(parallelism=random.randint(1, 6))
        case "suspend":
            simulation.edit(suspend=True)
            for segment in list(simulation.state.segments.values()):
                simulation.end(segment, Outcome(status="interrupted"))
            assert simulation.plan() == []
            simulation.edit(suspend=False)
        case "repeat" if ended := simulation.entries("ended"):
            simulation.record(random.choice(ended))
        case "retry":
            simulation.record(Retried())
            simulation.plan()


def simulate_random_study(seed, with_edits):
    random = Random(seed)
    simulation = Simulation(random_study(random), unreliable_scores(random), seed)
    while not simulation.state.finished:
        if any(entry.kind in ("started", "filming") for entry in simulation.step()):
            assert len(simulation.state.segments) + len(simulation.state.render_jobs) <= simulation.spec.parallelism
        if random.random() < 0.03:
            simulation.state = fold(decode(encode(simulation.ledger)))
            assert simulation.plan() == [], "a restart decides nothing new"
        if with_edits and random.random() < 0.04:
            edit_at_random(simulation, random)
    return simulation


def check_segments(ledger):
    """Replay the ledger without the planner's fold, and return each run's completed ends."""
    running, numbers, reached = {}, Counter(), {}
    for entry in ledger:
        if entry.kind == "started":
            assert entry.run not in running, "a run never has two segments at once"
            assert entry.number == numbers[entry.run] + 1
            assert entry.until > max(reached.get(entry.run, [0])), "a finished segment never trains again"
            running[entry.run], numbers[entry.run] = entry, entry.number
        elif entry.kind == "ended" and entry.run in running and running[entry.run].number == entry.number:
            until = running.pop(entry.run).until
            reached.setdefault(entry.run, []).extend([until] if entry.status == "complete" else [])
            reached[entry.run] = reached[entry.run] or [0]
    assert not running
    return reached


@pytest.mark.parametrize("with_edits", [False, True])
@pytest.mark.parametrize("batch", range(4))
def test_no_run_is_lost_or_doubled(batch, with_edits):
    for seed in range(batch * 25, batch * 25 + 25):
        simulation = simulate_random_study(seed, with_edits)
        state, spec, reached = simulation.state, simulation.spec, check_segments(simulation.ledger)
        names = [entry.name for entry in simulation.entries("proposed")]
        assert len(names) == len(set(names))
        assert sum(entry.parent is None for entry in simulation.entries("proposed")) == state.space.budget
        for configuration in simulation.finalists():
            assert sorted(run.seed for run in configuration.runs) == sorted(spec.seed_list())
            assert not {run.seed for run in configuration.fresh_runs} & set(spec.seed_list())
        rendered = {name for entry in simulation.entries("filming") if entry.step is None for name in entry.runs}
        for run in state.runs.values():
            assert run.phase in ("complete", "stopped", "failed"), (seed, run)
            assert max(reached.get(run.name, [0])) <= spec.train.steps
            if run.phase == "complete":
                assert max(reached[run.name]) == run.configuration.steps
                assert (run.name in rendered) == (spec.render is not None)


@pytest.mark.parametrize("batch", range(4))
def test_no_budget_is_exceeded(batch):
    for seed in range(1000 + batch * 25, 1025 + batch * 25):
        simulation = simulate_random_study(seed, with_edits=False)
        spec, state = simulation.spec, simulation.state
        planned = study_size(fold(simulation.ledger[:1]))
        assert len(state.configurations) <= planned.configurations
        assert len(state.runs) <= planned.runs
        ends = Counter((entry.run, entry.status) for entry in simulation.entries("ended"))
        assert all(ends[run, "failed"] <= spec.retries.failures + 1 and ends[run, "invalid"] <= 1 for run in state.runs)
        fresh = sum(run.fresh for run in state.runs.values())
        assert simulation.steps_trained() <= (state.space.budget * len(spec.seed_list()) + fresh) * spec.train.steps
        for entry in simulation.entries("started"):
            origin = segment_order(state, entry, "study", spec, "out").train.init_from
            if origin:
                parent = state.runs[origin.run.removeprefix("out/runs/")]
                assert origin.checkpoint in [result.step for result in parent.results.values()]


@pytest.mark.parametrize("seed", range(2000, 2010))
def test_the_same_results_in_the_same_order_give_the_same_decisions(seed):
    random = Random(seed)
    simulation = Simulation(random_study(random), unreliable_scores(random), seed)
    assert plan(simulation.spec, []) == simulation.ledger
    for _ in range(40):
        if simulation.state.finished:
            break
        decided = simulation.step()
        before = decode(encode(simulation.ledger[: len(simulation.ledger) - len(decided)]))
        assert plan(simulation.spec, before, simulation.now) == decided
