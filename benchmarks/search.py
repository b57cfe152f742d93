"""Does halving find what the full grid finds, and does population-based training rescue a bad population?

    python benchmarks/search.py [--out FOLDER]

Four real studies on Pendulum. They count steps, not seconds, so a busy machine only makes them slower.
A second call goes on where the first stopped.
"""

import argparse
import json
import platform
import sys
from pathlib import Path

from seedpod.local.running import run_to_end
from seedpod.progress.terminal import terminal_display

ROLLOUT = 2048  # whole rollouts, so that no rung is rounded up
STEPS = 40 * ROLLOUT
GRID = {"ppo.learningRate": [1e-4, 3e-4, 1e-3, 3e-3], "ppo.discount": [0.9, 0.95, 0.98, 0.99]}
HALF_TOO_SLOW = {"ppo.learningRate": [1e-7, 1e-6, 1e-3, 3e-3]}
STUDIES = {
    "halving": {"search": {"parameters": GRID, "halving": {"graceSteps": STEPS // 5}}, "confirm": {"seeds": 5}},
    "population": {"search": {"parameters": HALF_TOO_SLOW, "population": {"intervalSteps": STEPS // 5}}},
    "grid": {"search": {"parameters": GRID}, "confirm": {"seeds": 5}},
    "no-population": {"search": {"parameters": HALF_TOO_SLOW}},
}


def train(name, folder):
    spec = {"train": {"task": "pendulum", "steps": STEPS, "workers": 0}, "seeds": 3, "parallelism": 1, **STUDIES[name]}
    with terminal_display() as show:
        results = run_to_end({"metadata": {"name": name}, "spec": spec}, folder / name, show)
    if results.status != "complete":
        sys.exit(f"{name} has failed runs:\n{results.table()}")
    return results


def summary(results):
    """The search's steps leave out the fresh seeds, which only serve to compare the winners."""
    best = results.best
    return {
        "searchSteps": sum(one.trained for one in results.runs if not one.fresh),
        "best": best.parameters,
        "fresh": best.confirmed and vars(best.confirmed),
        "configs": [
            {key: getattr(config, key) for key in ("name", "parameters", "parent", "born", "steps", "scores", "iqm")}
            for config in results.configs
        ],
    }


def compare_halving(grid, halving):
    """The share of the full grid's steps that halving needed."""
    return {"shareOfSteps": halving["searchSteps"] / grid["searchSteps"]}


def compare_population(control, population):
    """How far the worst member at the end has come, from the control's worst (0) to its best (1)."""
    best = control["configs"][0]["iqm"]
    worst = control["configs"][-1]["iqm"]
    rescued = min(config["iqm"] for config in population["configs"] if config["steps"] == STEPS)
    return {"worstWithout": worst, "worstWith": rescued, "rescue": (rescued - worst) / (best - worst)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks/search"))
    folder = parser.parse_args().out
    studies = {name: summary(train(name, folder)) for name in STUDIES}
    comparisons = {
        "halving": compare_halving(studies["grid"], studies["halving"]),
        "population": compare_population(studies["no-population"], studies["population"]),
    }
    file = Path(__file__).with_name("results") / "search.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"machine": platform.machine(), **comparisons, "studies": studies}, indent=1) + "\n")
    print(json.dumps(comparisons, indent=1))
    for name, study in studies.items():
        print(f"{name}: {study['searchSteps']:,} steps, best {study['best']}, on fresh seeds {study['fresh']}")


if __name__ == "__main__":
    main()
