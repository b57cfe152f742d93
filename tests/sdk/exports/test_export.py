"""Exported policies against `load_policy`, on random weights that make every part of the network matter."""

import json
import runpy
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import seedpod
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.background import Background
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.snapshot import SNAPSHOT_FILE, Snapshot
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.runs import RunStore
from seedpod_core.spec.train import NetworkSpec, TrainSpec
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.networks.architecture import policy_design
from seedpod_trainer.networks.initializers import initial_weights

VECTOR = spaces.Box(-9, 9, (5,))
EVERYTHING = spaces.Dict(
    eye=spaces.Box(0, 255, (12, 14, 3), np.uint8),
    planes=spaces.Box(0, 255, (2, 10, 12), np.uint8),
    board=spaces.Box(1, np.uint8([2, 7]).repeat(80).reshape(2, 8, 10), dtype=np.uint8),
    grey=spaces.Box(0, 255, (10, 10), np.uint8),
    rest=spaces.Tuple([spaces.Discrete(3, start=2), spaces.MultiDiscrete([2, 4]), spaces.MultiBinary(3)]),
    grid=spaces.Box(-9, 9, (2, 2)),
    secret=VECTOR,
)
LOPSIDED = spaces.Box(np.array([0.1, -np.inf, -np.inf, 3]), np.array([0.3, 1, np.inf, np.inf]), dtype=np.float64)
CASES = {
    "plain": (VECTOR, spaces.Box(-2, 2, (2, 2)), {}, 1),
    "lopsided": (VECTOR, LOPSIDED, {"activation": "relu", "noise": "stateDependent"}, 1),
    "whole": (VECTOR, spaces.Box(0, 9, (2,), np.int32), {"tanh_mean": True}, 1),
    "lstm": (spaces.Discrete(7), spaces.Discrete(5, start=-2), {"memory": "lstm"}, 1),
    "gru": (VECTOR, spaces.MultiBinary(3), {"memory": "gru"}, 2),
    "everything": (EVERYTHING, spaces.MultiDiscrete([3, 4]), {"memory": "lstm"}, 3),
    "images": (EVERYTHING, spaces.Box(-1, 1, (6,)), {"memory": "gru"}, 3),
}


def random_actor(observations, actions, network, frames, seed=0):
    random = np.random.default_rng(seed)
    layout = observation_layout(observations, ["secret"] if observations is EVERYTHING else [], frames)
    design = policy_design(NetworkSpec(**network), layout, action_layout(actions))
    weights = initial_weights(design.network, 1.0, random)
    weights |= {name: random.normal(0, 0.1, w.shape).astype(np.float32) for name, w in weights.items() if w.ndim == 1}
    size = layout.shapes()["vector"]
    normalizers = {"vector": RunningMoments(9, random.normal(size=size), random.uniform(0.01, 4, size))}
    if observations is EVERYTHING:  # the other images have no background
        normalizers["image0"] = Background(
            9, random.integers(256, size=layout.shapes()["image0"], dtype=np.uint8), np.array(3, np.int16)
        )
    return Actor(design, weights, normalizers)


def stored(folder, snapshot, **train):
    spec = TrainSpec.parse({"task": 'never.imported:"""Task', **train})
    store = RunStore(folder / "run")
    store.create(spec)
    attempt = store.begin_attempt(spec, 0, {})
    attempt.save_checkpoint(snapshot.step, {SNAPSHOT_FILE: snapshot.to_bytes()})
    attempt.close(None)
    return folder / "run"


def solo(case):
    return Snapshot(64, {"shared": random_actor(*CASES[case])}, {"agent": "shared"})


def episode(case, seed):
    """Observations, and masks that leave one option of each choice out."""
    observations, layout = CASES[case][0], action_layout(CASES[case][1])
    observations.seed(seed)
    random = np.random.default_rng(seed)
    for observation in [observations.sample() for _ in range(25)]:
        mask = np.concatenate([random.permutation(size) > 0 for size in layout.sizes]) if layout.sizes else None
        yield observation, mask


def expected_actions(snapshot, case, seed):
    policy = Policy(snapshot)
    actions = np.array([policy.act(*step) for step in episode(case, seed)])
    assert len(np.unique(actions, axis=0)) > 2
    return actions


