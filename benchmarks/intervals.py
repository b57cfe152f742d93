"""How often does the 95% interval of the IQM cover the truth? With the percentile bootstrap for comparison.

python benchmarks/intervals.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import trim_mean

from seedpod_core.statistics import apparent_bounds, bootstrap_interval, interval

TRIALS = 4000
SEEDS = (3, 5, 10)


def succeed_or_fail(chance):
    """A score near 1 or near 0."""
    return lambda random, size: (random.random(size) < chance) + random.normal(0, 0.05, size)


DISTRIBUTIONS = {
    "normal": lambda random, size: random.normal(100, 10, size),
    "50% succeed": succeed_or_fail(0.5),
    "70% succeed": succeed_or_fail(0.7),
    "90% succeed": succeed_or_fail(0.9),
    "A rate": lambda random, size: random.beta(4, 1.5, size),
    "A third at a cap": lambda random, size: np.minimum(random.normal(450, 115, size), 500),
    "Normal, near 0": lambda random, size: random.normal(-0.1, 1, size),
    "Whole numbers": lambda random, size: random.normal(20.3, 2, size).round(),
}


def reported_interval(scores):
    """As in a report on an unknown task, with only the final scores to show its limits."""
    return interval(scores, bounds=apparent_bounds([[score] for score in scores]))


def coverage(draw, seeds, random):
    """For each method, the fraction of its intervals that hold the true IQM of the distribution `draw`."""
    truth = trim_mean(draw(random, 1_000_000), 0.25)
    samples = draw(random, (TRIALS, seeds)).tolist()
    fractions = {}
    for name, method in (("seedpod", reported_interval), ("uncut", interval), ("bootstrap", bootstrap_interval)):
        intervals = [ends for ends in map(method, samples) if ends]
        fractions[name] = sum(1 for low, high in intervals if low <= truth <= high) / len(intervals)
    return fractions


def main():
    random = np.random.default_rng(0)
    table = {name: {seeds: coverage(draw, seeds, random) for seeds in SEEDS} for name, draw in DISTRIBUTIONS.items()}
    file = Path(__file__).with_name("results") / "intervals.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"trials": TRIALS, "coverage": table}, indent=1) + "\n")
    for name, row in table.items():
        print(name, row)


if __name__ == "__main__":
    main()
