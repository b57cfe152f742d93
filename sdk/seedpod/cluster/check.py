"""What `seedpod doctor` reports."""

from typing import Literal

from seedpod_core.spec.base import Model


class Check(Model):
    """One finding. A warning limits what can be done; a failure stops studies from running."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None
