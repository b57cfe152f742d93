"""One run across several processes that stand for pods, joined over loopback.

    python -m benchmarks.pods scale      steps per second and traffic at 1, 2, 4 and 8 pods, for both ways of sharing
    python -m benchmarks.pods drift      time per update and memory over 2,000 updates
    python -m benchmarks.pods hopper     the case hopper-1M of scores.py, on two pods

Each is added to results/pods.json.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.scores import CASES, measure
from seedpod_core.orders import SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from tests.trainer.distributed.addresses import tf_configs

RESULTS = Path(__file__).parent / "results" / "pods.json"
SHARINGS = ("experience", "gradients")
SLEEPER = {"task": "benchmarks.toy_tasks:Sleeper", "workers": 0, "evaluation": {"every": 10**9, "episodes": 1}}


def train(run: str, pods: int, sharing: str, settings: dict[str, Any]) -> tuple[list[dict[str, Any]], list[float]]:
    """The run's metrics, and the megabytes of all its pods together, second by second."""
    spec = resolve(with_settings({}, settings))
    order = SegmentOrder.parse({"output": run, "train": spec, "until": spec.steps, "sharing": sharing})
    env = os.environ | {"SEEDPOD_ORDER": order.model_dump_json(), "SEEDPOD_CPUS": "1"}
    command = [sys.executable, "-m", "seedpod_trainer.job"]
    processes = [
        psutil.Popen(command, env=env | {"TF_CONFIG": config}, stdout=subprocess.DEVNULL) for config in tf_configs(pods)
    ]
    memory = []
    while all(process.poll() is None for process in processes):
        memory.append(sum(process.memory_info().rss for process in processes) / 1e6)
        time.sleep(1)
    if any(statuses := [process.wait() for process in processes]):
        sys.exit(f"the pods exited with {statuses}")
    return RunStore(run).metrics(), memory


def update_seconds(rows: list[dict[str, Any]]) -> float:
    return median(sum(value for key, value in row.items() if key.startswith("time/")) for row in rows)


def scale(folder: str) -> dict[str, Any]:
    """Each pod has 16 environments of 128 steps, and the rollout is always cut into 8 minibatches."""
    results: dict[str, Any] = {}
    for pods, sharing in [(1, "gradients"), *((pods, sharing) for pods in (2, 4, 8) for sharing in SHARINGS)]:
        size = 2048 * pods
        settings = SLEEPER | {"steps": 6 * size, "environment.count": 16 * pods, "ppo.minibatchSize": size // 8}
        rows = train(f"{folder}/{sharing}-{pods}", pods, sharing, settings)[0][1:-1]  # without compiling and scoring
        result = {key: median(row[key] for row in rows) for key in rows[0] if key.startswith(("collective/", "time/"))}
        result["stepsPerSecond"] = size / update_seconds(rows)
        results["alone" if pods == 1 else f"{sharing}-{pods}"] = result
        result["ofLinear"] = result["stepsPerSecond"] / pods / results["alone"]["stepsPerSecond"]
        print(pods, sharing, result, file=sys.stderr)
    return results


def drift(folder: str) -> dict[str, Any]:
    """Medians of each quarter of a run of tiny updates on two pods."""
    tiny = {"environment": {"count": 4, "args": {"seconds": 0}}, "ppo": {"rolloutSteps": 16, "epochs": 1}}
    results = {}
    for sharing in SHARINGS:
        rows, memory = train(f"{folder}/{sharing}", 2, sharing, SLEEPER | tiny | {"steps": 2000 * 64})
        memory = memory[-round(rows[-1]["seconds"] - rows[0]["seconds"]) - 1 : -1]
        results[sharing] = {
            "millisecondsPerUpdate": [1000 * update_seconds(rows[q * 500 : (q + 1) * 500]) for q in range(4)],
            "megabytes": [median(memory[q * len(memory) // 4 : (q + 1) * len(memory) // 4]) for q in range(4)],
        }
    return results


def hopper(folder: str) -> dict[str, Any]:
    train(folder, 2, SegmentOrder.model_fields["sharing"].default, CASES["hopper-1M"] | {"seed": 4})
    return measure(Path(folder), 10)


def main() -> None:
    parts = {part.__name__: part for part in (scale, drift, hopper)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            result = {name: parts[name](folder)}
        RESULTS.write_text(json.dumps((json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | result) + "\n")
        print(json.dumps(result))


if __name__ == "__main__":
    main()
