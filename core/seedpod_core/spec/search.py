"""Which settings a study tries."""

from typing import Any, Literal

from seedpod_core.spec.base import Model


class SearchSpec(Model):
    """The configurations to compare."""

    method: Literal["grid", "random", "tpe"] = "grid"
    """How configurations are chosen."""
    parameters: dict[str, Any] = {}
    """Dotted keys of the `train` block, each with the values to try."""
