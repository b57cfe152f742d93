"""Evaluation reuses its environments, without changing a score or needing more instances than a simulator allows."""

from contextlib import closing

import pytest

import seedpod
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.evaluation_plans import seed_batches
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.collection.workers.launching import forking_simulators
from seedpod_trainer.collection.workers.pool import SimulatorPool, evaluation_seeds
from tests.trainer.runs import SMALL

QUIRKY = "tests.trainer.environments.quirky"


def spec_of(task, count, workers=0, settings=None, **args):
    own = {"environment.count": count, "workers": workers, "environment.args": args}
    return resolve(with_settings({"task": task}, own | (settings or {})))


def evaluations(spec, times=3):
    """An untrained policy, and its returns in each of several evaluations between rollouts."""
    with closing(SimulatorPool(spec, spec.environment.count, lambda: None)) as pool:
        teams = pool.start(range(spec.environment.count), 0)
        snapshot = take_snapshot(make_algorithms(spec, teams), teams, 0)
        returns = []
        for _ in range(times):
            pool.collect(snapshot, 0, 2)()
            returns.append([episode.numbers["return"] for episode in pool.evaluate(snapshot, 7)])
        return snapshot, returns


def returns_on_new_instances(spec, snapshot):
    simulator = Simulator(spec, lambda: None)
    seeds = evaluation_seeds(7)
    episodes = [
        episode for batch in (seeds[:5], seeds[5:]) for episode in simulator._play_on_new_batch(snapshot, batch)
    ]
    return [episode.numbers["return"] for episode in episodes]


@pytest.mark.parametrize(("count", "instances"), [(1, 2), (2, 4), (8, 13)])
def test_instances_are_made_once(tmp_path, count, instances):
    log = tmp_path / "log"
    evaluations(spec_of(f"{QUIRKY}:Drift", count, log=str(log)))
    assert len(log.read_text().split()) == instances


@pytest.mark.parametrize("count", [1, 2, 8])
@pytest.mark.parametrize("quirk", [None, "first differs", "wears out", "random layout"])
@pytest.mark.parametrize("toy", ["Drift", "GlobalDraws"])
def test_every_evaluation_gives_what_new_instances_give(toy, quirk, count, caplog):
    spec = spec_of(f"{QUIRKY}:{toy}", count, quirk=quirk)
    snapshot, returns = evaluations(spec)
    assert returns == [returns_on_new_instances(spec, snapshot)] * 3
    assert len(set(returns[0])) == 7
    assert not caplog.messages


@pytest.mark.parametrize("wrappers", [[], [{"name": "gymnasium:Wrapper"}]], ids=["batched", "public"])
def test_a_walker_scores_as_new_instances_do(wrappers):
    spec = spec_of("hopper", 2, settings={"environment.maxEpisodeSteps": 5, "environment.wrappers": wrappers})
    snapshot, returns = evaluations(spec, times=2)
    assert returns == [returns_on_new_instances(spec, snapshot)] * 2


@pytest.mark.parametrize("task", ["Pendulum-v1", "hopper"])
def test_episodes_are_spread_over_all_workers_and_score_the_same(task):
    spec = spec_of(task, 8, workers=4, settings={"environment.maxEpisodeSteps": 20})
    with forking_simulators():
        snapshot, returns = evaluations(spec, times=2)
        with closing(SimulatorPool(spec, 1, lambda: None)) as alone:
            assert returns == [[episode.numbers["return"] for episode in alone.evaluate(snapshot, 7)]] * 2
    assert seed_batches(range(7), range(3, 6)) == [[None, None, None, 3, 4], [5, None]]


def test_an_environment_that_never_repeats_is_reused_with_one_warning(tmp_path, caplog):
    log = tmp_path / "log"
    evaluations(spec_of(f"{QUIRKY}:Drift", 2, workers=2, log=str(log), quirk="unseeded"))
    assert len(log.read_text().split()) == 2 + 2 * 2
    assert ["will not repeat" in message for message in caplog.messages] == [True]


def test_instances_that_differ_for_good_get_a_warning_in_evaluation_and_in_the_check(caplog):
    evaluations(spec_of(f"{QUIRKY}:Drift", 2, quirk="unseeded layout"))
    assert ["will not repeat" in message for message in caplog.messages] == [True]
    report = seedpod.check(f"{QUIRKY}:Drift", settings={"environment.args.quirk": "unseeded layout"})
    assert "warning  instances  two instances gave different episodes" in repr(report)


def test_an_engine_that_cannot_be_made_twice_is_reused_even_if_it_does_not_repeat(caplog):
    evaluations(spec_of(f"{QUIRKY}:OnePerProcess", 1, workers=1, quirk="unseeded"), times=2)
    assert ["cannot be made again" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("toy", "licences", "warns"), [("OnePerProcess", None, False), ("Licensed", 4, False), ("Licensed", 2, True)]
)
def test_a_limited_simulator_trains_evaluates_and_passes_the_check(tmp_path, caplog, toy, licences, warns):
    task = f"{QUIRKY}:{toy}"
    args = {"folder": str(tmp_path), "licences": licences} if licences else {}
    limits = {"environment.count": 2, "workers": 2, "environment.args": args}
    settings = SMALL | limits | {"evaluation.every": 64, "ppo.minibatchSize": 64}
    result = seedpod.train(task, tmp_path / "run", steps=128, settings=settings)
    assert any("closes some of training's environments" in message for message in caplog.messages) == warns
    assert seedpod.evaluate(tmp_path / "run", trust_code=True).score == result.score
    unlimited = {"task": f"{QUIRKY}:Drift", "environment.count": 16, "workers": 0}
    if not licences:
        assert seedpod.evaluate(tmp_path / "run", trust_code=True, settings=unlimited).score == result.score
    assert seedpod.check(task, settings=limits).fit


def test_too_many_instances_in_a_process_are_answered_with_the_settings(tmp_path):
    settings = {"workers": 0, "environment.args": {"folder": str(tmp_path), "licences": 1}}
    with pytest.raises(seedpod.SeedpodError, match=r"instance 2 in its process.*workers and environment\.count"):
        seedpod.Collector(f"{QUIRKY}:Licensed", settings=settings)
    (failed,) = (
        each for each in seedpod.check(f"{QUIRKY}:Licensed", settings=settings).findings if each.status == "failed"
    )
    assert "workers and environment.count" in failed.detail
