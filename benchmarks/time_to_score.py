"""Wall time from typing `seedpod train ant` until a checkpoint reaches a score on the public environment.

    python -m benchmarks.time_to_score [--algorithm sac]

peers/zoo_ant.py and peers/zoo_ant_sac.py time other libraries with the same interval between checkpoints and the same
episodes. Checkpoints are scored after the run, so the machine must be quiet only until training ends.
"""

import argparse
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import seedpod
from benchmarks.scores import play_episode
from seedpod_core.runs import RunStore
from seedpod_trainer.environments.parallel_api import make_parallel_env

RESULTS = Path(__file__).parent / "results"
EVALUATION_SEEDS = range(1000, 1010)


class Race(NamedTuple):
    score_to_reach: int
    checkpoint_steps: int
    result_file: str
    flags: list[str]


RACES = {
    "ppo": Race(2500, 98_304, "race.json", []),
    # An argument, even an idle one, selects the public environment. Like its peer, it is not evaluated on the clock.
    "sac": Race(
        2000,
        10_240,
        "sac_race.json",
        ["--steps=1M", "--set=environment.args.render_mode=null", "--set=evaluation.every=1M"],
    ),
}


def train(command: list[str], most_seconds: float | None) -> None:
    with subprocess.Popen(command) as trainer:
        try:
            trainer.wait(most_seconds)
        except subprocess.TimeoutExpired:
            trainer.terminate()
    if trainer.returncode not in (0, 128 + signal.SIGTERM):
        sys.exit(trainer.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/race"))
    parser.add_argument("--algorithm", choices=RACES, default="ppo")
    parser.add_argument("--most-seconds", type=float, help="stop training after this long")
    options = parser.parse_args()
    race = RACES[options.algorithm]
    if options.out.exists():
        sys.exit(f"{options.out} exists, and a resumed run cannot be timed. Remove it.")
    command = [sys.executable, "-m", "seedpod", "train", "ant", "--out", str(options.out), "--seed", options.seed]
    command += [f"--set=algorithm={options.algorithm}", *race.flags]
    command += [f"--set=checkpoints.every={race.checkpoint_steps}", "--set=checkpoints.keep=1000"]
    launched = time.time()
    train(command, options.most_seconds)

    store = RunStore(options.out)
    spec = store.record().train
    curve = []
    environment = make_parallel_env(spec.task, spec.environment, None)
    for step in range(race.checkpoint_steps, store.checkpoints()[-1].step, race.checkpoint_steps):
        (manifest,) = options.out.glob(f"checkpoints/{step:012d}-*/manifest.json")
        policy = seedpod.load_policy(options.out, checkpoint=step)
        score = fmean(play_episode(environment, policy, seed)[0] for seed in EVALUATION_SEEDS)
        seconds = manifest.stat().st_mtime - launched  # the manifest is a checkpoint's last file
        curve.append({"step": step, "seconds": round(seconds), "score": round(score)})
        print(curve[-1], flush=True)
        if score >= race.score_to_reach:
            break
    (RESULTS / race.result_file).write_text(json.dumps({"seed": spec.seed, "curve": curve}, indent=1) + "\n")


if __name__ == "__main__":
    main()
