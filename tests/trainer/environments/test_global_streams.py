import random
from contextlib import closing

import numpy as np

from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.workers.pool import SimulatorPool
from tests.trainer.collection.test_evaluator import QUIRKY, spec_of


def rewards(workers, evaluate=False, seed=0):
    spec = spec_of(f"{QUIRKY}:GlobalDraws", 4, workers, {"seed": seed})
    with closing(SimulatorPool(spec, 4, lambda: None)) as pool:
        teams = pool.start(range(4), 0)
        snapshot = take_snapshot(make_algorithms(spec, teams), teams, 0)
        pool.collect(snapshot, 0, 70)()
        if evaluate:
            pool.evaluate(snapshot, 10)
        return pool.collect(snapshot, 0, 10)().trajectories["policy"].reward


def test_global_draws_follow_the_seed_whatever_the_workers_and_evaluations():
    expected = rewards(0)
    np.testing.assert_array_equal(rewards(0, evaluate=True), expected)
    np.testing.assert_allclose(rewards(2, evaluate=True), expected, atol=1e-4)
    assert len(set(expected[0])) == 4
    assert not np.allclose(rewards(0, seed=1), expected)


def test_the_users_own_global_state_is_left_as_it_was():
    def draws(between):
        random.seed(5)
        np.random.seed(5)
        np.random.normal()  # leaves a spare deviate
        between()
        return random.random(), np.random.normal(), np.random.rand()

    assert draws(lambda: rewards(0, evaluate=True)) == draws(lambda: None)
