"""What SAC adapts by itself: the discount over a run, and the noise to the task's rate."""

import numpy as np
import pytest

import seedpod
from seedpod_core.spec.algorithms import SacSpec
from seedpod_trainer.algorithms.sac.schedules import discount


def test_the_discount_rises_unless_it_is_given():
    assert [discount(SacSpec(), progress) for progress in (0, 0.5, 1)] == pytest.approx([0.98, 0.99, 0.995])
    assert discount(SacSpec(discount=0), 1) == 0


@pytest.mark.parametrize(("fps", "correlation"), [(30, 0), (50, 0.7)])
def test_noise_is_correlated_in_fast_tasks_and_stays_standard_normal(fps, correlation, monkeypatch):
    monkeypatch.setattr("tests.vector_toys.Sliders.fps", fps)
    with seedpod.Collector("tests.vector_toys:Sliders", settings={"algorithm": "sac", "workers": 0}) as collector:
        steps = collector.collect(1000).trajectories["policy"]
    mean, std = np.moveaxis(steps.distribution, -1, 0)
    noise = (np.arctanh(steps.action[..., 0]) - mean) / std
    assert noise.std() == pytest.approx(1, abs=0.05)
    assert np.mean(noise[1:] * noise[:-1]) == pytest.approx(correlation, abs=0.06)
