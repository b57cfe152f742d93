import pytest

import seedpod
from seedpod_core.spec.presets import resolve
from seedpod_trainer.collection.workers.pool import SimulatorPool
from tests.trainer.collection.test_evaluator import QUIRKY

REFUSAL = "environment.count: 60,000 copies of the environment would take at least"


def test_too_many_walkers_are_refused():
    train = {"task": "ant", "workers": 0, "environment": {"count": 60_000}}
    with pytest.raises(seedpod.InputError, match=REFUSAL):
        SimulatorPool(resolve(train), 1, lambda: None).start(range(60_000), 0)
    with pytest.raises(seedpod.InputError, match="60,000 PyBullet environments would take"):
        seedpod.Collector("ant", settings={"workers": 0, "environment.count": 60_000})


def test_too_many_large_environments_are_refused_after_the_first_few(tmp_path):
    log = tmp_path / "log"
    settings = {"workers": 0, "environment.count": 60_000, "environment.args.log": str(log)}
    with pytest.raises(seedpod.InputError, match=REFUSAL):
        seedpod.Collector(f"{QUIRKY}:Heavy", settings=settings)
    assert len(log.read_text().split()) == 4


def test_a_collector_refuses_networks_and_rollouts_that_cannot_fit(monkeypatch):
    monkeypatch.setattr("seedpod_core.quota.memory_limit", lambda: 2**20)
    with pytest.raises(seedpod.InputError, match=r"network\.policyLayers.* would take at least"):
        seedpod.Collector("cartpole", settings={"workers": 0, "network.policyLayers": [1024, 1024]})
    with seedpod.Collector("cartpole", settings={"workers": 0, "environment.count": 2}) as collector:
        with pytest.raises(seedpod.InputError, match="a rollout of 2,000,000,000,000 steps would take at least"):
            collector.collect(10**12)
        collector.collect(2)
