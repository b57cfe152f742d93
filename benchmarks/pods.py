"""One run across several processes, one for each pod, joined over loopback.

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

from benchmarks.scores import CASES, score_run
from seedpod_core.orders import SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from tests.trainer.distributed.addresses import tf_configs

RESULTS = Path(__file__).parent / "results" / "pods.json"
SHARINGS = ("experience", "gradients")
SLEEPING_TASK = {
    "task": "benchmarks.toy_tasks:SleepEachStep",
    "workers": 0,
    "evaluation": {"every": 10**9, "episodes": 1},
}
ENVIRONMENTS_PER_POD = 16
ROLLOUT_STEPS = 128  # the default
MINIBATCHES = 8


def train(run: str, pods: int, sharing: str, settings: dict[str, Any]) -> tuple[list[dict[str, Any]], list[float]]:
    """Train one run. Returns its rows of metrics, and the megabytes of all its pods together, second by second."""
    spec = resolve(with_settings({}, settings))
    order = SegmentOrder.parse({"output": run, "train": spec, "until": spec.steps, "sharing": sharing})
    env = os.environ | {"SEEDPOD_ORDER": order.model_dump_json(), "SEEDPOD_CPUS": "1"}
    command = [sys.executable, "-m", "seedpod_trainer.job"]
    processes = [
        psutil.Popen(command, env=env | {"TF_CONFIG": config}, stdout=subprocess.DEVNULL) for config in tf_configs(pods)
    ]
    megabytes = []
    while all(process.poll() is None for process in processes):
        megabytes.append(sum(process.memory_info().rss for process in processes) / 1e6)
        time.sleep(1)
    statuses = [process.wait() for process in processes]
    if any(statuses):
        sys.exit(f"the pods exited with {statuses}")
    return RunStore(run).metrics(), megabytes


def median_update_seconds(rows: list[dict[str, Any]]) -> float:
    """The wall time from one update to the next, which is the sum of a row's timers."""
    totals = [sum(value for key, value in row.items() if key.startswith("time/")) for row in rows]
    return median(totals)


def quarters(values: list[Any]) -> list[list[Any]]:
    return [values[index * len(values) // 4 : (index + 1) * len(values) // 4] for index in range(4)]


def measure_speed(folder: str, pods: int, sharing: str) -> dict[str, float]:
    """The median timers and traffic of an update, and the steps per second."""
    steps_per_update = ENVIRONMENTS_PER_POD * ROLLOUT_STEPS * pods
    settings = SLEEPING_TASK | {
        "steps": 6 * steps_per_update,
        "environment.count": ENVIRONMENTS_PER_POD * pods,
        "ppo.minibatchSize": steps_per_update // MINIBATCHES,
    }
    rows, _ = train(f"{folder}/{sharing}-{pods}", pods, sharing, settings)
    rows = rows[1:-1]  # the first update compiles, and the last is evaluated
    result = {key: median(row[key] for row in rows) for key in rows[0] if key.startswith(("collective/", "time/"))}
    result["stepsPerSecond"] = steps_per_update / median_update_seconds(rows)
    print(pods, sharing, result, file=sys.stderr)
    return result


def scale(folder: str) -> dict[str, Any]:
    """The speed of 2, 4 and 8 pods, as a share of that many times the speed of one."""
    alone = measure_speed(folder, 1, "gradients") | {"ofLinear": 1.0}
    results = {"alone": alone}
    for pods in (2, 4, 8):
        for sharing in SHARINGS:
            result = measure_speed(folder, pods, sharing)
            result["ofLinear"] = result["stepsPerSecond"] / pods / alone["stepsPerSecond"]
            results[f"{sharing}-{pods}"] = result
    return results


def drift(folder: str) -> dict[str, Any]:
    """Time and memory in each quarter of a run of 2,000 tiny updates on two pods."""
    settings = SLEEPING_TASK | {
        "environment": {"count": 4, "args": {"seconds": 0}},
        "ppo": {"rolloutSteps": 16, "epochs": 1},
        "steps": 2000 * 4 * 16,
    }
    results = {}
    for sharing in SHARINGS:
        rows, megabytes = train(f"{folder}/{sharing}", 2, sharing, settings)
        training_seconds = round(rows[-1]["seconds"] - rows[0]["seconds"])
        megabytes = megabytes[-training_seconds - 1 : -1]  # without start-up and exit
        results[sharing] = {
            "millisecondsPerUpdate": [1000 * median_update_seconds(quarter) for quarter in quarters(rows)],
            "megabytes": [median(quarter) for quarter in quarters(megabytes)],
        }
    return results


def hopper(folder: str) -> dict[str, Any]:
    """The score that two pods reach, to compare with one pod's in scores.json."""
    default_sharing = SegmentOrder.model_fields["sharing"].default
    train(folder, 2, default_sharing, CASES["hopper-1M"] | {"seed": 4})
    return score_run(Path(folder), episodes=10)


def main() -> None:
    parts = {"scale": scale, "drift": drift, "hopper": hopper}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            result = {name: parts[name](folder)}
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(earlier | result) + "\n")
        print(json.dumps(result))


if __name__ == "__main__":
    main()
