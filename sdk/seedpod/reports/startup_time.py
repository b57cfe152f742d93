"""The time that a run spent on starting up, which says nothing about its settings.

The first run of a process imports TensorFlow and compiles the update, and later runs in that process do neither.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from seedpod_core.runs.metrics_files import StoredMetrics

_ROWS = 4  # the compiling update is among the first three from where learning begins


def startup_seconds(metrics: StoredMetrics, train: Mapping[str, Any]) -> dict[int, float]:
    """The seconds spent on starting and compiling, by the step of the row that counts them."""
    starts = set(metrics.resume_steps)
    if train.get("algorithm") == "sac" and isinstance(warmup := train["sac"]["warmupSteps"], int):
        starts.add(warmup)
    starting: dict[int, float] = {}
    compiling = {}
    for start in starts:
        rows = metrics.rows_from(start, _ROWS)
        starting |= {row["step"]: row.get("time/start", 0.0) for row in rows}
        excess = {row["step"]: _update_seconds(row) - _update_seconds(after) for row, after in pairwise(rows)}
        if excess:
            slowest = max(excess, key=lambda step: excess[step])
            compiling[slowest] = max(0.0, excess[slowest])
    totals = {step: seconds + compiling.get(step, 0.0) for step, seconds in starting.items()}
    return {step: seconds for step, seconds in totals.items() if seconds}


def _update_seconds(row: Mapping[str, Any]) -> float:
    return float(row.get("time/update", 0.0))
