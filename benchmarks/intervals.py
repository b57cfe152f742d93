"""How often does the 95% interval of the IQM cover the truth? With the percentile bootstrap for comparison.

python benchmarks/intervals.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.stats import trim_mean

from seedpod_core.statistics import bootstrap_interval, interval

TRIALS = 4000
SEEDS = (3, 5, 10)


def succeed_or_fail(chance):
    """A score near 1 or near 0."""
    return lambda random, size: (random.random(size) < chance) + random.normal(0, 0.05, size)


DISTRIBUTIONS = {
    "normal": lambda random, size: random.normal(size=size),
    "50% succeed": succeed_or_fail(0.5),
    "70% succeed": succeed_or_fail(0.7),
    "90% succeed": succeed_or_fail(0.9),
}


def coverage(draw, seeds, random):
    """For each method, the fraction of trials whose interval holds the true IQM of the distribution `draw`."""
    truth = trim_mean(draw(random, 1_000_000), 0.25)
    samples = draw(random, (TRIALS, seeds)).tolist()
    fractions = {}
    for name, method in (("seedpod", interval), ("bootstrap", bootstrap_interval)):
        intervals = [method(scores) for scores in samples]
        fractions[name] = sum(1 for low, high in intervals if low <= truth <= high) / TRIALS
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
