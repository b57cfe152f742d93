"""How often does the 95% interval of the IQM cover the truth? With the percentile bootstrap for comparison.

python benchmarks/intervals.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import trim_mean

from seedpod_core.statistics import interval

TRIALS, RESAMPLES = 10_000, 500
SEEDS = (3, 5, 10)


def succeed_or_fail(chance):
    """A score near 1 or near 0."""
    return lambda random, size: (random.random(size) < chance) + random.normal(0, 0.05, size)


SPREADS = {
    "normal": lambda random, size: random.normal(size=size),
    "50% succeed": succeed_or_fail(0.5),
    "70% succeed": succeed_or_fail(0.7),
    "90% succeed": succeed_or_fail(0.9),
}


def bootstrap(scores, random):
    resampled = np.sort(random.choice(scores, (RESAMPLES, len(scores))), axis=1)
    cut = len(scores) // 4
    return np.quantile(resampled[:, cut : len(scores) - cut].mean(axis=1), [0.025, 0.975])


def coverage(draw, seeds, random):
    truth = trim_mean(draw(random, 1_000_000), 0.25)
    samples = draw(random, (TRIALS, seeds))
    found = {
        "seedpod": [interval(scores.tolist()) for scores in samples],
        "bootstrap": [bootstrap(scores, random) for scores in samples],
    }
    return {name: sum(int(low <= truth <= high) for low, high in ends) / TRIALS for name, ends in found.items()}


def main():
    random = np.random.default_rng(0)
    table = {name: {seeds: coverage(draw, seeds, random) for seeds in SEEDS} for name, draw in SPREADS.items()}
    file = Path(__file__).with_name("results") / "intervals.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"trials": TRIALS, "coverage": table}, indent=1) + "\n")
    for name, row in table.items():
        print(name, row)


if __name__ == "__main__":
    main()
