"""Train a preset over seeds, and score each final policy on fresh episodes of the public environment.

    python benchmarks/scores.py ant --seeds 1 2 3

Each run is added to results/scores.json. Runs are kept under --runs, so a stopped benchmark resumes.
"""

import argparse
import json
import os
from pathlib import Path
from statistics import fmean

import gymnasium

import seedpod
from seedpod_core.spec.files import parse_assignments
from seedpod_core.store import RunStore
from seedpod_trainer.tasks import make_environment

RESULTS = Path(__file__).parent / "results" / "scores.json"
FRESH_SEEDS = 2_000_000


def play(env: gymnasium.Env, policy: "seedpod.Policy", seed: int) -> tuple[float, bool | None]:
    """One episode's return, and its `is_success`."""
    observation, info = env.reset(seed=seed)
    policy.reset()
    total, over = 0.0, False
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy.act(observation))
        total, over = total + float(reward), terminated or truncated
    return total, info.get("is_success")


def measure(run: Path, episodes: int) -> dict[str, object]:
    store = RunStore(run)
    env, policy = make_environment(store.record().train.task), seedpod.load_policy(run)
    returns, successes = zip(*(play(env, policy, FRESH_SEEDS + index) for index in range(episodes)), strict=True)
    rows = store.metrics()
    return {
        "steps": policy.step,
        "episodes": episodes,
        "score": round(fmean(returns), 1),
        "successRate": None if None in successes else fmean(successes),
        "seconds": round(rows[-1]["seconds"]),
        "curve": [
            [row["step"], round(row["seconds"]), round(row["eval/score"], 1)] for row in rows if "eval/score" in row
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--name", help="the name of the case; by default the task's")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--busy", action="store_true", help="the machine has other work, so the times mean little")
    options = parser.parse_args()
    name, settings = options.name or options.task, parse_assignments(options.set)
    for seed in options.seeds:
        run = options.runs / f"{name}-{seed}"
        seedpod.train(options.task, run, seed=seed, settings=settings)
        result = {"task": options.task, "settings": settings, "cores": os.cpu_count(), "busy": options.busy}
        result |= measure(run, options.episodes)
        cases = json.loads(options.results.read_text()) if options.results.exists() else {}
        cases.setdefault(name, {})[str(seed)] = result
        options.results.write_text(json.dumps(cases, sort_keys=True) + "\n")
        print(f"{name}, seed {seed}: {result['score']}, success {result['successRate']}", flush=True)


if __name__ == "__main__":
    main()
