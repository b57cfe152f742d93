"""The long fault test. Each part checks as it goes, and adds its figures to benchmarks/results/soak.json."""

import argparse
import json
import os
import platform
import tempfile
from collections import Counter
from pathlib import Path

from tests.gcs import BUCKET, start_emulator
from tests.soak.kills import kill_repeatedly
from tests.soak.long_runs import long_run
from tests.soak.outages import outage, sigterm
from tests.store.proxy import FaultProxy

RESULTS = Path(__file__).parents[2] / "benchmarks/results/soak.json"
KILLS_PER_RUN = 25  # TensorBoard shows only a sample of a longer curve


def kills(root, scratch, count, seed):
    done = []
    for first in range(0, count, KILLS_PER_RUN):
        done += kill_repeatedly(f"{root}/run-{first}", scratch, min(KILLS_PER_RUN, count - first), f"{seed} {first}")
        print(f"{root}: {len(done)} kills", flush=True)
    return {
        "kills": len(done),
        "seed": seed,
        "moments": Counter(kill.moment for kill in done),
        "leftHalfACheckpoint": sum(kill.left_half_a_checkpoint for kill in done),
        "lostAtMostOneInterval": sum(kill.intervals_lost <= 1 for kill in done),
        "mostIntervalsLost": max(kill.intervals_lost for kill in done),
    }


def main():
    parts = {
        "folderKills": lambda: kills(scratch, scratch, options.kills // 2, options.seed),
        "bucketKills": lambda: kills(f"gs://{BUCKET}", scratch, options.kills // 2, options.seed + 1),
        "outage": lambda: outage(proxy, f"gs://{BUCKET}/outage", scratch, 120),
        "sigterm": lambda: sigterm(proxy, f"gs://{BUCKET}/sigterm", scratch),
        "longRun": lambda: long_run(proxy, f"gs://{BUCKET}/long", scratch, options.task),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kills", type=int, default=200, help="half on a folder, and half on a bucket")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--task", default="cartpole", help="the preset of the long run")
    options = parser.parse_args()

    emulator, address = start_emulator()
    try:
        with FaultProxy(address, page_size=50) as proxy, tempfile.TemporaryDirectory() as scratch:
            os.environ.update(STORAGE_EMULATOR_HOST=proxy.address, NO_GCE_CHECK="true")
            for name in options.only:
                figures = parts[name]()
                machine = {
                    "platform": platform.machine(),
                    "cores": os.cpu_count(),
                    "load": round(os.getloadavg()[1], 1),
                }
                print(name, json.dumps(figures), flush=True)
                earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
                RESULTS.parent.mkdir(exist_ok=True)
                RESULTS.write_text(json.dumps(earlier | {name: figures | {"machine": machine}}, indent=1) + "\n")
    finally:
        emulator.stop()


if __name__ == "__main__":
    main()
