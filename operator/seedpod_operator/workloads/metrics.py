"""The Prometheus metrics of workloads."""

from prometheus_client import Counter

WORKLOADS_CREATED = Counter("seedpod_workloads_created", "Workloads created.", ["role"])
WORKLOADS_ENDED = Counter("seedpod_workloads_ended", "Workloads that ended, by cause.", ["role", "reason"])
