"""Fixtures for tests that use the real S3 client against a real MinIO on loopback."""

import os
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress

import pytest

from tests.gcs import BUCKET, free_port
from tests.programs import program

KEYS = {"AWS_ACCESS_KEY_ID": "seedpod-test-user", "AWS_SECRET_ACCESS_KEY": "seedpod-test-secret"}


def forget_aws_account():
    """No test may fall into the user's own account. Without credentials, boto3 sends nothing."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        os.environ[name] = os.devnull
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_configure():
    forget_aws_account()


def aws_client(service, address, **options):
    import boto3

    keys = {name.lower(): value for name, value in KEYS.items()}
    return boto3.Session(region_name="us-east-1", **keys).client(service, endpoint_url=address, **options)


def create_bucket(address, ca=None):
    """Wait for the server to start, and give it the tests' bucket."""
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    client = aws_client("s3", address, verify=ca, config=Config(retries={"total_max_attempts": 1}))
    deadline = time.monotonic() + 120
    while True:
        try:
            with suppress(client.exceptions.BucketAlreadyOwnedByYou):
                client.create_bucket(Bucket=BUCKET)
            return
        except (BotoCoreError, ClientError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def minio(folder, **variables):
    """A MinIO server in `folder` that holds one empty bucket. Yields its address, with TLS if `certs/` is there."""
    host = f"127.0.0.1:{free_port()}"
    certs = folder / "certs"
    address, ca = (f"https://{host}", str(certs / "public.crt")) if certs.exists() else (f"http://{host}", None)
    variables |= {"MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"], "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"]}
    # It would otherwise look for updates on the internet, and refuse a folder on the system's disk.
    variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CI_CD": "on", "HOME": str(folder)}
    command = [program("minio"), "server", "--quiet", "--address", host, "--certs-dir", certs, folder / "data"]
    with subprocess.Popen(command, env=os.environ | variables) as server:
        try:
            create_bucket(address, ca)
            yield address
        finally:
            server.kill()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The server's address, for AWS_ENDPOINT_URL."""
    with minio(tmp_path_factory.mktemp("minio")) as address:
        yield address


@pytest.fixture
def s3_url(s3_server, monkeypatch):
    """An empty s3:// store, which this process and its children can reach."""
    for name, value in (KEYS | {"AWS_ENDPOINT_URL": s3_server}).items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{uuid.uuid4().hex[:12]}"
