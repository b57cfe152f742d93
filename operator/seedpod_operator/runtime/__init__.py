"""The running process: watches, the work queue, threads, health checks and metrics."""
