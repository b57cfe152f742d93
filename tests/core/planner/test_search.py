"""What each kind of search decides, on scores whose right answer is known."""

import math
import statistics

import pytest

from seedpod_core.orders import Outcome
from seedpod_core.planner import segment_order
from tests.core.planner.simulation import Simulation, best_at, rates, study

NINE = [10.0**-power for power in range(1, 10)]
LOG_RANGE = {"min": 1e-6, "max": 1.0, "scale": "log"}


def tried(simulation, key=None):
    return [entry.parameters[key] if key else entry.parameters for entry in simulation.entries("proposed")]


def test_a_grid_is_every_combination_whatever_the_order_and_spelling_of_its_keys():
    one = {"ppo.learningRate": ["1e-4", 3e-4], "ppo.epochs": {"min": 2, "max": 4}}
    other = {"ppo": {"epochs": [2, 3, "4"], "learning_rate": [1e-4, 3e-4]}}
    expected = [{"ppo.epochs": epochs, "ppo.learningRate": rate} for epochs in (2, 3, 4) for rate in (1e-4, 3e-4)]
    for parameters in (one, other):
        assert tried(Simulation(study(search={"parameters": parameters})).finish()) == expected


@pytest.mark.parametrize(
    ("key", "given", "values"),
    [
        ("ppo.learningRate", {"min": 1e-4, "max": 1e-2, "scale": "log", "points": 3}, [1e-4, 1e-3, 1e-2]),
        ("ppo.discount", {"min": 0, "max": 1, "points": 3}, [0, 0.5, 1]),
        ("ppo.minibatchSize", {"min": 64, "max": 512, "scale": "log", "points": 4}, [64, 128, 256, 512]),
        ("environment.args.legs", {"min": 2, "max": 4, "integer": True}, [2, 3, 4]),
        ("network.policyLayers", [[8], [8, 8]], [[8], [8, 8]]),
        ("steps", ["1k", 2000], [1000, 2000]),
    ],
)
def test_values_reach_the_orders(key, given, values):
    simulation = Simulation(study(search={"parameters": {key: given}}))
    found = []
    for segment in simulation.entries("started"):
        found.append(segment_order(simulation.state, segment, "s", simulation.spec, "out").train.plain())
        for part in key.split("."):
            found[-1] = found[-1][part]
    assert found == values


def test_each_searched_task_brings_its_own_preset():
    simulation = Simulation(study(search={"parameters": {"task": ["cartpole", "hopper"]}}))
    orders = [segment_order(simulation.state, s, "s", simulation.spec, "o") for s in simulation.entries("started")]
    assert [(o.train.task, o.train.ppo.rollout_steps) for o in orders] == [
        ("CartPole-v1", 64),
        ("HopperBulletEnv-v0", 256),
    ]


def test_random_search_is_seeded_and_spread_over_a_log_range():
    def draws(seed):
        search = {
            "method": "random",
            "configurations": 120,
            "seed": seed,
            "parameters": {"ppo.learningRate": LOG_RANGE},
        }
        return tried(Simulation(study(search=search, parallelism=120)), "ppo.learningRate")

    values = draws(1)
    assert values == draws(1) != draws(2)
    assert all(1e-6 <= value <= 1 for value in values)
    assert statistics.median(map(math.log10, values)) == pytest.approx(-3, abs=0.7)


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_small_space_is_used_up_without_repeats(method):
    simulation = Simulation(study(search=rates(*NINE, method=method, configurations=50), parallelism=1), best_at(1e-3))
    assert sorted(tried(simulation.finish(), "ppo.learningRate")) == sorted(NINE)


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_tpe_closes_in_where_random_search_does_not(goal, sign):
    def late_distance(method):
        search = {"method": method, "configurations": 30, "parameters": {"ppo.learningRate": LOG_RANGE}}
        spec = study(search=search, seeds=2, parallelism=2, train={"evaluation": {"goal": goal}})
        simulation = Simulation(spec, lambda run, until: sign * best_at(1e-5)(run, until)).finish()
        return statistics.median(abs(math.log10(rate) + 5) for rate in tried(simulation, "ppo.learningRate")[15:])

    assert late_distance("tpe") < late_distance("random") / 2


def halving(score, **fields):
    spec = study(**{"search": rates(*NINE, halving={"graceSteps": 1000}), "seeds": 3, "parallelism": 1, **fields})
    return Simulation(spec, score)


def survivors(simulation):
    return [one.parameters["ppo.learningRate"] for one in simulation.finalists()]


