"""The interface that each URL scheme implements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from seedpod_core.errors import InputError
from seedpod_core.store.base import Store, is_safe_name

_BUCKET_NAME = re.compile(r"[a-z0-9][-a-z0-9_.]{1,220}[a-z0-9]")


class CredentialSettings(Protocol):
    """The fields of a study's `pods` block that schemes read. `PodsSpec` has them, but is in a higher layer."""

    @property
    def credentials_secret(self) -> str | None: ...

    @property
    def credentials_key(self) -> str: ...


@dataclass(frozen=True)
class Mount:
    """A volume that a pod needs. `source` is a Kubernetes volume without its name, such as `{"secret": {...}}`."""

    source: dict[str, Any]
    path: str
    read_only: bool = False


@dataclass(frozen=True)
class PodAccess:
    """The volumes and environment variables that let a pod reach its stores."""

    mounts: list[Mount] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


class Scheme:
    """All that is special to one kind of URL, such as `gs://`. Pods can reach such a store, and it outlives them.

    The spec and the operator import every scheme, so a scheme imports its client library only inside `open`.
    """

    name: str
    """What comes before `://`."""
    url_form: str
    """How messages show a URL, such as `gs://BUCKET/PREFIX`."""
    access_advice: str
    """What to try when a pod cannot write to the store."""
    secret_variables: tuple[str, ...] = ()
    """The environment variables that hold its keys, and so must come from a Secret."""
    namespaced: bool = False
    """Whether a URL names something inside a Kubernetes namespace, and so has no meaning without a cluster."""

    @property
    def prefix(self) -> str:
        """How its URLs start."""
        return f"{self.name}://"

    def open(self, url: str) -> Store:
        """The store at `url`, or an InputError if that is malformed. Nothing is contacted yet.

        A namespaced scheme leaves this out: its opener needs a cluster client, and comes from `register_scheme`.
        """
        raise NotImplementedError

    def url_in_pod(self, url: str) -> str:
        """What a pod passes to `open_store` to reach `url`."""
        return url

    def data_mounts(self, urls: Sequence[str]) -> list[Mount]:
        """The volumes that hold the files of `urls`, which are all of this scheme."""
        return []

    def credentials(self, settings: CredentialSettings) -> PodAccess:
        """How a pod gets the credentials that `settings` name for this scheme, if they name any."""
        return PodAccess()


def bucket_and_path(url: str) -> tuple[str, str]:
    """The two parts of `SCHEME://BUCKET/PREFIX`, the second without spare slashes. Raises InputError if malformed."""
    scheme, _, rest = url.partition("://")
    bucket, _, path = rest.partition("/")
    if "@" in rest and ":" in bucket:  # not quoted, since it seems to hold a key
        raise InputError(f"A URL cannot hold credentials. Write {scheme}://bucket/prefix.")
    path = "/".join(part for part in path.split("/") if part)
    if not _BUCKET_NAME.fullmatch(bucket) or (path and not is_safe_name(path)):
        raise InputError(
            f"{url!r} is not a place in a bucket. Write {scheme}://bucket/prefix, the bucket in lower case."
        )
    return bucket, path
