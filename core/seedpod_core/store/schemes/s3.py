"""`s3://BUCKET/PREFIX`: Amazon S3, or any server that speaks its protocol."""

from seedpod_core.store.base import Store
from seedpod_core.store.schemes.base import Scheme, bucket_and_path


class S3Scheme(Scheme):
    """The `AWS_*` variables say everything, so a pod needs only `pods.env`, `pods.envSecrets` and `pods.volumes`."""

    name = "s3"
    url_form = "s3://BUCKET/PREFIX"
    access_advice = (
        "Give the pods keys with pods.envSecrets, or a role with pods.serviceAccountName. "
        "Set AWS_ENDPOINT_URL in pods.env for a server other than Amazon's (docs/install.md)."
    )
    secret_variables = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")

    def open(self, url: str) -> Store:
        bucket, path = bucket_and_path(url)

        from seedpod_core.store.s3 import S3Store  # boto3 is slow to import

        return S3Store(bucket, path)
