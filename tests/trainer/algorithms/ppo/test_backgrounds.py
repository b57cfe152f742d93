"""PPO's networks see an image's difference from its background."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import seedpod
from seedpod_core.policy.archive import unpack
from seedpod_core.policy.background import Background
from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.algorithms.ppo import initialization
from tests.trainer.runs import ROLLOUT, SMALL, state_of

SCENE = np.random.default_rng(0).integers(100, 200, (24, 24, 1), np.uint8)


class Speck(gymnasium.Env):
    """Pays for saying on which side of a busy scene two by two pixels are a little brighter."""

    observation_space = spaces.Box(0, 255, SCENE.shape, np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        image = SCENE.copy()
        image[10:12, 4 + 12 * self.side : 6 + 12 * self.side] += 20
        return image, {}

    def step(self, action):
        return SCENE, float(action == self.side), True, False, {}


def train(out, updates, settings=None):
    settings = SMALL | {"evaluation.episodes": 40, "ppo.schedule": "constant"} | (settings or {})
    return seedpod.train(f"{__name__}:Speck", out, steps=updates * ROLLOUT, settings=settings)


def normalizers_of(run):
    return state_of(run).policies["policy"].actor.normalizers


def test_a_speck_in_a_busy_scene_is_learned_only_with_the_background_taken_out(tmp_path):
    assert train(tmp_path / "with", 6).score == 1
    assert train(tmp_path / "without", 6, {"network.normalizeObservations": False}).score < 0.8


def test_the_background_is_the_mean_of_the_first_rollout_and_survives_a_resume(tmp_path):
    train(tmp_path, 1)
    first = normalizers_of(tmp_path)["image0"]
    difference = first.mean.astype(int) - SCENE
    assert (first.count, np.count_nonzero(difference), difference.sum()) == (ROLLOUT, 8, 80)

    train(tmp_path, 3)
    later = normalizers_of(tmp_path)["image0"]
    assert later.count == ROLLOUT
    np.testing.assert_array_equal(later.mean, first.mean)


def test_weights_that_were_trained_without_a_background_never_get_one(tmp_path, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(initialization, "initial_backgrounds", lambda *_: {})
        train(tmp_path / "old", 1)
    assert train(tmp_path / "old", 2).resumed_from == ROLLOUT
    train(tmp_path / "child", 1, {"initFrom.run": str(tmp_path / "old")})
    assert normalizers_of(tmp_path / "old") == normalizers_of(tmp_path / "child") == {}


def test_a_snapshot_with_a_background_has_a_format_that_older_versions_refuse(tmp_path):
    train(tmp_path, 1)
    snapshot = seedpod.load_policy(tmp_path).snapshot
    assert unpack(snapshot.to_bytes())[0]["format"] == 5
    assert isinstance(Snapshot.from_bytes(snapshot.to_bytes()).actors["policy"].normalizers["image0"], Background)
    without = replace(snapshot, actors={"policy": replace(snapshot.actors["policy"], normalizers={})})
    assert unpack(without.to_bytes())[0]["format"] == 1


@pytest.mark.parametrize(("background", "pixel", "seen"), [(255, 0, -2040), (0, 255, 2040), (87, 87, 0)])
def test_the_difference_neither_wraps_nor_saturates(background, pixel, seen):
    measured = Background.empty(1, 1, 1).updated(np.full((300, 1, 1, 1), background, np.uint8))
    assert measured.normalize(np.full((1, 1, 1, 1), pixel, np.uint8)).item() == seen


def test_pods_agree_on_the_mean_and_spread_of_all_their_images():
    others = np.array([3 * 200, 3 * 200**2, 3])  # the sum, the sum of squares and the count of three more
    own = np.zeros((1, 1, 1, 1), np.uint8)
    measured = Background.empty(1, 1, 1).updated(own, lambda sums: sums + others)
    assert (measured.count, measured.mean.item(), measured.contrast) == (4, 150, 3)  # a spread of 87
