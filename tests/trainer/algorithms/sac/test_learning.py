import runpy

import imageio_ffmpeg
import numpy as np
import onnxruntime
import pytest
from scipy import stats

import seedpod
from seedpod_core.runs import RunStore
from seedpod_trainer.algorithms.sac.losses import squashed_sample
from seedpod_trainer.networks.runtime import tf
from tests.toys import SPACES
from tests.trainer.algorithms.sac.runs import ROLLOUT, contents_of, train_sac


def test_the_squashed_density_against_scipy_and_far_out():
    action, log_probability = squashed_sample(*map(tf.constant, ([[0.5], [60.0]], [[-1.0], [0.0]], [[2.0], [0.0]])))
    unsquashed = 0.5 + 2 / np.e
    expected = stats.norm(0.5, 1 / np.e).logpdf(unsquashed) - np.log(1 - np.tanh(unsquashed) ** 2)
    assert action.numpy()[:, 0] == pytest.approx([np.tanh(unsquashed), 1])
    assert log_probability.numpy() == pytest.approx([expected, stats.norm.logpdf(0) + 120 - np.log(4)], rel=1e-5)


def test_box_actions_are_learned_whatever_the_size_of_rewards_and_both_exports_act_alike(tmp_path):
    settings = {"environment.valueOnly": ["hint"], "logging.histograms": True}
    for scale in (1000, 1):
        run = tmp_path / str(scale)
        assert train_sac("Aim", run, 20, settings, scale=scale).score / scale > -0.4  # answering 0 scores -1.6

    expected = seedpod.load_policy(run).act({"target": [0.5]})
    assert expected == pytest.approx([0.5], abs=0.15)
    seedpod.export(run, tmp_path / "policy.py")
    assert runpy.run_path(str(tmp_path / "policy.py"))["load_policy"]().act({"target": [0.5]}) == expected
    seedpod.export(run, tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    (onnx_input,) = session.get_inputs()
    assert session.run(None, {onnx_input.name: np.float32([[0.5]])})[0][0] == pytest.approx(expected, abs=1e-5)


def test_the_same_seed_gives_the_same_run_and_another_does_not(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train_sac("Aim", tmp_path / name, 3, {"seed": seed, "environment.valueOnly": ["hint"]})
    first, again, other = (contents_of(tmp_path / name).snapshot.to_bytes() for name in ("first", "again", "other"))
    assert first == again != other


@pytest.mark.parametrize(("cut", "mean_value"), [(True, 1.5), (False, 0.5)])
def test_a_time_limit_is_bootstrapped_and_the_temperature_finds_its_entropy(tmp_path, cut, mean_value):
    # Bootstrapped from the next episode's start, the mean would be 1. Neither action matters, so entropy is in surplus.
    train_sac("Doorstep", tmp_path, 20, {"sac.discount": 0.5}, cut=cut)
    first, *_, last = RunStore(tmp_path).metrics()
    assert last["sac/value"] == pytest.approx(mean_value, abs=0.1)
    assert last["sac/temperature"] < first["sac/temperature"] / 2


def test_two_policies_learn_from_pixels_with_masks_and_resume_evaluate_and_render(tmp_path):
    settings = {"environment.policies": {"red_*": "red", "blue_*": "blue"}, "evaluation.episodes": 30}
    train_sac("Rivals", tmp_path, 4, settings, pixels=True, masks="key")
    result = train_sac("Rivals", tmp_path, 6, settings, pixels=True, masks="key")
    assert (result.resumed_from, result.score) == (4 * ROLLOUT, 1)
    assert {"sac/red/valueLoss", "sac/blue/entropy"} < set(RunStore(tmp_path).metrics()[-1])
    assert seedpod.evaluate(tmp_path, trust_code=True).mean == 1
    (video,) = seedpod.render(tmp_path, trust_code=True)
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 3


def test_nested_observations_and_several_choices_train_and_play(tmp_path):
    settings = {"environment.frameStack": 2, "sac.discount": 0}
    result = train_sac("AnySpace", tmp_path, 3, settings, observations="nested", actions="dials")
    assert result.score == 5 * (1 + 3 + 5 + 4)  # the reward is the sum of the dials, each at its highest
    assert SPACES["dials"].contains(seedpod.load_policy(tmp_path).act(SPACES["nested"].sample()))


def test_hindsight_solves_a_sparse_task_that_fails_without_it(tmp_path):
    def success_rate(hindsight):
        run = tmp_path / str(hindsight)
        settings = {"sac.hindsight": hindsight, "evaluation.episodes": 50, "sac.updatesPerStep": 0.5}
        train_sac("tests.trainer.algorithms.goal_toys:Needle", run, 20, settings)
        return RunStore(run).metrics()[-1]["eval/info/is_success"]

    assert success_rate("auto") > 0.8
    assert success_rate(False) < 0.2


def test_no_gradient_step_is_taken_during_the_warm_up(tmp_path):
    train_sac("Doorstep", tmp_path, 4, {"sac.warmupSteps": 5 * ROLLOUT, "sac.updatesPerStep": 1 / 8})
    rows = RunStore(tmp_path).metrics()
    assert ["sac/valueLoss" in row for row in rows] == [False, False, True, True]  # a one-step episode adds two rows
    arrays = contents_of(tmp_path).states["policy"].arrays
    assert (arrays["critics/steps"], arrays["policy/steps"]) == (2 * ROLLOUT / 8, ROLLOUT / 8)


@pytest.mark.parametrize(
    ("settings", "args", "message"),
    [
        ({}, {"actions": "unbounded"}, "action space has an unbounded side"),
        ({"network.memory": "gru"}, {}, "network.memory: sac is given single transitions"),
        ({"ppo.epochs": 3}, {}, "ppo: these settings would be ignored, because the algorithm is sac"),
        ({"network.noise": "stateDependent"}, {}, "network.noise: only ppo reads this"),
        ({"algorithm": "ppo"}, {}, "sac: these settings would be ignored, because the algorithm is ppo"),
        ({"algorithm": "SAC"}, {}, "Did you mean sac"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_stored(tmp_path, settings, args, message):
    with pytest.raises(seedpod.InputError, match=message):
        train_sac("AnySpace", tmp_path, 1, settings, **args)
    assert not RunStore(tmp_path).exists()
