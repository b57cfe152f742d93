"""Runs and studies that cannot fit in memory are refused from their spec."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import check_pod_memory
from seedpod_core.spec.presets import PRESETS, resolve
from seedpod_core.spec.settings import with_settings
from seedpod_core.spec.sizes import MemoryEstimate, MemoryLimits
from seedpod_core.spec.study import StudySpec

GIB = 2**30
HUGE_LSTM = {"network.memory": "lstm", "network.memorySize": 16384}


def study(settings=None, **fields):
    return StudySpec.parse({"train": with_settings({"task": "pendulum"}, settings or {}), **fields})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (HUGE_LSTM, r"^network\.memorySize: networks of 2,149,.* 48 GiB .* pods\.memory is 2 GiB"),
        ({"network.valueLayers": [16384] * 16}, r"^network\.valueLayers: networks .* 90 GiB"),
        ({"environment.count": 1024, "ppo.rolloutSteps": "1M"}, r"^ppo\.rolloutSteps, environment\.count: .* 351 GiB"),
        ({"ppo.rolloutSteps": "10k", "ppo.epochs": 1000}, "for 1,000 epochs"),
        (
            {"ppo.rolloutSteps": "10k", "ppo.minibatchSize": "160k", "network.policyLayers": [16384]},
            r"^ppo\.minibatchSize, network\.policyLayers: one gradient step",
        ),
        ({"algorithm": "sac", "sac.batchSize": "1M", "network.valueLayers": [2048]}, r"^sac\.batchSize"),
        ({"algorithm": "sac", "network.valueLayers": [8192] * 2}, r"network\.valueLayers: networks"),
        ({"algorithm": "mine:Learner", "network.policyLayers": [16384] * 4}, r"^network\.policyLayers"),
        ({"task": "ant", "environment.count": 1000}, r"^environment\.count: 1,000 PyBullet environments"),
        ({"workers": 512, "environment.count": 512}, "^workers: 512 simulator processes"),
    ],
)
def test_the_refusal_names_the_setting_and_the_size(settings, message):
    with pytest.raises(InputError, match=message):
        check_pod_memory(study(settings))
    assert check_pod_memory(study(settings, pods={"memory": "1Ti"})) == []


@pytest.mark.parametrize("task", PRESETS)
def test_every_preset_fits_in_the_default_pod(task):
    assert check_pod_memory(study({"task": task})) == []


def test_only_pods_that_share_gradients_divide_the_rollout():
    rollout = {"environment.count": 64, "ppo.rolloutSteps": "200k"}
    assert check_pod_memory(study(rollout, pods={"count": 4, "sharing": "gradients"})) == []
    with pytest.raises(InputError, match="a rollout of 12,800,000 steps"):
        check_pod_memory(study(rollout, pods={"count": 4, "sharing": "experience"}))
    assert check_pod_memory(study({"task": "ant", "environment.count": 256}, pods={"count": 4})) == []


def test_a_limit_on_each_process_does_not_count_the_simulators():
    estimate = MemoryEstimate(resolve({"task": "ant", "environment": {"count": 256}}))
    estimate.require_fit(MemoryLimits(GIB, 64 * GIB, "the limit", ""))
    with pytest.raises(InputError):
        estimate.require_fit(MemoryLimits(GIB, GIB, "the limit", ""))


SIZES = {"environment.count": [1, 1024], "ppo.rolloutSteps": [128, 100_000]}


def test_a_grid_is_refused_for_one_combination():
    with pytest.raises(InputError, match=r"with environment\.count=1024, ppo\.rolloutSteps=100000\."):
        check_pod_memory(study(search={"parameters": SIZES | {"ppo.discount": [0.9, 0.99]}}))


def test_a_random_search_is_refused_only_for_a_value_that_fits_with_nothing():
    search = {"method": "random", "configurations": 2}
    (warning,) = check_pod_memory(study(search=search | {"parameters": SIZES}))
    assert "may draw" in warning
    with pytest.raises(InputError, match=r"network\.memorySize=16384"):
        parameters = {"network.memorySize": {"min": 8, "max": 16384}}
        check_pod_memory(study({"network.memory": "gru"}, search=search | {"parameters": parameters}))


def test_a_huge_space_is_not_expanded():
    keys = ("environment.count", "ppo.rolloutSteps", "ppo.epochs", "network.memorySize", "workers")
    parameters = {key: list(range(1, 60)) for key in keys}
    assert check_pod_memory(study(search={"method": "tpe", "configurations": 5, "parameters": parameters})) == []
