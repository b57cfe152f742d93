"""The long fault test. Each part checks as it goes, and writes its figures to soak.json and docs/storage.md."""

import argparse
import itertools
import json
import os
import platform
import tempfile
from collections import Counter
from pathlib import Path

from tests.core.store.proxy import FaultProxy
from tests.gcs import BUCKET, start_emulator
from tests.soak.kills import kill_repeatedly
from tests.soak.long_runs import long_run
from tests.soak.outages import outage, sigterm
from tests.soak.page import write_page

RESULTS = Path(__file__).parents[2] / "benchmarks/results/soak.json"
KILLS_PER_RUN = 25  # TensorBoard shows only a sample of a longer curve


def record(name, figures):
    machine = {"platform": platform.machine(), "cores": os.cpu_count(), "load": round(os.getloadavg()[1], 1)}
    print(name, json.dumps(figures), flush=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results[name] = figures | {"machine": machine}
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    write_page(results)


def summary(kills):
    return {
        "kills": len(kills),
        "moments": Counter(kill.moment for kill in kills),
        "leftHalfACheckpoint": sum(kill.left_half_a_checkpoint for kill in kills),
        "lostAtMostOneInterval": sum(kill.intervals_lost <= 1 for kill in kills),
        "mostIntervalsLost": max(kill.intervals_lost for kill in kills),
    }


def kills(scratch, count, seed):
    """The figures so far, after each run. The runs are on a folder and on the bucket in turn."""
    done = {}
    places = itertools.cycle({"folder": scratch, "bucket": f"gs://{BUCKET}"}.items())
    for first, (kind, root) in zip(range(0, count, KILLS_PER_RUN), places, strict=False):
        run = kill_repeatedly(f"{root}/run-{first}", scratch, min(KILLS_PER_RUN, count - first), f"{seed} {first}")
        done.setdefault(kind, []).extend(run)
        yield {"seed": seed} | {kind: summary(each) for kind, each in done.items()}


def main():
    parts = {
        "kills": lambda: kills(scratch, options.kills, options.seed),
        "outage": lambda: [outage(proxy, f"gs://{BUCKET}/outage", scratch, 120)],
        "sigterm": lambda: [sigterm(proxy, f"gs://{BUCKET}/sigterm", scratch)],
        "longRun": lambda: [long_run(proxy, f"gs://{BUCKET}/long", scratch, options.task)],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--task", default="cartpole", help="the preset of the long run")
    options = parser.parse_args()

    emulator, address = start_emulator()
    try:
        with FaultProxy(address, page_size=50) as proxy, tempfile.TemporaryDirectory() as scratch:
            os.environ.update(STORAGE_EMULATOR_HOST=proxy.address, NO_GCE_CHECK="true")
            for name in options.only:
                for figures in parts[name]():
                    record(name, figures)
    finally:
        emulator.stop()


if __name__ == "__main__":
    main()
