"""Asking the API server again and again, through its restarts and gaps in the network."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from seedpod_core.errors import SeedpodError
from seedpod_operator.client import ApiError

POLL_SECONDS = 1.0
_MAX_OUTAGE_SECONDS = 600
_T = TypeVar("_T")
_log = logging.getLogger("seedpod")


def poll(fetch: Callable[[], _T], subject: str, timeout: float | None) -> Iterator[_T]:
    """Yield what `fetch` returns, every second. `subject` names what is awaited, for the error after `timeout`."""
    started_at = time.monotonic()
    outage_started_at = None
    while True:
        try:
            result = fetch()
        except ApiError as error:
            # A server that has just restarted refuses everybody until it has read its roles.
            is_restarting = outage_started_at is not None and error.status == 403
            if not _is_transient(error) and not is_restarting:
                raise
            if outage_started_at is None:
                _log.warning("%s. Still waiting.", str(error).rstrip("."))
                outage_started_at = time.monotonic()
            elif time.monotonic() > outage_started_at + _MAX_OUTAGE_SECONDS:
                raise
        else:
            outage_started_at = None
            yield result
        if timeout is not None and time.monotonic() > started_at + timeout:
            raise SeedpodError(f"{subject} has not ended after {timeout:g} s. It goes on in the cluster.")
        time.sleep(POLL_SECONDS)


def _is_transient(error: ApiError) -> bool:
    """Whether the same request may work in a moment. Status 0 means that no answer came."""
    return error.status in (0, 429) or error.status >= 500
