"""Has rliable work out the IQM and the performance profile of some scores, for `test_statistics.py` to compare with.

rliable does not import beside pandas 3, so it gets an environment of its own:

    python -m venv /tmp/rliable && /tmp/rliable/bin/pip install rliable 'pandas<3'
    /tmp/rliable/bin/python tests/core/rliable_reference.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from rliable import library, metrics

RESAMPLES = 20_000
THRESHOLDS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]


def reference(scores):
    """`scores` is [seeds, tasks]."""
    estimates, intervals = library.get_interval_estimates(
        {"one": scores}, lambda sample: np.array([metrics.aggregate_iqm(sample)]), reps=RESAMPLES
    )
    profiles, bands = library.create_performance_profile({"one": scores}, THRESHOLDS, reps=RESAMPLES)
    return {
        "scoresOfTasks": scores.T.tolist(),
        "iqm": estimates["one"].item(),
        "interval": intervals["one"].ravel().tolist(),
        "shares": profiles["one"].tolist(),
        "low": bands["one"][0].tolist(),
        "high": bands["one"][1].tolist(),
    }


def main():
    np.random.seed(0)  # rliable resamples with NumPy's global generator
    cases = []
    for seeds, tasks in ((3, 2), (5, 3), (10, 5)):
        # The tasks differ far more than the seeds, so a bootstrap that is not stratified would be far too wide.
        scores = np.linspace(0.1, 0.9, tasks) + np.random.normal(0, 0.12, (seeds, tasks))
        cases.append(reference(scores.round(2)))
    result = {"rliable": version("rliable"), "thresholds": THRESHOLDS, "cases": cases}
    Path(__file__).with_suffix(".json").write_text(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
