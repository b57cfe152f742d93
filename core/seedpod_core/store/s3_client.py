"""Requests to an S3 server through boto3: its configuration, the retries, and errors that name their fix."""

import os
import random
import re
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import boto3
import urllib3
from botocore import exceptions as aws
from botocore.config import Config
from botocore.parsers import ResponseParserError

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store.base import UnavailableError
from seedpod_core.store.bucket import (
    FIRST_PAUSE_SECONDS,
    LONGEST_PAUSE_SECONDS,
    REQUEST_SECONDS,
    RETRY_SECONDS,
    SLOWEST_BYTES_PER_SECOND,
)

Result = TypeVar("Result")
Environment = tuple[tuple[str, str], ...]

CLIENT_ERRORS = (aws.BotoCoreError, aws.ClientError, ResponseParserError)

# 409 is a conditional write that met another in progress.
_TRANSIENT_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_TRANSIENT_CODES = ("RequestTimeout", "SlowDown", "Throttling", "BadDigest", "IncompleteBody", "IDPCommunicationError")
_BAD_KEY_CODES = ("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "InvalidTokenId", "SignatureDoesNotMatch")
_CREDENTIAL_ERRORS = (
    aws.NoCredentialsError,
    aws.PartialCredentialsError,
    aws.CredentialRetrievalError,
    aws.TokenRetrievalError,
    aws.SSOError,
)
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_UPLOAD_SECONDS_STEP = 8  # a time-out belongs to a client, so uploads of a similar size share one
_CREDENTIALS_ADVICE = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. "
    "Pods get them from pods.envSecrets, or a role from pods.serviceAccountName."
)

_session_lock = threading.Lock()  # a client may be shared by threads, but a session may not


def aws_environment() -> Environment:
    """The variables that configure a client, in a form that can key a cache."""
    return tuple(sorted((name, value) for name, value in os.environ.items() if name.startswith("AWS_")))


@cache
def _session(environment: Environment) -> Any:
    # AWS's command line and its other libraries read AWS_REGION. boto3 itself reads only AWS_DEFAULT_REGION.
    return boto3.Session(region_name=dict(environment).get("AWS_REGION") or None)


