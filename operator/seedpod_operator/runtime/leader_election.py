"""Leader election on a Lease, by client-go's rules: of several replicas, one works and the others stand by.

No two clocks are compared. A standby takes the Lease once it has seen it unchanged for `LEASE_SECONDS`. The leader
stops writing `LEADING_SECONDS` after it last began a renewal that succeeded, which is sooner.
"""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.kinds import LEASE
from seedpod_operator.kube.objects import Object

log = logging.getLogger("seedpod")

LEASE_NAME = "seedpod-operator"
LEASE_SECONDS = 15
LEADING_SECONDS = 10
_RETRY_SECONDS = 2
_REQUEST_SECONDS = 4  # so that one stalled request does not cost the lead


class NotLeaderError(Exception):
    """This replica may not write, because another may have taken over."""


class LeaderElection:
    """`term` grows whenever this replica takes over, which means that what it remembers may be out of date."""

    def __init__(self, api: Api, namespace: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.term = 0
        self._api = Api(api.client, namespace, _REQUEST_SECONDS)
        self._clock = clock
        self._leading_until = -float("inf")
        self._seen_version: str | None = None
        self._seen_at = 0.0
        self._is_forbidden = False
        self._has_resigned = False
        self._one_at_a_time = threading.Lock()
        self._renewed = threading.Condition()

    def is_leader(self) -> bool:
        return self._clock() < self._leading_until

    def require_leadership(self) -> None:
        if not self.is_leader():
            raise NotLeaderError("This replica is not the leader.")

    def wait_for_leadership(self) -> None:
        with self._renewed:
            self._renewed.wait_for(self.is_leader)

    def run(self) -> None:
        """Take or renew the Lease, for ever."""
        while True:
            try:
                self.campaign()
            except Exception as error:  # without this thread, the replica would look healthy and never work
                log.warning("The Lease %s could not be read or renewed: %s", LEASE_NAME, error)
            time.sleep(_RETRY_SECONDS)

    def campaign(self) -> None:
        """One try at taking or renewing the Lease."""
        with self._one_at_a_time:
            if self._has_resigned:
                return
            began = self._clock()
            try:
                is_ours = self._take_or_renew()
            except ApiError as error:
                if error.status == 409:  # another replica wrote first
                    return
                if error.status != 403 or self._seen_version:
                    raise
                is_ours = self._lead_without_lease()
            with self._renewed:
                self._leading_until = began + LEADING_SECONDS if is_ours else -float("inf")
                self._renewed.notify_all()

    def resign(self) -> None:
        """Give the Lease up for good, so that a standby need not wait for it to expire."""
        with self._one_at_a_time, suppress(ApiError):
            self._has_resigned = True
            self._leading_until = -float("inf")
            lease = self._api.get(LEASE, self._api.namespace, LEASE_NAME)
            if lease and _holder(lease) == self.identity:
                self._api.replace(lease | {"spec": lease["spec"] | {"holderIdentity": ""}})

    def _take_or_renew(self) -> bool:
        lease = self._api.get(LEASE, self._api.namespace, LEASE_NAME)
        is_renewal = lease is not None and _holder(lease) == self.identity
        if not self._is_free(lease) and not is_renewal:
            return False
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self.identity, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
        if not is_renewal:
            spec["acquireTime"] = now
            self.term += 1  # before the write, whose answer may be lost
        if lease is None:
            metadata = {"name": LEASE_NAME, "namespace": self._api.namespace}
            self._api.create({"apiVersion": LEASE.api_version, "kind": LEASE.name, "metadata": metadata, "spec": spec})
        else:
            self._api.replace(lease | {"spec": lease.get("spec", {}) | spec})
        if not is_renewal:
            log.info("%s is the leader", self.identity)
        return True

    def _is_free(self, lease: Object | None) -> bool:
        """A Lease that was seen and is gone must expire too: its holder may not have noticed the deletion yet."""
        if lease is not None:
            version = lease["metadata"]["resourceVersion"]
            if version != self._seen_version:
                self._seen_version, self._seen_at = version, self._clock()
            if not _holder(lease):
                return True
        elif self._seen_version is None or self.is_leader():
            return True
        return self._clock() >= self._seen_at + LEASE_SECONDS

    def _lead_without_lease(self) -> bool:
        """An install whose image is newer than its roles goes on working, as the single replica that it is."""
        if not self._is_forbidden:
            log.warning("The operator may not use Leases, so no leader is elected. Apply the current roles.")
        self._is_forbidden = True
        return True


def _holder(lease: Object) -> str:
    return lease.get("spec", {}).get("holderIdentity") or ""
