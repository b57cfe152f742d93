"""A store in Google Cloud Storage. `schemes/gs.py` parses its URLs, and imports this module only when needed."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from google.api_core import exceptions as api
from google.api_core.retry import Retry
from google.auth import exceptions as auth
from google.auth.credentials import AnonymousCredentials
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store.base import UnavailableError, is_safe_name
from seedpod_core.store.bucket import (
    FIRST_PAUSE_SECONDS,
    LONGEST_PAUSE_SECONDS,
    REQUEST_SECONDS,
    RETRY_SECONDS,
    SLOWEST_BYTES_PER_SECOND,
    BucketStore,
    content_type,
)


@cache
def _client(emulator: str | None) -> Client:
    """One client, and so one pool of connections, for all the stores of a process."""
    if emulator:
        endpoint = emulator if "://" in emulator else f"http://{emulator}"
        return Client(project=None, credentials=AnonymousCredentials(), client_options={"api_endpoint": endpoint})
    return Client(project=None)


def _request_options(upload_bytes: int = 0, on_retry: Callable[[Exception], None] | None = None) -> dict[str, Any]:
    """The `timeout` and `retry` arguments for one call of the client."""
    timeout = REQUEST_SECONDS + upload_bytes / SLOWEST_BYTES_PER_SECOND
    retry = Retry(
        _is_transient,
        initial=FIRST_PAUSE_SECONDS,
        maximum=LONGEST_PAUSE_SECONDS,
        timeout=RETRY_SECONDS,
        on_error=on_retry,
    )
    return {"timeout": timeout, "retry": retry}


def _is_transient(error: Exception) -> bool:
    """Whether to try again. The client's own policy takes an unreachable token service for a lasting refusal."""
    if isinstance(error, auth.RefreshError) and isinstance(error.__cause__, auth.TransportError):
        service_answered = len(error.__cause__.args) > 1  # the second argument is its response
        return not service_answered
    return _client_would_retry(error)


def _client_would_retry(error: Exception) -> bool:
    # The client's list of transient errors is private, and a copy would go stale. So its public policy is run once,
    # with no time for a second try: it wraps an error that it would retry in a RetryError, and re-raises any other.
    @DEFAULT_RETRY.with_timeout(1e-9)
    def fail() -> None:
        raise error

    try:
        fail()
    except Exception as raised:
        return raised is not error
    return False


class GcsStore(BucketStore):
    """It needs no permission on the bucket itself, only on its objects."""

    scheme = "gs"

    def __init__(self, bucket: str, path: str) -> None:
        super().__init__(bucket, path)
        self._emulator = os.environ.get("STORAGE_EMULATOR_HOST")

    def read(self, name: str) -> bytes:
        with self._translate_errors("read", name), suppress(api.NotFound):
            return self._blob(name).download_as_bytes(**_request_options())
        raise FileNotFoundError(f"{self.url}/{name}")

    def write(self, name: str, data: bytes) -> None:
        with self._translate_errors("write", name):
            self._blob(name).upload_from_string(data, content_type(name), **_request_options(len(data)))

    def create(self, name: str, data: bytes) -> bool:
        with self._translate_errors("write", name):
            # The precondition below is what makes this safe. Looking first serves emulators, which ignore it.
            if self._blob(name).exists(**_request_options()):
                return False
            retried_errors: list[Exception] = []
            options = _request_options(len(data), on_retry=retried_errors.append)
            try:
                self._blob(name).upload_from_string(data, content_type(name), if_generation_match=0, **options)
            except api.PreconditionFailed:
                # When an answer is lost, the retry runs into the object that the first try made.
                return bool(retried_errors) and self.read(name) == data
        return True

    def names(self, prefix: str = "") -> list[str]:
        with self._translate_errors("list", prefix):
            names = [blob.name.removeprefix(self._prefix) for blob in self._list(prefix)]
        return sorted(filter(is_safe_name, names))

    def delete(self, name: str) -> None:
        with self._translate_errors("delete", name), suppress(api.NotFound):
            self._blob(name).delete(**_request_options())

    def folders(self) -> list[str]:
        with self._translate_errors("list", ""):
            prefixes = {prefix for page in self._list("", delimiter="/").pages for prefix in page.prefixes}
        names = [prefix.removeprefix(self._prefix).removesuffix("/") for prefix in prefixes]
        return sorted(filter(is_safe_name, names))

    def _blob(self, name: str) -> Any:
        return _client(self._emulator).bucket(self._bucket).blob(self._key(name))

    def _list(self, prefix: str, delimiter: str | None = None) -> Any:
        return _client(self._emulator).list_blobs(
            self._bucket,
            prefix=self._prefix + prefix,
            delimiter=delimiter,
            fields="items(name),prefixes,nextPageToken",
            **_request_options(),
        )

    @contextmanager
    def _translate_errors(self, verb: str, name: str) -> Iterator[None]:
        """Turn the client's errors into ours, which name the object and the fix."""
        what = f"Cannot {verb} {self.url}/{name}"
        try:
            yield
        except api.NotFound as error:
            raise InputError(f"{what}: there is no bucket {self._bucket}. Check its name, or create it.") from error
        except (api.Forbidden, api.Unauthorized) as error:
            raise InputError(
                f"{what}: access is denied ({error.code}). The account needs the role roles/storage.objectUser "
                f"on the bucket {self._bucket}. The server said: {str(error.message)[-300:]}"
            ) from error
        except (api.RetryError, auth.TransportError, DataCorruption) as error:
            cause = getattr(error, "cause", error)
            raise UnavailableError(f"{what}: the storage is not answering ({str(cause)[-300:]}).") from error
        except auth.GoogleAuthError as error:
            if error.retryable:
                raise UnavailableError(f"{what}: the credentials could not be renewed ({error}).") from error
            raise InputError(
                f"{what}: there are no valid Google credentials ({error}). Run `gcloud auth application-default login` "
                "or set GOOGLE_APPLICATION_CREDENTIALS."
            ) from error
        except (api.GoogleAPIError, OSError) as error:
            raise SeedpodError(f"{what}: {error}") from error
