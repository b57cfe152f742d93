"""`gs://BUCKET/PREFIX`: Google Cloud Storage."""

from seedpod_core.store.base import Store
from seedpod_core.store.schemes.base import CredentialSettings, Mount, PodAccess, Scheme, bucket_and_path

_KEY_FOLDER = "/seedpod/credentials"
_KEY_FILE = "key.json"


class GcsScheme(Scheme):
    """Pods reach a bucket through Workload Identity, which needs nothing from us, or with a service account's key."""

    name = "gs"
    url_form = "gs://BUCKET/PREFIX"
    access_advice = "Give the pods access with pods.serviceAccountName (Workload Identity) or pods.credentialsSecret."

    def open(self, url: str) -> Store:
        bucket, path = bucket_and_path(url)

        from seedpod_core.store.gcs import GcsStore  # Google's client is slow to import

        return GcsStore(bucket, path)

    def credentials(self, settings: CredentialSettings) -> PodAccess:
        if not settings.credentials_secret:
            return PodAccess()
        items = [{"key": settings.credentials_key, "path": _KEY_FILE}]
        secret = {"secret": {"secretName": settings.credentials_secret, "items": items}}
        return PodAccess(
            mounts=[Mount(secret, _KEY_FOLDER, read_only=True)],
            variables={"GOOGLE_APPLICATION_CREDENTIALS": f"{_KEY_FOLDER}/{_KEY_FILE}"},
        )
