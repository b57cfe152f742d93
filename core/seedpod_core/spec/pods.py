"""How a study's runs are placed on a cluster, and how often they are tried."""

from typing import Literal

from pydantic import Field

from seedpod_core.spec.base import Model, Whole


class RetrySpec(Model):
    """How often a run is tried again."""

    failures: Whole = Field(3, ge=0, le=100)
    """Retries after the program's own failures. Evictions and other disruptions do not count."""


class PodsSpec(Model):
    """The pods of each run."""

    count: Whole = Field(1, ge=1, le=256)
    """Pods that share one run."""
    sharing: Literal["experience", "gradients"] = "gradients"
    """With several pods: gather their experience on the chief, or average their gradients."""
