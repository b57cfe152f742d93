"""Wall time from typing `seedpod train ant` until a checkpoint scores 2,500 on the public environment.

    python -m benchmarks.time_to_score

It is the other half of peers/zoo_ant.py, with the same interval between checkpoints and the same episodes. Checkpoints
are scored after the run, so the machine must be quiet only until training ends.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import seedpod
from benchmarks.scores import play
from seedpod_core.runs import RunStore
from seedpod_trainer.environments.parallel_api import make_world

RESULTS = Path(__file__).parent / "results" / "race.json"
TARGET = 2500
CHECKPOINT_STEPS = 98_304
EVALUATION_SEEDS = range(1000, 1010)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/race"))
    options = parser.parse_args()
    if options.out.exists():
        sys.exit(f"{options.out} exists, and a resumed run cannot be timed. Remove it.")
    settings = [f"checkpoints.every={CHECKPOINT_STEPS}", "checkpoints.keep=1000"]
    command = ["seedpod", "train", "ant", "--out", options.out, "--seed", options.seed]
    launched = time.time()
    subprocess.run([sys.executable, "-m", *command, *(f"--set={setting}" for setting in settings)], check=True)

    store = RunStore(options.out)
    spec, curve = store.record().train, []
    world = make_world(spec.task, spec.environment, None)
    for step in range(CHECKPOINT_STEPS, spec.steps, CHECKPOINT_STEPS):
        (manifest,) = options.out.glob(f"checkpoints/{step:012d}-*/manifest.json")
        policy = seedpod.load_policy(options.out, checkpoint=step)
        score = fmean(play(world, policy, seed)[0] for seed in EVALUATION_SEEDS)
        curve.append({"step": step, "seconds": round(manifest.stat().st_mtime - launched), "score": round(score)})
        print(curve[-1], flush=True)
        if score >= TARGET:
            break
    RESULTS.write_text(json.dumps({"seed": spec.seed, "curve": curve}, indent=1) + "\n")


if __name__ == "__main__":
    main()
