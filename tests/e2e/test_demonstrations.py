"""A dataset on the user's machine reaches the pods, with no image build."""

import shutil

import gymnasium
import pytest

from seedpod import cluster as client
from seedpod_core.errors import InputError
from tests.e2e.sites import saved
from tests.trainer.demonstrations.datasets import demonstrate


def balance(env, observation):
    _, _, angle, spin = observation
    return int(angle + 0.5 * spin > 0)


def test_submit_sends_the_dataset_and_a_pod_clones_it(site, tmp_path):
    env = gymnasium.make("CartPole-v1", max_episode_steps=100)
    data = demonstrate(tmp_path / "pole-v0", env, balance, 10)
    train = {"steps": 0, "demonstrations": {"data": data}, "environment": {"count": 2, "maxEpisodeSteps": 100}}
    file = saved(site.study("clone", f"pvc://{site.claim}/clone", train), tmp_path)
    assert site.answer("submit", file, "--wait")["best"]["score"] == 100  # an untrained policy falls within 50 steps
    assert client.submit(file).action == "unchanged"

    shutil.rmtree(data)
    demonstrate(tmp_path / "pole-v0", env, balance, 2)
    with pytest.raises(InputError, match=r"demonstrations\.data was"):
        client.submit(file)
