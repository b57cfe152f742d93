"""Train the example quadruped and two turn-based games, or time the quadruped against its plain form.

    python -m benchmarks.own_tasks quadruped tic-tac-toe connect-four --seeds 1 2 3
    python -m benchmarks.own_tasks speed

Each result is added to results/own_tasks.json. Runs are kept under --runs, so a stopped benchmark resumes.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import seedpod
from seedpod_core.runs import RunStore

RESULTS = Path(__file__).parent / "results" / "own_tasks.json"
QUADRUPED = "examples/quadruped.yaml"
_GAME = {
    "environment.count": 32,
    "network": {"policyLayers": [128, 128], "valueLayers": [128, 128], "activation": "relu"},
    "ppo": {"rolloutSteps": 64, "minibatchSize": 512, "epochs": 4, "learningRate": 2e-3, "entropyWeight": 0.1},
    "evaluation": {"episodes": 20},
}
# The task, its settings, and how many episodes to score.
CASES: dict[str, tuple[str, dict[str, Any], int]] = {
    "quadruped": (QUADRUPED, {}, 100),
    "tic-tac-toe": ("pettingzoo.classic.tictactoe.tictactoe:env", _GAME | {"steps": 300_000}, 1000),
    "connect-four": ("pettingzoo.classic.connect_four.connect_four:env", _GAME | {"steps": 300_000}, 1000),
}
_PLAIN = {"task": "benchmarks.plain_quadruped:PlainQuadruped"}
FORMS = {"batch": {}, "plain": _PLAIN, "plainMerged": _PLAIN | {"environment.args.merge_links": True}}
_ROUNDS = 3
_TIMED_STEPS = 24_000


def score(name: str, seed: int, runs: Path) -> dict[str, Any]:
    task, settings, episodes = CASES[name]
    run = runs / f"{name}-{seed}"
    result = seedpod.train(task, run, seed=seed, settings=settings)
    played = seedpod.evaluate(run, episodes=episodes, trust_code=True)
    seconds = round(RunStore(run).metrics()[-1]["seconds"])
    cores = len(os.sched_getaffinity(0))
    return {"steps": result.step, "seconds": seconds, "cores": cores, "episodes": episodes, "info": played.info}


def steps_per_second(settings: dict[str, Any]) -> float:
    """From the second update to the last but one, which leaves out compiling and the final evaluation."""
    with tempfile.TemporaryDirectory() as run:
        rarely = {"evaluation": {"every": 10**9, "episodes": 1}}
        seedpod.train(QUADRUPED, run, steps=_TIMED_STEPS, settings=settings | rarely)
        _, first, *_, last, _ = RunStore(run).metrics()
    return (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])


def compare_speeds() -> dict[str, Any]:
    rounds = [{form: steps_per_second(settings) for form, settings in FORMS.items()} for _ in range(_ROUNDS)]
    return {
        form: {
            "stepsPerSecond": round(median(speeds[form] for speeds in rounds)),
            "batchOver": round(median(speeds["batch"] / speeds[form] for speeds in rounds), 2),
        }
        for form in FORMS
    }


def save(path: Path, name: str, entries: dict[str, Any]) -> None:
    results = json.loads(path.read_text()) if path.exists() else {}
    results[name] = results.get(name, {}) | entries
    path.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")
    print(name, entries, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", choices=[*CASES, "speed"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--to", type=Path, default=RESULTS)
    options = parser.parse_args()
    for name in options.cases:
        if name == "speed":
            save(options.to, name, compare_speeds())
            continue
        for seed in options.seeds:
            save(options.to, name, {str(seed): score(name, seed, options.runs)})


if __name__ == "__main__":
    main()
