"""A replay buffer in a run's checkpoints."""

import shutil
from itertools import pairwise

import numpy as np
import pytest

import seedpod
from seedpod_core.policy.archive import unpack
from seedpod_core.runs import RunStore
from seedpod_trainer.algorithms.sac.learner import SacLearner
from tests.trainer.algorithms.sac.runs import ROLLOUT, contents_of, train_sac
from tests.trainer.runs import train

SETTINGS = {"checkpoints.every": ROLLOUT}
ROWS = 2 * ROLLOUT  # that each update adds: Doorstep's episodes have one step, and so two observations


def chunks_of(run, checkpoint="latest"):
    (chunks,) = contents_of(run, checkpoint).replay.values()
    return chunks


def stored_rewards(run):
    files = RunStore(run).files
    return np.concatenate([unpack(files.read(chunk.name))[1]["reward"] for chunk in chunks_of(run)])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("sac")
    train_sac("Doorstep", out, 3, SETTINGS)
    return out


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def test_a_resumed_run_has_its_experience_and_a_checkpoint_writes_only_what_is_new(run):
    before = chunks_of(run)
    train_sac("Doorstep", run, 5, SETTINGS)
    after = chunks_of(run)
    assert after[:3] == before
    assert [(chunk.start, chunk.end) for chunk in after] == list(pairwise(range(0, 6 * ROWS, ROWS)))
    assert [row["sac/bufferSize"] for row in RunStore(run).metrics()] == list(range(ROWS, 6 * ROWS, ROWS))
    assert contents_of(run).states["policy"].arrays["critics/steps"] == 5 * ROLLOUT / 4


def test_chunks_that_no_checkpoint_needs_are_pruned(tmp_path):
    train_sac("Doorstep", tmp_path, 12, SETTINGS | {"sac.bufferSize": 2 * ROWS, "checkpoints.keep": 2})
    store = RunStore(tmp_path)
    needed = {chunk.name for each in store.checkpoints() for chunk in chunks_of(tmp_path, each.step)}
    assert set(store.files.names("replay/")) == needed
    assert len(needed) <= 4
    assert [chunk.end for chunk in chunks_of(tmp_path)] == [11 * ROWS, 12 * ROWS]


def test_the_rollout_of_a_failed_update_is_left_out_of_the_checkpoint(run, monkeypatch):
    learn = SacLearner.learn

    def fail_in_the_fifth_update(self, state, step, next_step):
        if step == 4 * ROLLOUT:
            raise RuntimeError("out of luck")
        return learn(self, state, step, next_step)

    monkeypatch.setattr(SacLearner, "learn", fail_in_the_fifth_update)
    with pytest.raises(RuntimeError, match="out of luck"):
        train_sac("Doorstep", run, 9, {"checkpoints.every": 100 * ROLLOUT})
    assert (contents_of(run).snapshot.step, chunks_of(run)[-1].end) == (4 * ROLLOUT, 4 * ROWS)


@pytest.mark.parametrize(("keep", "updates", "inherited_rows"), [("everything", 4, 3 * ROWS), ("weights", 1, 0)])
def test_a_child_that_keeps_everything_gets_its_own_copy_of_the_buffer(run, tmp_path, keep, updates, inherited_rows):
    child = tmp_path / "child"
    train_sac("Doorstep", child, updates, {"initFrom": {"run": str(run), "keep": keep}, "sac.learningRate": 1e-9})
    parent_rewards, parent = stored_rewards(run), contents_of(run).states["policy"].arrays
    shutil.rmtree(run)
    rewards, arrays = stored_rewards(child), contents_of(child).states["policy"].arrays
    assert len(rewards) == inherited_rows + ROWS
    assert (rewards[:inherited_rows] == parent_rewards[:inherited_rows]).all()
    assert arrays["critics/steps"] == updates * ROLLOUT / 4
    for network in ("policy", "critics"):
        np.testing.assert_allclose(arrays[f"{network}/weights"], parent[f"{network}/weights"], atol=1e-6)


def test_a_parent_with_another_algorithm_or_critic_is_refused(run, tmp_path):
    with pytest.raises(seedpod.InputError, match="initFrom: the checkpoint was trained with sac, and ppo cannot"):
        train("Doorstep", tmp_path / "child", 1, {"initFrom.run": str(run)})
    with pytest.raises(seedpod.InputError, match="initFrom: the checkpoint's value network is"):
        train_sac("Doorstep", tmp_path / "child", 1, {"initFrom.run": str(run), "network.valueLayers": [8]})


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:99])])
def test_a_damaged_chunk_is_named_and_nothing_is_touched(run, damage):
    name = chunks_of(run)[1].name
    damage(run / name)
    files = sorted(run.rglob("*"))
    with pytest.raises(seedpod.InputError, match=rf"replay buffer .* is damaged: .*{name}.*Restore that file"):
        train_sac("Doorstep", run, 4, SETTINGS)
    assert sorted(run.rglob("*")) == files
    assert seedpod.load_policy(run).step == 3 * ROLLOUT


def test_a_buffer_beyond_memory_is_refused_with_its_size_unless_the_run_cannot_fill_it(tmp_path):
    with pytest.raises(seedpod.InputError, match=r"sac.bufferSize: the replay buffer .* [\d.,]+ [GT]i?B"):
        train_sac("Doorstep", tmp_path, 10**9, {"sac.bufferSize": 10**11})
    assert not RunStore(tmp_path).exists()
    assert train_sac("Doorstep", tmp_path, 1, {"sac.bufferSize": 10**11}).status == "complete"
