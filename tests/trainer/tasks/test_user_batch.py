"""`seedpod.Batch`: training on one, and the checker's test of its rules."""

import numpy as np
import pytest

import seedpod
from tests.trainer.algorithms.sac.runs import SMALL_SAC
from tests.trainer.runs import ROLLOUT, SMALL

SLIDERS = "tests.vector_toys:Sliders"
DRAWN = "tests.vector_toys:DrawnSliders"


def collect(task, steps, settings):
    with seedpod.Collector(task, settings={"workers": 0, "environment.count": 4} | settings) as collector:
        return collector.collect(steps).trajectories["policy"]


@pytest.mark.parametrize(("limit", "length"), [(None, 8), (3, 3), (11, 11)])
def test_a_time_limit_keeps_the_last_observation_though_the_reset_overwrites_it(limit, length):
    steps = collect(SLIDERS, 12, {"environment.maxEpisodeSteps": limit})
    assert steps.valid.all()
    assert steps.truncated[length - 1].all() and not steps.truncated[: length - 1].any()
    np.testing.assert_allclose(steps.reward, -np.abs(steps.next_observation()["vector"][..., 0]))


def test_the_number_of_workers_changes_nothing():
    one, two = (collect(SLIDERS, 20, {"workers": workers}) for workers in (0, 2))
    np.testing.assert_allclose(one.observation["vector"], two.observation["vector"], atol=1e-5)
    assert len(np.unique(one.observation["vector"][[0, 8]])) == 8  # every episode starts elsewhere


@pytest.mark.parametrize("settings", [SMALL, SMALL_SAC], ids=["ppo", "sac"])
def test_a_run_resumes_learns_and_is_played(settings, tmp_path):
    run = tmp_path / "run"
    settings = settings | {"evaluation.objective": "is_success"}
    assert seedpod.train(DRAWN, run, steps=ROLLOUT, settings=settings).score < 0.9
    assert seedpod.train(DRAWN, run, steps=30 * ROLLOUT, settings=settings).score == 1
    assert seedpod.evaluate(run, trust_code=True).info == {"is_success": 1}
    seedpod.render(run, to=tmp_path / "video.mp4", trust_code=True)
    assert (tmp_path / "video.mp4").stat().st_size > 500
    assert seedpod.load_policy(run).act(np.float32([0.8])) < 0
    assert seedpod.record(run, tmp_path / "sliders-v0", episodes=2, trust_code=True).steps == 16


def test_the_checker_passes_a_sound_batch():
    report = seedpod.check(DRAWN)
    assert {finding.status for finding in report.findings} == {"ok"}, report
    assert "each copy plays as it does alone" in repr(report)


@pytest.mark.parametrize(
    ("flaw", "status", "message"),
    [
        ("unseeded", "warning", "Draw all that is random from the seed"),
        ("mean", "failed", "changes when there are other copies"),
        ("resets all", "failed", "resetting one copy changed another's episode"),
        ("returns all", "failed", "reset() must return one observation"),
        ("scalar", "failed", "the rewards have shape ()"),
        ("no info", "failed", "must return four things"),
    ],
)
def test_the_checker_names_the_rule_that_is_broken(flaw, status, message):
    report = seedpod.check(SLIDERS, settings={"environment.args": {"flaw": flaw}})
    assert any(finding.status == status and message in finding.detail for finding in report.findings), report


def test_a_batch_needs_to_be_told_its_size():
    with pytest.raises(seedpod.InputError, match="needs a parameter num_envs"):
        collect("tests.vector_toys:unsized", 1, {})
