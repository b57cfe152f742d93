"""The operator's own settings, which an administrator gives as environment variables."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field

from seedpod_core import __version__
from seedpod_core.errors import InputError
from seedpod_core.spec.backend_names import BackendName
from seedpod_core.spec.base import Model
from seedpod_operator.builders.pods import DEFAULT_USER


class Settings(Model):
    """Each field is read from `SEEDPOD_` and its name in capitals."""

    trainer_image: str = f"seedpod-trainer:{__version__}"
    backend: Literal["auto", BackendName] = "auto"
    namespace: str | None = None
    templates: str | None = None
    run_as_user: int = Field(DEFAULT_USER, ge=0)
    http_address: str = "127.0.0.1"
    http_port: int = Field(8080, ge=0, lt=65536)
    threads: int = Field(4, ge=1, le=16)
    watch_seconds: int = Field(30, ge=1)
    resync_seconds: float = Field(300, gt=0)
    unhealthy_seconds: float = Field(180, gt=0)

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        """An empty variable counts as unset."""
        values = {name: environment.get(f"SEEDPOD_{name.upper()}") for name in cls.model_fields}
        given = {name: value for name, value in values.items() if value}
        try:
            return cls.parse(given)
        except InputError as error:
            raise InputError(f"A SEEDPOD_ variable of the operator is wrong: {error}") from None
