import subprocess
import sys

import pytest

USERS_MODULE = """
import ctypes, gymnasium, pybullet
from pybullet_utils.bullet_client import BulletClient

class Mine(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"]}
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.client = BulletClient(pybullet.DIRECT)
        print("hello from Python")
        ctypes.CDLL(None).puts(b"hello from C")

    def reset(self, *, seed=None, options=None):
        self.second_client = BulletClient(pybullet.DIRECT, options="--width=8 --height=8")
        return 0, {}

    def step(self, action):
        return 0, 0.0, True, False, {}

gymnasium.register("Mine-v0", Mine)
"""


@pytest.mark.parametrize(
    "call",
    [
        "seedpod.Collector('mine:Mine', settings={'workers': 0}).collect(2)",
        "seedpod.check('mine:Mine-v0')",
    ],
)
def test_a_users_bullet_client_prints_no_argv_line_and_their_own_prints_show(call, tmp_path):
    (tmp_path / "mine.py").write_text(USERS_MODULE)
    command = [sys.executable, "-c", f"import seedpod; {call}"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set((process.stdout + process.stderr).splitlines()) == {"hello from Python", "hello from C"}
