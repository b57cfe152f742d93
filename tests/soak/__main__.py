"""The long fault test. Each part checks as it goes, and puts its figures in soak.json and docs/benchmarks.md."""

import argparse
import itertools
import json
import os
import platform
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.page import write_page
from tests.core.store.proxy import GcsProxy
from tests.gcs import BUCKET, start_emulator
from tests.s3 import KEYS, forget_aws_account, minio
from tests.soak.kills import PPO, SAC, kill_repeatedly
from tests.soak.long_runs import long_run
from tests.soak.outages import outage, sigterm

RESULTS = Path(__file__).parents[2] / "benchmarks/results/soak.json"
KILLS_PER_RUN = 25  # TensorBoard shows only a sample of a longer curve


def record(name, figures):
    machine = {"platform": platform.machine(), "cores": os.cpu_count(), "load": round(os.getloadavg()[1], 1)}
    print(name, json.dumps(figures), flush=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results[name] = figures | {"machine": machine}
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    write_page()


def summary(kills):
    return {
        "kills": len(kills),
        "moments": Counter(kill.moment for kill in kills),
        "leftHalfACheckpoint": sum(kill.left_half_a_checkpoint for kill in kills),
        "lostAtMostOneInterval": sum(kill.intervals_lost <= 1 for kill in kills),
        "mostIntervalsLost": max(kill.intervals_lost for kill in kills),
    }


def kill_runs(roots, scratch, count, seed, case):
    """Kill runs in each store of `roots` in turn, and yield the figures so far after each run."""
    kills_by_store = {}
    stores = itertools.cycle(roots.items())
    for first_kill in range(0, count, KILLS_PER_RUN):
        store, root = next(stores)
        kills_in_run = min(KILLS_PER_RUN, count - first_kill)
        location = f"{root}/run-{case.rollout}-{first_kill}"
        kills = kill_repeatedly(location, scratch, kills_in_run, f"{seed} {first_kill}", case)
        kills_by_store.setdefault(store, []).extend(kills)
        yield {"seed": seed} | {name: summary(each) for name, each in kills_by_store.items()}


def kill_runs_on_s3(scratch, count, seed):
    folder = Path(scratch, "minio")
    folder.mkdir()
    with minio(folder) as address:
        os.environ.update(KEYS, AWS_ENDPOINT_URL=address)
        yield from kill_runs({"s3": f"s3://{BUCKET}"}, scratch, count, seed, PPO)


def main():
    parts = {
        "kills": lambda: kill_runs(roots, scratch, options.kills, options.seed, PPO),
        "sacKills": lambda: kill_runs(roots, scratch, options.sac_kills, options.seed, SAC),
        "s3Kills": lambda: kill_runs_on_s3(scratch, options.s3_kills, options.seed),
        "outage": lambda: [outage(proxy, f"gs://{BUCKET}/outage", scratch, 120)],
        "sigterm": lambda: [sigterm(proxy, f"gs://{BUCKET}/sigterm", scratch)],
        "longRun": lambda: [long_run(proxy, f"gs://{BUCKET}/long", scratch, options.task)],
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--sac-kills", type=int, default=50)
    parser.add_argument("--s3-kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--task", default="cartpole", help="the preset of the long run")
    options = parser.parse_args()

    forget_aws_account()
    emulator, address = start_emulator()
    try:
        with GcsProxy(address, page_size=50) as proxy, tempfile.TemporaryDirectory() as scratch:
            os.environ.update(STORAGE_EMULATOR_HOST=proxy.address, NO_GCE_CHECK="true")
            roots = {"folder": scratch, "bucket": f"gs://{BUCKET}"}
            for name in options.only:
                for figures in parts[name]():
                    record(name, figures)
    finally:
        emulator.stop()


if __name__ == "__main__":
    main()
