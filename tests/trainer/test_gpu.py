"""`device: gpu` on a real GPU. Without one, all of these are skipped."""

from pathlib import Path

import numpy as np
import pytest

import seedpod
from seedpod_core.runs import RunStore
from seedpod_trainer.networks.runtime import tf
from tests.trainer.algorithms.sac.runs import SMALL_SAC, contents_of
from tests.trainer.networks.custom import encoders
from tests.trainer.runs import ROLLOUT, SMALL, command

pytestmark = pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="needs a GPU")

ROOT = Path(__file__).parents[2]
PIXELS = {"environment.args.pixels": True, "environment.args.masks": "key"}
MEMORY = {"environment.args.delay": 2, "network.memory": "lstm", "network.memorySize": 16, "ppo.sequenceLength": 4}
CUSTOM = {"network.custom.name": f"{encoders.__name__}:small", "environment.valueOnly": ["secret"]}
DQN = {
    "algorithm": "examples.dqn:DQN",
    "algorithmArgs.warmup_steps": 0,
    "algorithmArgs.gradient_steps": 4,
    "workers": 0,
    "environment.count": 4,
}
KINDS = {
    "ppo": ("tests.toys:Aim", SMALL),
    "ppo-pixels": ("tests.toys:Signal", SMALL | PIXELS),
    "ppo-memory": ("tests.toys:Signal", SMALL | MEMORY),
    "ppo-custom": (f"{encoders.__name__}:Lookup", SMALL | CUSTOM),
    "sac": ("tests.toys:Aim", SMALL_SAC),
    "sac-pixels": ("tests.toys:Signal", SMALL_SAC | PIXELS),
    "dqn": ("tests.toys:Signal", DQN),
}


def train_on(device, kind, run, updates):
    task, settings = KINDS[kind]
    return seedpod.train(task, run, steps=updates * ROLLOUT, settings=settings | {"device": device})


def weights_of(run):
    return np.concatenate([array.ravel() for array in contents_of(run).snapshot.actors["policy"].weights.values()])


def gpu_bytes_taken_by(action):
    tf.config.experimental.reset_memory_stats("GPU:0")
    before = tf.config.experimental.get_memory_info("GPU:0")["current"]
    action()
    return max(0, tf.config.experimental.get_memory_info("GPU:0")["peak"] - before)


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_chosen_device_is_used_and_both_make_the_same_update(tmp_path, kind):
    assert gpu_bytes_taken_by(lambda: train_on("gpu", kind, tmp_path / "gpu", 1)) > 0
    assert gpu_bytes_taken_by(lambda: train_on("cpu", kind, tmp_path / "cpu", 1)) == 0
    # Adam makes a whole step of a gradient that is nothing but rounding, so single weights may differ by more.
    assert np.abs(weights_of(tmp_path / "gpu") - weights_of(tmp_path / "cpu")).mean() < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_moves_between_the_devices(tmp_path, kind):
    for done, device in enumerate(("gpu", "cpu", "gpu")):
        result = train_on(device, kind, tmp_path, done + 1)
        assert (result.resumed_from or 0, result.steps) == (done * ROLLOUT, (done + 1) * ROLLOUT)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.startswith("ppo")])
def test_the_learner_computes_the_policy_that_acted(tmp_path, kind):
    train_on("gpu", kind, tmp_path, 10)
    assert max(row["ppo/ratioError"] for row in RunStore(tmp_path).metrics()) < 1e-4


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "dqn"])
def test_the_same_seed_gives_the_same_run_in_another_process(tmp_path, kind):
    task, settings = KINDS[kind]
    options = [f"--set={key}={value}" for key, value in (settings | {"device": "gpu"}).items()]
    for name in ("first", "again"):
        with command("train", task, "--out", tmp_path / name, "--steps", 3 * ROLLOUT, *options, cwd=ROOT) as process:
            _, errors = process.communicate()
        assert process.returncode == 0, errors
    np.testing.assert_array_equal(weights_of(tmp_path / "first"), weights_of(tmp_path / "again"))
