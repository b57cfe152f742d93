"""24 short runs on the test cluster, with a pod for each and with `pods.runsPerPod`.

    eval "$(tests/cluster/cluster.sh env)"
    python -m benchmarks.packed_pods

Each time is from the Study's creation to its `Complete` condition. The result goes to results/packed_pods.json.
"""

import json
import os
import time
from pathlib import Path
from typing import Any

from seedpod_core.quota import cpu_quota
from tests.e2e.clusters import Cluster
from tests.e2e.labs import Lab, open_lab

RESULTS = Path(__file__).parent / "results" / "packed_pods.json"
RUNS = 24
PARALLELISM = 2
RUNS_PER_POD = 12
TRAIN = {"task": "cartpole", "steps": 4096}


def measure(lab: Lab, name: str, runs_per_pod: int) -> dict[str, Any]:
    began = time.monotonic()
    pods = {"runsPerPod": runs_per_pod}
    lab.api.create(lab.manifest(name, train=TRAIN, seeds=RUNS, parallelism=PARALLELISM, pods=pods))
    status = lab.wait(name, seconds=1800)
    return {
        "runsPerPod": runs_per_pod,
        "seconds": round(time.monotonic() - began, 1),
        "pods": len(lab.all_pods_seen(name)),
        "scores": {run["name"]: run["score"] for run in status["runs"]},
    }


def main() -> None:
    cluster = Cluster(os.environ["SEEDPOD_E2E_KUBECONFIG"])
    pod_env = {"STORAGE_EMULATOR_HOST": os.environ["SEEDPOD_E2E_POD_GCS"], "NO_GCE_CHECK": "true"}
    with open_lab(cluster, pod_env) as lab:
        packed = measure(lab, "packed", RUNS_PER_POD)
        unpacked = measure(lab, "unpacked", 1)
    result = {
        "runs": RUNS,
        "train": TRAIN,
        "parallelism": PARALLELISM,
        "cores": cpu_quota(),
        "sameScores": packed.pop("scores") == unpacked.pop("scores"),
        "packed": packed,
        "unpacked": unpacked,
        "ratio": round(packed["seconds"] / unpacked["seconds"], 2),
    }
    RESULTS.write_text(json.dumps(result, indent=1) + "\n")
    print(json.dumps(result))


if __name__ == "__main__":
    main()
