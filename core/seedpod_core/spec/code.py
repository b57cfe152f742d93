"""The user's code, as a study refers to it."""

from pydantic import Field

from seedpod_core.spec.base import Model


class Code(Model):
    """A folder of the user's, stored under the study's output by its content hash."""

    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    """The SHA-256 of the archive."""
    requirements: list[str] = []
    """Extra pip requirements."""
