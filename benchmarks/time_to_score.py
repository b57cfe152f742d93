"""Wall time from typing `seedpod train ant` until a checkpoint scores 2,500 on the public environment.

    python -m benchmarks.time_to_score

peers/zoo_ant.py times Stable-Baselines3 with the same interval between checkpoints and the same episodes. Checkpoints
are scored after the run, so the machine must be quiet only until training ends. The result is results/race.json.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import seedpod
from benchmarks.scores import play_episode
from seedpod_core.runs import RunStore
from seedpod_trainer.environments.parallel_api import make_parallel_env

RESULTS = Path(__file__).parent / "results" / "race.json"
SCORE_TO_REACH = 2500
CHECKPOINT_STEPS = 98_304
EVALUATION_SEEDS = range(1000, 1010)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/race"))
    options = parser.parse_args()
    if options.out.exists():
        sys.exit(f"{options.out} exists, and a resumed run cannot be timed. Remove it.")
    command = [sys.executable, "-m", "seedpod", "train", "ant", "--out", options.out, "--seed", options.seed]
    command += [f"--set=checkpoints.every={CHECKPOINT_STEPS}", "--set=checkpoints.keep=1000"]
    launched = time.time()
    subprocess.run(command, check=True)

    store = RunStore(options.out)
    spec = store.record().train
    curve = []
    environment = make_parallel_env(spec.task, spec.environment, None)
    for step in range(CHECKPOINT_STEPS, spec.steps, CHECKPOINT_STEPS):
        (manifest,) = options.out.glob(f"checkpoints/{step:012d}-*/manifest.json")
        policy = seedpod.load_policy(options.out, checkpoint=step)
        score = fmean(play_episode(environment, policy, seed)[0] for seed in EVALUATION_SEEDS)
        seconds = manifest.stat().st_mtime - launched  # the manifest is a checkpoint's last file
        curve.append({"step": step, "seconds": round(seconds), "score": round(score)})
        print(curve[-1], flush=True)
        if score >= SCORE_TO_REACH:
            break
    RESULTS.write_text(json.dumps({"seed": spec.seed, "curve": curve}, indent=1) + "\n")


if __name__ == "__main__":
    main()
