"""What an algorithm is made with."""

from dataclasses import dataclass

import numpy as np

from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.environments.batch import Team


@dataclass(frozen=True)
class AlgorithmSetup:
    """One policy's part in a run."""

    spec: TrainSpec
    team: Team
    """The agents that share the policy, and their spaces."""
    rng: np.random.Generator
    """For the first weights. It follows from the run's seed."""
