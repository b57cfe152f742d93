"""The registry of URL schemes. Other code asks the functions here, and does not test for a scheme itself.

To add a scheme, write a `Scheme` in a module of this folder, and list it in `SCHEMES`.
"""

from collections.abc import Iterable

from seedpod_core.store.schemes.base import CredentialSettings, Mount, PodAccess, Scheme
from seedpod_core.store.schemes.gs import GcsScheme
from seedpod_core.store.schemes.pvc import ClaimScheme
from seedpod_core.store.schemes.s3 import S3Scheme

__all__ = [
    "SCHEMES",
    "Mount",
    "PodAccess",
    "Scheme",
    "check_no_keys_in_env",
    "is_namespaced",
    "is_remote",
    "pod_access",
    "remote_prefixes",
    "remote_url_forms",
    "remote_url_rule",
    "scheme_of",
    "url_in_pod",
]

# Messages list them in this order.
SCHEMES: list[Scheme] = [
    GcsScheme(),
    S3Scheme(),
    ClaimScheme(),
]


def scheme_of(location: str | None) -> Scheme | None:
    """The scheme of a URL, or None for a folder's path or a scheme that is not registered."""
    for scheme in SCHEMES:
        if location and location.startswith(scheme.prefix):
            return scheme
    return None


def is_remote(location: str | None) -> bool:
    """Whether pods can reach the store at `location`, and it outlives them."""
    return scheme_of(location) is not None


def is_namespaced(location: str | None) -> bool:
    """Whether `location` names a different store in each Kubernetes namespace."""
    scheme = scheme_of(location)
    return scheme is not None and scheme.namespaced


def remote_prefixes() -> str:
    """For messages: `gs://, s3:// or pvc://`."""
    return _alternatives([scheme.prefix for scheme in SCHEMES])


def remote_url_forms() -> str:
    """For messages: `gs://BUCKET/PREFIX, s3://BUCKET/PREFIX or pvc://CLAIM/PATH`."""
    return _alternatives([scheme.url_form for scheme in SCHEMES])


def _alternatives(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


def remote_url_rule() -> str:
    """`is_remote` as a CEL expression, with which a CRD validates a text field."""
    return " || ".join(f"self.startsWith('{scheme.prefix}')" for scheme in SCHEMES)


def url_in_pod(location: str) -> str:
    """Where a pod that was given `pod_access` finds `location`. Raises InputError if no pod could."""
    scheme = scheme_of(location)
    return scheme.url_in_pod(location) if scheme else location


def check_no_keys_in_env(locations: Iterable[str | None], env: Iterable[str]) -> None:
    """Raise ValueError if `env`, the names in `pods.env`, would put a key to one of `locations` into manifests."""
    for scheme in filter(None, map(scheme_of, locations)):
        for name in env:
            if name in scheme.secret_variables:
                raise ValueError(
                    f"pods.env.{name} would show a key to everyone who may list pods. "
                    "Put it in a Secret, and name that in pods.envSecrets"
                )


def pod_access(locations: Iterable[str], settings: CredentialSettings) -> PodAccess:
    """What a pod needs to reach `locations`, given the study's `pods` block as `settings`.

    The pod gets all the credentials that `settings` name, whatever its locations: the user's code may need them too.
    """
    locations = list(locations)
    mounts: list[Mount] = []
    variables: dict[str, str] = {}
    for scheme in SCHEMES:
        mounts += scheme.data_mounts([location for location in locations if scheme_of(location) is scheme])
    for scheme in SCHEMES:
        credentials = scheme.credentials(settings)
        mounts += credentials.mounts
        variables |= credentials.variables
    return PodAccess(mounts, variables)
