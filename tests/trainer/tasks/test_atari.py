import numpy as np
import pytest

import seedpod
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from tests.trainer.runs import state_of


def test_a_misspelt_game_gets_a_suggestion():
    with pytest.raises(seedpod.InputError, match="Did you mean 'ALE/Pong-v5'"):
        seedpod.make_environment("ALE/pong-v5")


def test_a_game_is_small_grey_frames_that_repeat_under_a_seed_and_it_ends_with_its_last_life():
    game = seedpod.make_environment("ALE/Breakout-v5", render_mode="rgb_array")

    def stand_still(seed):
        frames = [game.reset(seed=seed)[0]]
        terminated = False
        while not terminated and len(frames) < 1000:  # the ball is served though FIRE is never chosen
            frame, _, terminated, _, _ = game.step(0)
            frames.append(frame)
        assert terminated
        return np.array(frames)

    frames = stand_still(1)
    assert frames.shape[1:] == (84, 84, 1)
    assert game.unwrapped.ale.lives() == 0
    assert game.render().shape == (210, 160, 3)
    np.testing.assert_array_equal(frames, stand_still(1))


def test_training_clips_the_rewards_and_reports_true_scores(tmp_path):
    settings = {
        "workers": 0,
        "environment": {"count": 1, "maxEpisodeSteps": 120},
        "ppo": {"rolloutSteps": 128, "epochs": 1, "discount": 0},
        "evaluation.episodes": 1,
    }
    seedpod.train("ALE/Asterix-v5", tmp_path, steps=128, settings=settings)
    (row,) = RunStore(tmp_path).metrics()
    state = state_of(tmp_path).policies["policy"]
    assert row["train/return"] >= 50  # the game's smallest prize
    assert 0 < state.returns.mean * 128 <= row["train/return"] / 50 + 1
    assert row["ppo/ratioError"] < 1e-4
    assert list(state.actor.design.observations.shapes().values()) == [(84, 84, 4)]


def test_every_algorithm_sees_four_frames():
    assert resolve({"task": "ALE/Pong-v5", "algorithm": "sac"}).environment.frame_stack == 4
