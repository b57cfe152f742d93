"""Which values grid, random and TPE searches try."""

import math
import statistics

import pytest

from seedpod_core.planner import segment_order
from tests.core.planner.simulation import Simulation, best_at, rates, study

NINE_RATES = [10.0**-power for power in range(1, 10)]
LOG_RANGE = {"min": 1e-6, "max": 1.0, "scale": "log"}


def proposed_values(simulation, key=None):
    return [entry.parameters[key] if key else entry.parameters for entry in simulation.entries("proposed")]


def test_a_grid_is_every_combination_whatever_the_order_and_spelling_of_its_keys():
    one = {"ppo.learningRate": ["1e-4", 3e-4], "ppo.epochs": {"min": 2, "max": 4}}
    other = {"ppo": {"epochs": [2, 3, "4"], "learning_rate": [1e-4, 3e-4]}}
    expected = [{"ppo.epochs": epochs, "ppo.learningRate": rate} for epochs in (2, 3, 4) for rate in (1e-4, 3e-4)]
    for parameters in (one, other):
        assert proposed_values(Simulation(study(search={"parameters": parameters})).finish()) == expected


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
    assert [(o.train.task, o.train.rollout_steps) for o in orders] == [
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
        return proposed_values(Simulation(study(search=search, parallelism=120)), "ppo.learningRate")

    values = draws(1)
    assert values == draws(1) != draws(2)
    assert all(1e-6 <= value <= 1 for value in values)
    assert statistics.median(map(math.log10, values)) == pytest.approx(-3, abs=0.7)


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_a_small_space_is_used_up_without_repeats(method):
    simulation = Simulation(
        study(search=rates(*NINE_RATES, method=method, configurations=50), parallelism=1), best_at(1e-3)
    )
    assert sorted(proposed_values(simulation.finish(), "ppo.learningRate")) == sorted(NINE_RATES)


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_tpe_closes_in_where_random_search_does_not(goal, sign):
    def late_distance(method):
        search = {"method": method, "configurations": 30, "parameters": {"ppo.learningRate": LOG_RANGE}}
        spec = study(search=search, seeds=2, parallelism=2, train={"evaluation": {"goal": goal}})
        simulation = Simulation(spec, lambda run, until: sign * best_at(1e-5)(run, until)).finish()
        return statistics.median(
            abs(math.log10(rate) + 5) for rate in proposed_values(simulation, "ppo.learningRate")[15:]
        )

    assert late_distance("tpe") < late_distance("random") / 2
