"""SIGKILL a real trainer again and again, and check the run after each time."""

import random
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from seedpod.curves import tensorboard
from seedpod_core.runs import RunStore
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from tests.core.runs.builders import eventually
from tests.sdk.curves.boards import curve
from tests.soak.replay import ReplayHistory
from tests.soak.trainers import ROLLOUT, SAC_ROLLOUT, TINY, TINY_SAC, Trainer

# When a kill strikes, and how often each moment is drawn.
MOMENTS = {"starting": 1, "training": 4, "storing": 5}


@dataclass
class Kill:
    """What one SIGKILL cost. An interval is the steps from one checkpoint to the next."""

    moment: str
    intervals_lost: float
    left_half_a_checkpoint: bool


@dataclass
class Case:
    """A run to kill."""

    settings: dict
    rollout: int
    pause: float
    """Added to each update, so that a checkpoint interval takes about 0.4 s."""

    def trainer(self, location, scratch, **options):
        return Trainer(location, scratch, self.settings, pause=self.pause, **options)


PPO = Case(TINY, ROLLOUT, 0.04)
SAC = Case(TINY_SAC, SAC_ROLLOUT, 0.15)


def saved_step(location):
    """The step of the latest checkpoint, after checking that every checkpoint is whole."""
    store = RunStore(location)
    steps = [checkpoint.step for checkpoint in store.checkpoints()]
    for step in steps:
        assert CheckpointContents.from_files(store.load(step)[1]).snapshot.step == step
    return max(steps, default=0)


def checked_steps(location, at_least, rollout=ROLLOUT):
    """The steps that have metrics, after checking that they reach `at_least` with no gap or repeat."""
    steps = [row["step"] for row in RunStore(location).metrics()]
    assert steps == list(range(rollout, len(steps) * rollout + 1, rollout)), "the metrics repeat or skip a step"
    assert len(steps) * rollout >= at_least, "a checkpoint got ahead of the metrics"
    return steps


def unfinished_checkpoints(location):
    """The checkpoint folders that have no manifest, empty ones included."""
    names = RunStore(location).files.names("checkpoints/")
    folders = {name.split("/")[1] for name in names} | {path.name for path in Path(location).glob("checkpoints/*")}
    return {folder for folder in folders if f"checkpoints/{folder}/manifest.json" not in names}


def kill_once(location, scratch, moment, rng, case=PPO):
    """Resume the run, kill its trainer at `moment`, and check what is stored."""
    before = saved_step(location)
    unfinished_before = unfinished_checkpoints(location)
    kill_at_operation = rng.randint(1, 60) if moment == "storing" else None
    with case.trainer(location, scratch, kill_at_operation=kill_at_operation) as trainer:
        if moment != "starting":
            trainer.wait_for_updates(1)
        if moment != "storing":
            time.sleep(rng.uniform(0, 1.2))
        seen = max((checkpoint.step for checkpoint in RunStore(location).checkpoints()), default=0)
        assert trainer.end(None if kill_at_operation else signal.SIGKILL) == -signal.SIGKILL, trainer.log
        trainer.assert_nothing_is_left()
    reached = trainer.steps() or [before]
    assert reached[0] == before, "it did not resume from the latest checkpoint"
    assert "damaged" not in trainer.log
    after = saved_step(location)
    assert after >= max(before, seen), "a checkpoint that had been stored is gone"
    checked_steps(location, after, case.rollout)
    intervals_lost = (reached[-1] - after) / case.settings["checkpoints.every"]
    newly_unfinished = unfinished_checkpoints(location) - unfinished_before
    return Kill(moment, intervals_lost, left_half_a_checkpoint=bool(newly_unfinished))


def finish(location, scratch, case=PPO):
    """Resume the run, stop it with SIGTERM, and compare what TensorBoard shows with its metrics."""
    before = saved_step(location)
    with case.trainer(location, scratch) as trainer:
        trainer.wait_for_updates(3)
        assert trainer.end(signal.SIGTERM) == 143, trainer.log
        assert trainer.children
        trainer.assert_nothing_is_left()
    assert (trainer.steps()[0], trainer.steps()[-1]) == (before, saved_step(location))
    assert checked_steps(location, 0, case.rollout)[-1] == trainer.steps()[-1]
    assert not unfinished_checkpoints(location)
    # No two attempts take the same time, so a point of a step that was redone would show.
    expected = [(row["step"], round(row["seconds"], 2)) for row in RunStore(location).metrics()]
    with tensorboard(location, port=0) as board:
        name = location.rpartition("/")[2]
        eventually(lambda: (points := curve(board.url, name, "seconds")) and points[-1][0] == expected[-1][0])
        shown = curve(board.url, name, "seconds")
    assert [step for step, _ in shown] == [step for step, _ in expected]
    assert all(abs(a[1] - b[1]) < 0.01 for a, b in zip(shown, expected, strict=True))


def kill_repeatedly(location, scratch, count, seed, case=PPO):
    rng = random.Random(seed)
    replay = ReplayHistory(location)
    kills = []
    for moment in rng.choices(list(MOMENTS), list(MOMENTS.values()), k=count):
        kills.append(kill_once(location, scratch, moment, rng, case))
        replay.check()
    finish(location, scratch, case)
    replay.check()
    replay.check_pruned()
    assert bool(replay.rows) == (case is SAC)
    return kills