def test_halving_gives_all_their_grace_and_only_the_best_the_rest():
    simulation = halving(best_at(1e-7)).finish()
    reached = sorted(one.runs[0].reached for one in simulation.state.configurations.values())
    assert reached == [1000] * 6 + [3000] * 2 + [9000]
    assert survivors(simulation) == [1e-7]


def test_halving_can_minimise():
    simulation = halving(lambda run, until: -best_at(1e-4)(run, until), train={"evaluation": {"goal": "minimize"}})
    assert survivors(simulation.finish()) == [1e-4]


def test_one_lucky_seed_does_not_carry_its_configuration():
    def score(run, until):
        lucky = run.configuration.parameters["ppo.learningRate"] == 0.1 and run.seed == 0
        return 1000.0 if lucky else best_at(1e-7)(run, until)

    assert survivors(halving(score, seeds=4).finish()) == [1e-7]


def test_crashing_its_bad_seeds_does_not_help_a_configuration():
    def score(run, until):
        if run.configuration.parameters["ppo.learningRate"] == 0.1:
            return Outcome(status="invalid") if run.seed else 1000.0
        return best_at(1e-7)(run, until)

    assert survivors(halving(score).finish()) == [1e-7]


def test_halving_does_not_wait_for_a_straggler_and_still_lets_it_win():
    simulation = halving(best_at(0.1), parallelism=2, seeds=1)
    straggler = simulation.entries("started")[0]
    while others := [segment for segment in simulation.state.segments.values() if segment != straggler]:
        simulation.end(others[0], simulation.score(simulation.state.runs[others[0].run], 0))
        simulation.plan()
    assert simulation.entries("promoted")
    assert survivors(simulation.finish()) == [0.1]


def test_halving_never_compares_different_tasks():
    search = {"parameters": {"task": ["cartpole", "pendulum"], "ppo.learningRate": NINE[:3]}}

    def score(run, until):
        return best_at(0.01)(run, until) + 500 * (run.configuration.parameters["task"] == "cartpole")

    simulation = halving(score, search=search | {"halving": {"graceSteps": 3000}}).finish()
    assert [list(one.parameters.values()) for one in simulation.finalists()] == [[0.01, "cartpole"], [0.01, "pendulum"]]


def test_a_weak_member_goes_on_from_a_strong_members_checkpoint_with_changed_settings():
    search = rates(1e-8, 1e-6, 1e-3, 1e-2, population={"intervalSteps": 3000, "resample": 0})
    simulation = Simulation(study(search=search, seeds=2), best_at(1e-3)).finish()
    first, second = [entry for entry in simulation.entries("proposed") if entry.parent]
    assert (first.replaces, first.parent, first.step) == ("c00-lr1e-08", "c02-lr0.001", 3000)
    assert (second.replaces, second.step) == ("c01-lr1e-06", 6000)
    assert first.parameters["ppo.learningRate"] in (0.0008, 0.00125)
    segment = next(entry for entry in simulation.entries("started") if entry.run == f"{first.name}-s1")
    order = segment_order(simulation.state, segment, "s", simulation.spec, "gs://b/s")
    origin = {"run": "gs://b/s/runs/c02-lr0.001-s1", "checkpoint": 3008, "keep": "everything"}
    assert (order.train.init_from.plain(), order.train.seed, order.until) == (origin, 1, 6000)
    assert [run.reached for one in simulation.finalists() for run in one.runs] == [9000] * 8


def test_a_copy_keeps_its_parents_network():
    parameters = {"network.memory": ["none", "lstm"], "ppo.learningRate": [1e-4, 1e-3], "ppo.epochs": [2, 4, 8]}
    search = {"parameters": parameters, "population": {"intervalSteps": 1000, "resample": 0.5}}
    simulation = Simulation(study(search=search), best_at(1e-3)).finish()
    copies = [one for one in simulation.state.configurations.values() if one.parent]
    assert len(copies) == 8 * 3
    assert all(one.parameters["network.memory"] == one.parent.parameters["network.memory"] for one in copies)
    assert all(1e-4 <= one.parameters["ppo.learningRate"] <= 1e-3 for one in copies)


def test_the_winners_are_confirmed_on_seeds_that_the_search_never_saw():
    spec = study(search=rates(*NINE[:4]), seeds=[0, 10_000], confirm={"top": 2, "seeds": 3})
    simulation = Simulation(spec, best_at(0.02)).finish()
    confirmed = [(entry.name, entry.seeds) for entry in simulation.entries("confirming")]
    assert confirmed == [("c01-lr0.01", [10_001, 10_002, 10_003]), ("c00-lr0.1", [10_001, 10_002, 10_003])]
    assert [run.phase for run in simulation.state.runs.values()] == ["complete"] * 14
