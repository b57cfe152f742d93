"""A search that grows after it has run."""

from random import Random

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import decode, describe_growth, encode, fold, segment_order, study_size
from seedpod_core.planner.consistency import record_checked
from seedpod_core.planner.state import LedgerState
from seedpod_core.spec import presets
from tests.core.planner.simulation import Simulation, best_at, rates, study

RATE = "ppo.learningRate"


def grow(simulation, search, **fields):
    """The names of the runs that train after the edit. The stored ledger must give the same state."""
    before = len(simulation.ledger)
    simulation.edit(search=search, **fields)
    planned = study_size(simulation.state).configurations
    simulation.finish()
    assert planned == len(simulation.state.configurations)
    replayed = LedgerState()
    record_checked(replayed, decode(encode(simulation.ledger)))
    assert [run.phase for run in replayed.runs.values()] == simulation.phases()
    return sorted({entry.run for entry in simulation.ledger[before:] if entry.kind == "started"})


def train_of(simulation, run):
    started = next(entry for entry in simulation.entries("started") if entry.run == run)
    return segment_order(simulation.state, started, "s", simulation.spec, "out").train


def test_only_the_new_points_of_a_grid_train_wherever_their_values_are_listed():
    def grid(*epochs):
        return {"parameters": {"ppo.epochs": list(epochs), RATE: [0.1, 0.2]}}

    simulation = Simulation(study(search=grid(3))).finish()
    assert grow(simulation, grid(1, 3)) == ["c02-epochs1-lr0.1-s0", "c03-epochs1-lr0.2-s0"]
    assert list(simulation.state.runs)[:2] == ["c00-epochs3-lr0.1-s0", "c01-epochs3-lr0.2-s0"]
    assert grow(simulation, grid(3, 1)) == []


def test_a_whole_number_is_the_same_value_as_the_api_server_stores_it():
    simulation = Simulation(study(search={"parameters": {"environment.args.g": [1.0, 2.5]}})).finish()
    assert grow(simulation, {"parameters": {"environment.args.g": [1, 2.5, 4]}}) == ["c02-g4-s0"]


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_sampled_search_gains_configurations_a_wider_range_and_a_setting(method):
    def search(count, high, **more):
        parameters = {RATE: {"min": 1e-4, "max": high, "scale": "log"}, **more}
        return {"method": method, "configurations": count, "parameters": parameters}

    simulation = Simulation(study(search=search(4, 1e-3), parallelism=1), best_at(0.1)).finish()
    new = grow(simulation, search(12, 1.0, **{"ppo.epochs": [1, 2]}))
    assert [name[:3] for name in new] == [f"c{index:02d}" for index in range(4, 12)]
    assert max(train_of(simulation, name).ppo.learning_rate for name in new) > 1e-3


def test_a_setting_moves_from_the_train_block_into_the_search():
    simulation = Simulation(study(train={"ppo": {"discount": 0.5}}, search=rates(0.1))).finish()
    search = {"parameters": {RATE: [0.1], "ppo.discount": [0.5, 0.7]}}
    assert grow(simulation, search, train={"ppo": {}}) == ["c01-discount0.7-lr0.1-s0"]
    assert train_of(simulation, "c00-lr0.1-s0").ppo.discount == 0.5
    assert simulation.state.configurations["c00-lr0.1"].parameters == {"ppo.discount": 0.5, RATE: 0.1}


def test_plain_replicas_become_the_baseline_of_an_ablation_and_keep_their_names():
    simulation = Simulation(study()).finish()
    search = {"parameters": {"environment.args": [{}, {"g": 3}]}}
    assert grow(simulation, search, seeds=2) == ["c01-g3-s0", "c01-g3-s1", "seed1"]


def test_an_argument_that_was_left_to_the_environment_cannot_be_set_for_old_runs():
    simulation = Simulation(study()).finish()
    search = {"parameters": {"environment.args.g": [3, 5]}}
    with pytest.raises(InputError, match=r"train.environment.args.g was not set and is now 3"):
        Simulation(study()).finish().edit(search=search, train={"environment": {"args": {"g": 3}}})
    assert grow(simulation, search) == ["c01-g3-s0", "c02-g5-s0"]


