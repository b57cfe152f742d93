"""What successive halving decides, on scores whose right answer is known."""

from seedpod_core.orders import Outcome
from tests.core.planner.simulation import Simulation, best_at, rates, study

NINE_RATES = [10.0**-power for power in range(1, 10)]


def halving(score, **fields):
    spec = study(**{"search": rates(*NINE_RATES, halving={"graceSteps": 1000}), "seeds": 3, "parallelism": 1, **fields})
    return Simulation(spec, score)


def survivors(simulation):
    return [configuration.parameters["ppo.learningRate"] for configuration in simulation.finalists()]


def test_halving_gives_all_their_grace_and_only_the_best_the_rest():
    simulation = halving(best_at(1e-7)).finish()
    reached = sorted(configuration.runs[0].reached for configuration in simulation.state.configurations.values())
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
    search = {"parameters": {"task": ["cartpole", "pendulum"], "ppo.learningRate": NINE_RATES[:3]}}

    def score(run, until):
        return best_at(0.01)(run, until) + 500 * (run.configuration.parameters["task"] == "cartpole")

    simulation = halving(score, search=search | {"halving": {"graceSteps": 3000}}).finish()
    assert [list(configuration.parameters.values()) for configuration in simulation.finalists()] == [
        [0.01, "cartpole"],
        [0.01, "pendulum"],
    ]