@cache
def _client(environment: Environment, timeout: float) -> Any:
    config = Config(
        connect_timeout=REQUEST_SECONDS,
        read_timeout=timeout,
        # boto3 counts tries where a deadline is needed, and does not retry a download that breaks off.
        retries={"total_max_attempts": 1},
        # Many servers other than Amazon's refuse the newer checksums. Uploads carry an MD5, which all of them check.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    try:
        with _session_lock:
            return _session(environment).client("s3", config=config)
    except ValueError as error:
        raise InputError(f"{_without_secrets(error)}. Write AWS_ENDPOINT_URL as https://HOST:PORT.") from None


def request(call: Callable[[Any], Result], upload_bytes: int = 0) -> Result:
    """The result of `call(client)`, which is tried again after transient errors until `RETRY_SECONDS` have passed."""
    upload_seconds = upload_bytes / SLOWEST_BYTES_PER_SECOND
    timeout = REQUEST_SECONDS + round(upload_seconds / _UPLOAD_SECONDS_STEP) * _UPLOAD_SECONDS_STEP
    deadline = time.monotonic() + RETRY_SECONDS
    pause = FIRST_PAUSE_SECONDS
    credentials_are_fresh = False
    while True:
        try:
            return _try_once(call, timeout)
        except CLIENT_ERRORS as error:
            if _is_transient(error) and time.monotonic() < deadline:
                time.sleep(random.uniform(0, pause))
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
            elif _is_about_credentials(error) and not credentials_are_fresh:
                # A session reads a file of keys only once, and the file may have been renewed since.
                _session.cache_clear()
                _client.cache_clear()
                credentials_are_fresh = True
            else:
                raise


def _try_once(call: Callable[[Any], Result], timeout: float) -> Result:
    """Raises only `CLIENT_ERRORS` and our own, though boto3 lets a few others through."""
    try:
        return call(_client(aws_environment(), timeout))
    except CLIENT_ERRORS:
        raise
    except urllib3.exceptions.HTTPError as error:
        raise aws.ResponseStreamingError(error=error) from None
    except (OSError, RuntimeError) as error:
        # A lost token file, or keys past their stated expiry. A FileNotFoundError would pass for an absent object.
        raise aws.CredentialRetrievalError(provider="the environment", error_msg=str(error)) from None


def status_of(error: Exception) -> int | None:
    """The HTTP status, if the server answered."""
    return error.response["ResponseMetadata"]["HTTPStatusCode"] if isinstance(error, aws.ClientError) else None


def code_of(error: Exception) -> str | None:
    """S3's name for the error, such as `NoSuchKey`, if the server gave one."""
    return error.response.get("Error", {}).get("Code") if isinstance(error, aws.ClientError) else None


def _is_transient(error: Exception) -> bool:
    if isinstance(error, aws.ClientError):
        return status_of(error) in _TRANSIENT_STATUSES or code_of(error) in _TRANSIENT_CODES
    if isinstance(error, aws.CredentialRetrievalError):
        # boto3 keeps only the text of what went wrong with the service that gives a pod its role's keys.
        return bool(re.search(r"error when attempting to retrieve|non 200 response (429|5)", str(error)))
    is_connection_error = isinstance(error, aws.ConnectionError | aws.HTTPClientError | aws.IncompleteReadError)
    return is_connection_error and not _is_tls_setup_error(error)


def _is_tls_setup_error(error: Exception) -> bool:
    """Whether TLS cannot work as configured. A connection that is cut in mid-handshake is an SSLError too."""
    return isinstance(error, aws.SSLError) and not re.search(r"EOF|closed|reset", str(error.kwargs["error"]))


def _is_about_credentials(error: Exception) -> bool:
    if isinstance(error, aws.ClientError):
        is_from_token_service = error.operation_name.startswith("AssumeRole")
        return is_from_token_service or status_of(error) == 401 or code_of(error) in _BAD_KEY_CODES
    return isinstance(error, _CREDENTIAL_ERRORS)


def explained(error: Exception, what: str, bucket: str) -> SeedpodError:
    """Our error for one of the client's. `what` says what could not be done."""
    cause = _without_secrets(error)[-300:]
    if _is_transient(error):
        return UnavailableError(f"{what}: the storage is not answering ({cause}).")
    if _is_about_credentials(error):
        return InputError(f"{what}: there are no valid AWS credentials ({cause}). {_CREDENTIALS_ADVICE}")
    if isinstance(error, aws.SSLError):
        return InputError(
            f"{what}: TLS failed ({cause}). If the server has a private CA, set AWS_CA_BUNDLE to the CA's PEM file."
        )
    if code_of(error) == "NoSuchBucket":
        return InputError(f"{what}: there is no bucket {bucket}. Check its name and AWS_ENDPOINT_URL, or create it.")
    if status_of(error) == 403:
        return InputError(
            f"{what}: access is denied (403). The account needs s3:ListBucket on the bucket {bucket}, and "
            f"s3:GetObject, s3:PutObject and s3:DeleteObject on its objects. The server said: {cause}"
        )
    if isinstance(error, ResponseParserError) or code_of(error) == "404":
        return InputError(f"{what}: the answer is not that of an S3 server ({cause}). Check AWS_ENDPOINT_URL.")
    if status_of(error) is None:
        return InputError(f"{what}: the AWS configuration is wrong ({cause}).")
    return SeedpodError(f"{what}: the server answered {status_of(error)} ({cause}).")


def _without_secrets(error: Exception) -> str:
    """The error's text, which ends up in logs and in a Study's status. Some servers quote the key that they refuse."""
    text = re.sub(r"(?<=://)[^/\s]+@", "", str(error))
    for name in _SECRET_VARIABLES:
        if value := os.environ.get(name, "").strip():
            text = text.replace(value, f"${name}")
    return text
