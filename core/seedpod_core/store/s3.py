"""A store in an S3 bucket. `schemes/s3.py` parses its URLs, and imports this module only when needed."""

import base64
import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.store import s3_client
from seedpod_core.store.base import is_safe_name
from seedpod_core.store.bucket import BucketStore, content_type
from seedpod_core.store.s3_client import CLIENT_ERRORS, Environment, code_of, request, status_of
from seedpod_core.writing import DRAFT_PREFIX

_NOT_FOUND = 404
_PRECONDITION_FAILED = 412
_NOT_IMPLEMENTED = 501
_WRITER = "writer"  # a key of an object's metadata

# The buckets in which this process has seen a conditional write refused, with the variables that led to them.
_checked_buckets: set[tuple[Environment, str]] = set()


class S3Store(BucketStore):
    """The `AWS_*` variables and AWS's configuration files say where the server is, and who the caller is."""

    scheme = "s3"

    def read(self, name: str) -> bytes:
        key = self._key(name)
        with self._translate_errors("read", name):
            return request(lambda client: client.get_object(Bucket=self._bucket, Key=key)["Body"].read())

    def write(self, name: str, data: bytes) -> None:
        with self._translate_errors("write", name):
            self._put(name, data)

    def create(self, name: str, data: bytes) -> bool:
        self._require_conditional_writes()
        writer = secrets.token_hex(8)
        with self._translate_errors("write", name):
            try:
                self._put(name, data, IfNoneMatch="*", Metadata={_WRITER: writer})
            except CLIENT_ERRORS as error:
                if status_of(error) != _PRECONDITION_FAILED:
                    raise
                # When an answer is lost, the retry runs into the object that the first try made.
                return self._writer_of(name) == writer
        return True

    def names(self, prefix: str = "") -> list[str]:
        names = [item["Key"].removeprefix(self._prefix) for item in self._list("Contents", prefix)]
        return sorted(name for name in names if is_safe_name(name) and DRAFT_PREFIX not in name)

    def delete(self, name: str) -> None:
        key = self._key(name)
        with suppress(FileNotFoundError), self._translate_errors("delete", name):
            request(lambda client: client.delete_object(Bucket=self._bucket, Key=key))

    def folders(self) -> list[str]:
        prefixes = {item["Prefix"] for item in self._list("CommonPrefixes", "", Delimiter="/")}
        names = [prefix.removeprefix(self._prefix).removesuffix("/") for prefix in prefixes]
        return sorted(filter(is_safe_name, names))

    def _put(self, name: str, data: bytes, **options: Any) -> None:
        digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        options |= {"Key": self._key(name), "Body": data, "ContentMD5": digest, "ContentType": content_type(name)}
        request(lambda client: client.put_object(Bucket=self._bucket, **options), len(data))

    def _writer_of(self, name: str) -> str | None:
        """The mark that `create` left on an object, if it is still there."""
        try:
            metadata = request(lambda client: client.head_object(Bucket=self._bucket, Key=self._key(name)))["Metadata"]
        except CLIENT_ERRORS as error:
            if status_of(error) != _NOT_FOUND:
                raise
            return None
        return {field.lower(): value for field, value in metadata.items()}.get(_WRITER)

    def _list(self, field: str, prefix: str, **options: str) -> Iterator[dict[str, Any]]:
        """The items of `field` on every page. Each page is a request of its own, so a fault repeats only that one."""
        options |= {"Bucket": self._bucket, "Prefix": self._prefix + prefix}
        while True:
            with self._translate_errors("list", prefix):
                page = request(lambda client: client.list_objects_v2(**options))
            yield from page.get(field, [])
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _require_conditional_writes(self) -> None:
        """Some servers accept `If-None-Match` and ignore it. There two trainers could both claim one attempt."""
        bucket = (s3_client.aws_environment(), self._bucket)
        if bucket in _checked_buckets:
            return
        # The name is this process's own, and listings hide it.
        probe = f"{DRAFT_PREFIX}{secrets.token_hex(8)}"
        with self._translate_errors("write", ""):
            self._put(probe, b"probe")
            try:
                self._put(probe, b"probe", IfNoneMatch="*")
                is_honoured = False
            except CLIENT_ERRORS as error:
                if status_of(error) not in (_PRECONDITION_FAILED, _NOT_IMPLEMENTED):
                    raise
                is_honoured = status_of(error) == _PRECONDITION_FAILED
        self.delete(probe)
        if not is_honoured:
            raise InputError(
                f"Cannot use {self.url}: its server does not honour conditional writes (If-None-Match), so two "
                "trainers could overwrite each other's work. Upgrade the server, or use another store."
            )
        _checked_buckets.add(bucket)

    @contextmanager
    def _translate_errors(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except CLIENT_ERRORS as error:
            if code_of(error) == "NoSuchKey":
                raise FileNotFoundError(f"{self.url}/{name}") from None
            # A traceback would show the cause, whose text may quote a key.
            raise s3_client.explained(error, f"Cannot {verb} {self.url}/{name}", self._bucket) from None
