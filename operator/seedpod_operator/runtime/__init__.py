"""The running process: watches, the work queue, threads, leader election, health checks and metrics."""
