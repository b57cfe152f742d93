"""How one run's speed grows with its workers, on a task that sleeps in place of computing: python -m benchmarks.workers

Sleeping needs no core, so a small machine can stand in for a big one. All settings but `workers` are the defaults.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import seedpod
from seedpod_core.runs import RunStore

RESULTS = Path(__file__).parent / "results" / "workers.json"
STEPS_PER_UPDATE = 2048
SKIPPED_UPDATES = 2  # the first compiles the update, and the second's rollout is collected meanwhile


def measure(workers: int, step_seconds: float, updates: int) -> dict[str, Any]:
    """The share of linear: the time that the sleeping would take if spread evenly, over the time that was taken."""
    steps = updates * STEPS_PER_UPDATE
    settings = {"environment.args.seconds": step_seconds, "evaluation.every": steps}
    with tempfile.TemporaryDirectory() as folder:
        seedpod.train("benchmarks.toy_tasks:SleepEachStep", folder, steps=steps, workers=workers, settings=settings)
        rows = RunStore(folder).metrics()
    seconds = np.diff([row["seconds"] for row in rows[SKIPPED_UPDATES:-1]]).mean()
    return {
        "stepsPerSecond": round(STEPS_PER_UPDATE / seconds),
        "shareOfLinear": round(STEPS_PER_UPDATE * step_seconds / workers / seconds, 3),
        "finalScore": rows[-1]["eval/score"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, nargs="+", default=[8, 32])
    parser.add_argument("--step-seconds", type=float, default=0.01)
    parser.add_argument("--updates", type=int, default=14)
    parser.add_argument("--to", type=Path, default=RESULTS)
    options = parser.parse_args()
    load = round(os.getloadavg()[0], 1)
    runs = {workers: measure(workers, options.step_seconds, options.updates) for workers in options.workers}
    results = {"stepSeconds": options.step_seconds, "load": load, "runs": runs}
    options.to.write_text(json.dumps(results, indent=1) + "\n")
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
