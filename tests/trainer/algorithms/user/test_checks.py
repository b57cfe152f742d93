"""Mistakes in a user's class. Each error must name the line that is marked `# here`."""

import re
import sys

import pytest

import seedpod
from seedpod_core.runs import RunStore
from tests.trainer.algorithms.user.driver import Driver

SOUND = """import seedpod
class Sound(seedpod.Algorithm):
    def __init__(self, setup, rate=1):
        self.q = seedpod.PolicyNetwork(setup)
    def policy(self):
        return self.q.softmax()
    def update(self, trajectories, step):
        pass
"""
MINE = "class Mine(Sound):\n "
UPDATE = MINE + "def update(self, trajectories, step):"
INVALID, FAILED = 2, 1
MISTAKES = {
    "lacks the method policy(self)": ("class Mine(seedpod.Algorithm): # here\n pass", INVALID),
    "callable as update(self, trajectories, step)": (MINE + "def update(self, batch): # here\n  pass", INVALID),
    "Did you mean rates?": (MINE + "def __init__(self, setup, rates=1): # here\n  pass", INVALID),
    "ValueError: no": (MINE + "def __init__(self, setup, rate):\n  raise ValueError('no') # here", INVALID),
    "rollout_steps must be a whole number": ("class Mine(Sound): # here\n rollout_steps = 0.5", INVALID),
    "policy returned PolicyNetwork": (MINE + "def policy(self): # here\n  return self.q", INVALID),
    "Use epsilon_greedy or softmax": (MINE + "def policy(self):\n  return self.q.gaussian(1) # here", INVALID),
    "from 0 to 1": (MINE + "def policy(self):\n  return self.q.epsilon_greedy(2) # here", INVALID),
    "update returned float": (UPDATE + " # here\n  return 1.0", INVALID),
    "'loss' must be one number, not 'low'": (UPDATE + " # here\n  return {'loss': 'low'}", INVALID),
    "not shape (4, 4)": (UPDATE + " # here\n  return {'loss': trajectories.reward}", INVALID),
    "self.q are not finite": (UPDATE + " # here\n  self.q.variables[-1].assign([float('nan')] * 3)", FAILED),
    "update raised ZeroDivisionError": (UPDATE + "\n  self.divide()\n def divide(self):\n  1 / 0 # here", FAILED),
    "update raised SystemExit": (UPDATE + "\n  raise SystemExit # here", FAILED),
    "No module named 'absent'": ("import absent # here", INVALID),
    "SyntaxError": ("class Mine(Sound) # here", INVALID),
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("message", MISTAKES)
def test_the_error_names_the_users_file_and_line(file, message):
    source, exit_status = MISTAKES[message]
    file.write_text(SOUND + source)
    line = (SOUND + source).partition("# here")[0].count("\n") + 1
    with pytest.raises(seedpod.SeedpodError, match=re.escape(message)) as raised:
        Driver("mine:Mine", rate=1).update()
    assert str(raised.value).startswith(f"algorithm: mine:Mine ({file}, line {line}): ")
    assert raised.value.exit_status == exit_status


def test_a_failed_update_leaves_the_one_before_it_in_the_checkpoint(file, tmp_path):
    file.write_text(SOUND + UPDATE + "\n  self.q.variables[-1].assign_add([1.0, 1.0])\n  assert step < 64")
    settings = {"algorithm": "mine:Mine", "workers": 0, "environment.count": 1}
    with pytest.raises(seedpod.SeedpodError, match="AssertionError"):
        seedpod.train("cartpole", tmp_path / "run", steps=128, settings=settings)
    assert RunStore(tmp_path / "run").checkpoints()[-1].step == 64
    assert seedpod.load_policy(tmp_path / "run").snapshot.actors["policy"].weights["head.b"].tolist() == [2, 2]


def test_validate_does_not_import_the_class(file, tmp_path):
    file.write_text("raise RuntimeError")
    train = {"task": "cartpole", "algorithm": "mine:Mine", "algorithmArgs": {"rate": 1}}
    seedpod.validate({"kind": "Study", "metadata": {"name": "mine"}, "spec": {"train": train}})
    with pytest.raises(seedpod.InputError, match="importing it raised RuntimeError"):
        seedpod.train("cartpole", tmp_path / "run", settings={"algorithm": "mine:Mine", "workers": 0})