def test_new_configurations_get_the_studys_presets_and_new_tasks_and_algorithms_their_own(monkeypatch):
    simulation = Simulation(study(search=rates(0.1))).finish()
    discount = train_of(simulation, "c00-lr0.1-s0").ppo.discount
    monkeypatch.setitem(presets.PRESETS, "pendulum", {"task": "Pendulum-v1", "ppo": {"discount": 0.123}})
    search = {"parameters": {RATE: [0.1, 0.2], "algorithm": ["ppo", "sac"], "task": ["pendulum", "acrobot"]}}
    new = grow(simulation, search, train={"sac": {"batchSize": 32}})
    assert len(new) == 5
    trains = {name[4:-3]: train_of(simulation, name) for name in new}
    assert trains["ppo-lr0.2-pendulum"].ppo.discount == discount
    assert (trains["sac-acrobot"].task, trains["sac-acrobot"].sac.batch_size) == ("Acrobot-v1", 32)


def test_halving_judges_newcomers_against_all_and_a_new_winner_is_confirmed_too():
    halving = {"graceSteps": 3000, "factor": 3}
    spec = study(search=rates(1e-5, 1e-4, 1e-3, halving=halving), confirm={"seeds": 1})
    simulation = Simulation(spec, best_at(1e-2)).finish()
    grown = rates(1e-6, 1e-5, 1e-4, 1e-3, 1e-2, halving=halving)
    assert len(describe_growth(simulation.state, study(search=grown, confirm={"seeds": 1}))) == 3
    assert describe_growth(simulation.state, spec) == []
    assert grow(simulation, grown) == ["c03-lr1e-06-s0", "c04-lr0.01-s0", "c04-lr0.01-s10000"]
    assert [each.name for each in simulation.finalists()] == ["c02-lr0.001", "c04-lr0.01"]
    assert simulation.state.runs["c03-lr1e-06-s0"].reached == 3000


@pytest.mark.parametrize("seed", range(20))
def test_a_search_may_grow_and_runs_be_redone_at_any_moment(seed):
    random = Random(seed)
    values = random.sample([10.0**-power for power in range(1, 10)], 9)
    halving = random.choice([None, {"graceSteps": 1000, "factor": 2}])
    spec = study(search=rates(*values[:3], halving=halving), seeds=2, parallelism=3, confirm={"seeds": 1}, render={})
    simulation = Simulation(spec, lambda run, until: random.random(), seed)
    for count in (5, 9):
        for _ in range(random.randrange(30)):
            if not simulation.state.finished:
                simulation.step()
        spoiled = random.choice(simulation.entries("started")).run
        simulation.edit(search=rates(*sorted(values[:count]), halving=halving), redo={spoiled: str(count)})
    simulation.finish()
    record_checked(LedgerState(), simulation.ledger)
    assert sorted(entry.parameters[RATE] for entry in simulation.entries("proposed")) == sorted(values)
    assert set(simulation.phases()) <= {"complete", "stopped"}
    assert simulation.entries("redone") and not fold(simulation.ledger).pending_redos


SPAN = {"min": 0.1, "max": 0.5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (rates(0.1, 0.2), rates(0.2, 0.3), "which drops values"),
        (rates(0.1, 0.2), {"parameters": {"ppo.epochs": [1, 2]}}, "is now None, which drops values"),
        ({"parameters": {RATE: SPAN | {"points": 3}}}, {"parameters": {RATE: SPAN | {"points": 4}}}, "drops values"),
        (
            {"method": "random", "configurations": 2, "parameters": {RATE: SPAN}},
            {"method": "random", "configurations": 3, "parameters": {RATE: SPAN | {"min": 0.2}}},
            "drops values",
        ),
        (rates(0.1, 0.2, 0.3), rates(0.1, 0.2, 0.3, method="random", configurations=2), "but the study has 3"),
        (rates(0.1, 0.2), rates(0.1, 0.2, halving={"graceSteps": 1000}), "search.halving.graceSteps was None"),
        (
            rates(0.1, 0.2, population={"intervalSteps": 3000}),
            rates(0.1, 0.2, 0.3, population={"intervalSteps": 3000}),
            "must all start together",
        ),
        ({"parameters": {"task": ["pendulum", "acrobot"]}}, {"parameters": {"task": ["acrobot"]}}, "keep 'pendulum'"),
        (None, {"parameters": {"algorithm": ["sac"]}}, "train.algorithm was 'ppo'"),
        (None, {"parameters": {"checkpoints.keep": [2, 3]}}, "every value would give the same result"),
    ],
)
def test_a_search_that_would_lose_or_mix_results_is_refused(old, new, message):
    simulation = Simulation(study(search=old)).finish()
    with pytest.raises(InputError, match=message):
        simulation.edit(search=new)
    assert simulation.state.finished
