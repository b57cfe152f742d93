"""The time of a local study of 20 short runs, which is mostly start-up: python -m benchmarks.short_study

With `--before CHECKOUT`, another version of the code runs the same studies in turn with this one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results" / "short_study.json"
# Everything that shapes the work is spelt out, so that versions with other defaults do the same.
TRAIN = {
    "task": "Pendulum-v1",
    "steps": 4096,
    "environment": {"count": 16},
    "network": {"activation": "tanh"},
    "ppo": {"rolloutSteps": 128, "learningRate": 1e-3, "discount": 0.95},
}
STUDIES: dict[str, dict[str, Any]] = {
    "seeds": {"seeds": 20},
    "search": {"seeds": 5, "search": {"parameters": {"ppo.clipRange": [0.1, 0.2, 0.3, 0.4]}}},
}


def time_study(study: dict[str, Any], checkout: Path) -> float:
    resource = {"apiVersion": "seedpod.dev/v1alpha1", "kind": "Study", "metadata": {"name": "short"}}
    path = os.pathsep.join(str(checkout.resolve() / package) for package in ("core", "trainer", "operator", "sdk"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(json.dumps(resource | {"spec": study | {"train": TRAIN}}))
        command = [sys.executable, "-m", "seedpod", "run", "study.yaml"]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": path}, check=True, capture_output=True)
        return round(time.perf_counter() - started, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--before", type=Path)
    parser.add_argument("--to", type=Path, default=RESULTS)
    options = parser.parse_args()
    checkouts = {"now": Path(__file__).parent.parent} | ({"before": options.before} if options.before else {})
    results: dict[str, Any] = {"load": round(os.getloadavg()[0], 1)}
    for name, study in STUDIES.items():
        results[name] = {version: time_study(study, checkout) for version, checkout in checkouts.items()}
    options.to.write_text(json.dumps(results, indent=1) + "\n")
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
