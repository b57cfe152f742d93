"""Runs whose checkpoints and metrics say which step and attempt wrote them."""

import time

from seedpod_core.runs import RunStore
from seedpod_core.runs.uploader import Upload
from seedpod_core.spec.train import TrainSpec

TRAIN = TrainSpec(task="CartPole-v1")


def new_run(location, train=TRAIN, **record):
    store = RunStore(location)
    store.create(train, **record)
    return store


def files(step, attempt=1, size=0):
    """The files of a checkpoint, padded by `size` bytes."""
    return {"policy.npz": f"policy {step} {attempt}".encode(), "learner.npz": f"learner {step}".encode() + bytes(size)}


def eventually(condition, seconds=120):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def wait_for_uploads(attempt):
    """Wait until the attempt's thread has done all that it was given, or has failed."""
    done = []
    attempt._uploader.put(Upload(attempt._flush))
    attempt._uploader.put(Upload(lambda: done.append(True)))
    eventually(lambda: done or not attempt._uploader._thread.is_alive())


def save_steps(attempt, steps, scores=None, pinned=()):
    """Report and save each of `steps`, as a trainer does that is slower than its storage."""
    for step in steps:
        attempt.add_metrics({"step": step, "attempt": attempt.number})
        attempt.save_checkpoint(step, files(step, attempt.number), (scores or {}).get(step), step in pinned)
        wait_for_uploads(attempt)


def train(store, steps, resumed_from=0, **options):
    """One whole attempt that saves each of `steps`."""
    attempt = store.begin_attempt(store.record().train, resumed_from, {})
    save_steps(attempt, steps, **options)
    attempt.close(None)
    return store


def saved_steps(store):
    return [checkpoint.step for checkpoint in RunStore(store.files).checkpoints()]


def attempts_by_step(store):
    """The attempt that each row of metrics came from, by step."""
    return {row["step"]: row["attempt"] for row in RunStore(store.files).metrics()}


def truncate(path):
    """Damage a stored file."""
    path.write_bytes(path.read_bytes()[:5])
