"""Stored runs whose metrics went through the real writers, with no training."""

import numpy as np

from seedpod_core.orders import RunLabels
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.reporting.writers import open_writers
from tests.core.runs.builders import files, new_run


def write_attempt(store, steps, resumed_from=0, saved=(), evaluated=()):
    """Write the metrics of one attempt at a run. Each value is the attempt's number."""
    attempt = store.begin_attempt(store.record().train, resumed_from, {})
    writers = open_writers(store, attempt, store.record(), resumed_from)
    for step in steps:
        for writer in writers:
            writer.scalars(step, {"train/return": attempt.number} | ({"eval/score": step} if step in evaluated else {}))
            writer.histograms(step, {"weights": np.array([0.0, 1, 1, np.nan]), "zeros": np.zeros(3)})
        if step in saved:
            attempt.save_checkpoint(step, files(step))
    for writer in writers:
        writer.close()
    attempt.close(None)


def new_study_run(output, name, **train):
    labels = RunLabels(study="study", run=name, configuration="c")
    return new_run(f"{output}/runs/{name}", TrainSpec.parse({"task": "x", **train}), labels=labels)
