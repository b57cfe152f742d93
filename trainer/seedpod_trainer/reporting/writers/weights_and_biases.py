"""The `wandb` writer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import wandb

from seedpod_trainer.reporting.writers.base import RunInfo


class WandbWriter:
    """One W&B run for all attempts at a run, grouped with the other seeds of its configuration.

    `args` are those of `wandb.init`.
    """

    def __init__(self, run: RunInfo, **args: Any) -> None:
        defaults: dict[str, Any] = {
            "id": run.id,
            "resume": "allow",
            "name": run.name,
            "project": "seedpod",
            "group": f"{run.study}/{run.configuration}" if run.study else None,
            "config": dict(run.settings),
            "allow_val_change": True,
            # Standard output belongs to --json and to the progress lines.
            "settings": {"console": "off", "quiet": True},
        }
        self._run = wandb.init(**defaults | args)
        # W&B drops a row whose own step does not rise, and a resume goes back. So the step is an axis instead.
        self._run.define_metric("*", step_metric="step")

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        self._run.log({"step": step, **values})

    def histograms(self, step: int, arrays: Mapping[str, np.ndarray]) -> None:
        finite = {name: array[np.isfinite(array)] for name, array in arrays.items()}
        self._run.log({"step": step, **{name: wandb.Histogram(values) for name, values in finite.items()}})

    def close(self) -> None:
        self._run.finish()
