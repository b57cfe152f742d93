"""What a statistics writer is told, and what it must do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class RunInfo:
    """The first argument of a writer's constructor."""

    id: str
    """The same in every attempt at this run, and different for every other run."""
    name: str
    url: str
    study: str | None
    configuration: str | None
    """The same for runs that differ only in their seed."""
    settings: Mapping[str, Any]
    """The whole `train` block, by dotted keys."""
    parameters: Mapping[str, Any]
    """The settings that the study's search chose."""
    attempt: int
    resumed_from: int
    """Any later step that an earlier attempt reported will be reported again."""


class Writer(Protocol):
    """It is called on the training thread, so it should not wait for a network."""

    def scalars(self, step: int, values: Mapping[str, float]) -> None: ...

    def histograms(self, step: int, arrays: Mapping[str, np.ndarray]) -> None: ...

    def close(self) -> None: ...