@pytest.mark.parametrize("case", CASES)
def test_the_script_acts_as_the_policy_does(case, tmp_path):
    snapshot = solo(case)
    path = seedpod.export(stored(tmp_path, snapshot), tmp_path / "policy.py")
    policy = runpy.run_path(str(path))["load_policy"]()
    for seed in (0, 1):
        policy.reset()
        actions = [policy.act(*step) for step in episode(case, seed)]
        np.testing.assert_array_equal(actions, expected_actions(snapshot, case, seed))


def onnx_feed(session, steps, state):
    feed = {}
    for declared in session.get_inputs():
        root, *keys = declared.name.split(".")
        values = {"observation": [step[0] for step in steps], "mask": [step[1] for step in steps], "state": state}[root]
        for key in keys:
            values = [value[int(key) if key.isdigit() else key] for value in values]
        dtype = declared.type.removeprefix("tensor(").removesuffix(")").replace("float", "float32")
        feed[declared.name] = (
            np.zeros((len(steps), declared.shape[1]), dtype) if values is None else np.array(values, dtype)
        )
    return feed


@pytest.mark.parametrize("case", CASES)
def test_onnx_acts_as_the_policy_does(case, tmp_path):
    snapshot = solo(case)
    session = onnxruntime.InferenceSession(seedpod.export(stored(tmp_path, snapshot), tmp_path / "policy.onnx"))
    assert not any("secret" in declared.name for declared in session.get_inputs())
    state, actions = None, []
    for steps in zip(episode(case, 0), episode(case, 1), strict=True):
        action, state, *_ = [*session.run(None, onnx_feed(session, steps, state)), None]
        assert all(each in CASES[case][1] for each in action)
        actions.append(action)
    expected = np.stack([expected_actions(snapshot, case, seed) for seed in (0, 1)], axis=1)
    np.testing.assert_allclose(actions, expected, atol=1e-4)
    assert action.dtype == expected.dtype


def test_the_command_writes_a_script_that_needs_numpy_alone_and_warns_of_wrappers(tmp_path):
    run = stored(tmp_path, solo("plain"), environment={"wrappers": [{"name": "mine:Blur"}]})
    command = [sys.executable, "-m", "seedpod", "export", run, "--to", tmp_path / "policy.py", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["bytes"] < 60_000
    assert "warning" in done.stderr and "mine:Blur" in done.stderr

    script = """
import sys
before = set(sys.modules)
import policy
print(policy.load_policy().act([1, 2, 3, 4, 5]).tolist())
assert {name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names == {"numpy", "policy"}
"""
    acted = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert acted.stderr == ""
    assert json.loads(acted.stdout) == Policy(solo("plain")).act([1, 2, 3, 4, 5]).tolist()


def test_one_agents_policy_can_be_picked(tmp_path):
    actors = {name: random_actor(*CASES["plain"], seed) for seed, name in enumerate(["red", "blue"])}
    snapshot = Snapshot(64, actors, {"red_0": "red", "blue_0": "blue"})
    run = stored(tmp_path, snapshot)
    picked = Snapshot.from_bytes(seedpod.export(run, tmp_path / "blue.npz", agent="blue_0").read_bytes())
    np.testing.assert_array_equal(Policy(picked).act(np.ones(5)), Policy(snapshot).act(np.ones(5), agent="blue_0"))
    with pytest.raises(seedpod.InputError, match="Name one of: red_0, blue_0"):
        seedpod.export(run, tmp_path / "both.onnx")
    with pytest.raises(seedpod.InputError, match="no agent 'green'"):
        seedpod.export(run, tmp_path / "green.onnx", agent="green")


def test_bad_destinations_are_refused_and_source_is_not_overwritten(tmp_path):
    run = stored(tmp_path, solo("plain"))
    (tmp_path / "mine.py").write_text("print('my environment')")
    for name, message in [
        ("policy.pt", "ends in .py"),
        ("mine.py", "not an exported"),
        ("mine.py/a.npz", "cannot write"),
    ]:
        with pytest.raises(seedpod.InputError, match=message):
            seedpod.export(run, tmp_path / name)
    assert (tmp_path / "mine.py").read_text() == "print('my environment')"
    assert seedpod.export(run, tmp_path / "again.py") == seedpod.export(run, tmp_path / "again.py")
