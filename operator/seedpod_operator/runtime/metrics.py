"""The Prometheus metrics of the process. Those of workloads are in `workloads/metrics.py`."""

from prometheus_client import Counter, Gauge, Histogram

RECONCILES = Histogram("seedpod_reconcile_seconds", "Time taken by each pass over a resource.", ["kind"])
ERRORS = Counter("seedpod_reconcile_errors", "Passes that failed and will be repeated.", ["kind"])
QUEUE_DEPTH = Gauge("seedpod_queue_depth", "Resources that wait for a pass.")
REQUESTS = Counter("seedpod_api_requests", "Requests to the API server.", ["method"])
WATCH_ERRORS = Counter("seedpod_watch_errors", "Watches that broke and were started again.", ["kind"])
SYNC_AGE = Gauge("seedpod_sync_age_seconds", "Time since the stalest watch heard from the API server.")
STUDIES = Gauge("seedpod_studies", "Studies in each phase.", ["phase"])
RUNS = Gauge("seedpod_runs", "Runs of all studies in each state.", ["state"])
LEADER = Gauge("seedpod_leader", "1 on the replica that works, and 0 on those that stand by.")
