import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

from seedpod import make_environment
from seedpod_core.errors import InputError
from seedpod_trainer.tasks.old_gym import convert_space

TOYS = "tests.trainer.tasks.old_toys"


def first_ending(environment):
    """The first episode's length, and its last (terminated, truncated)."""
    environment.reset(seed=0)
    flags = [environment.step(0)[2:4]]
    while not any(flags[-1]):
        flags.append(environment.step(0)[2:4])
    return len(flags), flags[-1]


@pytest.mark.parametrize(
    ("task", "args", "expected"),
    [
        ("Echo21", {}, (5, (True, False))),
        ("Echo21", {"by_limit": True}, (5, (False, True))),
        ("Echo21-v0", {}, (3, (False, True))),
        ("Echo26-v0", {}, (5, (False, True))),
    ],
)
def test_truncation_and_termination_are_told_apart(task, args, expected):
    assert first_ending(make_environment(f"{TOYS}:{task}", args)) == expected


@pytest.mark.parametrize("task", ["Echo21", "Echo26-v0"])
def test_toys_are_seeded_and_render(task):
    def episode(seed):
        environment = make_environment(f"{TOYS}:{task}", render_mode="rgb_array")
        first = environment.reset(seed=seed)[0]
        assert first in environment.observation_space
        assert environment.render().shape == (16, 16, 3)
        assert environment.metadata["render_fps"] == 12
        return repr([first, *(environment.step(1) for _ in range(4))])

    assert episode(1) == episode(1) != episode(2)


def test_the_global_generator_is_left_as_it_was():
    environment = make_environment(f"{TOYS}:Echo21")
    before = random.getstate()
    environment.reset(seed=0)
    assert random.getstate() == before


def test_registered_arguments_apply_unless_replaced():
    for args, pay in [({}, 2), ({"pay": 7}, 7)]:
        environment = make_environment(f"{TOYS}:Echo26-v0", args)
        assert environment.step(environment.reset()[0]["bit"])[1] == pay


def test_spaces_are_converted():
    import gym

    def nested(spaces):
        parts = [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(4)]
        return spaces.Dict({"eye": spaces.Box(0, 255, (4, 4, 3), np.uint8), "rest": spaces.Tuple(parts)})

    assert convert_space(nested(gym.spaces)) == nested(gymnasium.spaces)
    with pytest.raises(InputError, match="Text space"):
        convert_space(gym.spaces.Text(3))


@pytest.mark.parametrize("task", ["RacecarBulletEnv-v0", "MinitaurBulletEnv-v0"])
def test_pybullets_own_tasks_are_seeded_and_render(task):
    environment = make_environment(task, render_mode="rgb_array")

    def episode(seed):
        environment.reset(seed=seed)
        return [environment.step(np.full(environment.action_space.shape, 0.5, np.float32))[1] for _ in range(3)]

    assert episode(1) == episode(1) != episode(2)
    assert (np.ptp(environment.render(), axis=2) > 80).any()
    environment.close()


def test_pybullets_own_tasks_start_quietly():
    script = """
from seedpod import make_environment
for task in ("racecar", "minitaur", "kuka", "tests.trainer.tasks.old_toys:Echo21"):
    environment = make_environment(task)
    environment.reset()
    environment.step(environment.action_space.sample())
    environment.close()
import pybullet
assert not any(map(pybullet.isConnected, range(4)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gym", None)
    monkeypatch.delitem(sys.modules, TOYS, raising=False)
    for task in ("racecar", f"{TOYS}:Echo21"):
        with pytest.raises(InputError, match=r"seedpod\[gym\]"):
            make_environment(task)
