"""The registry of URL schemes. Other code asks the functions here, and does not test for a scheme itself.

To add a scheme, write a `Scheme` in a module of this folder, and list it in `SCHEMES`.
"""

from collections.abc import Iterable

from seedpod_core.store.schemes.base import CredentialSettings, Mount, PodAccess, Scheme
from seedpod_core.store.schemes.gs import GcsScheme
from seedpod_core.store.schemes.pvc import ClaimScheme

__all__ = [
    "SCHEMES",
    "Mount",
    "PodAccess",
    "Scheme",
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
    """For messages: `gs:// or pvc://`."""
    return " or ".join(scheme.prefix for scheme in SCHEMES)


def remote_url_forms() -> str:
    """For messages: `gs://BUCKET/PREFIX or pvc://CLAIM/PATH`."""
    return " or ".join(scheme.url_form for scheme in SCHEMES)


def remote_url_rule() -> str:
    """`is_remote` as a CEL expression, with which a CRD validates a text field."""
    return " || ".join(f"self.startsWith('{scheme.prefix}')" for scheme in SCHEMES)


def url_in_pod(location: str) -> str:
    """Where a pod that was given `pod_access` finds `location`. Raises InputError if no pod could."""
    scheme = scheme_of(location)
    return scheme.url_in_pod(location) if scheme else location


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
