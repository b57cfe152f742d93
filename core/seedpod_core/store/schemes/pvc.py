"""`pvc://CLAIM/PATH`: a folder in a PersistentVolumeClaim."""

from collections.abc import Sequence

from seedpod_core.errors import InputError
from seedpod_core.store.schemes.base import Mount, Scheme

_PREFIX = "pvc://"
_CLAIMS_FOLDER = "/seedpod/claims"


def claim_of(url: str) -> str | None:
    """The name of the claim in a `pvc://` URL, or None for any other location."""
    if not url.startswith(_PREFIX):
        return None
    return url.removeprefix(_PREFIX).partition("/")[0]


def malformed_claim_url(url: str) -> InputError:
    """The error for a `pvc://` URL that names no claim, or leads out of it."""
    return InputError(f"{url!r} is not a place in a claim. Write pvc://CLAIM/PATH, with no '..'.")


class ClaimScheme(Scheme):
    """A pod mounts the claim and uses it as a folder.

    Any other process needs a cluster client, which core does not have. The SDK supplies one with `register_scheme`.
    """

    name = "pvc"
    url_form = "pvc://CLAIM/PATH"
    access_advice = "Set pods.runAsUser to the owner of the volume's files."
    namespaced = True

    def url_in_pod(self, url: str) -> str:
        if not claim_of(url) or ".." in url.split("/"):
            raise malformed_claim_url(url)
        return f"{_CLAIMS_FOLDER}/{url.removeprefix(_PREFIX)}".rstrip("/")

    def data_mounts(self, urls: Sequence[str]) -> list[Mount]:
        claims = sorted(filter(None, {claim_of(url) for url in urls}))
        return [Mount({"persistentVolumeClaim": {"claimName": name}}, f"{_CLAIMS_FOLDER}/{name}") for name in claims]
