"""How long does `seedpod report` take over 2,000 runs?

    python -m benchmarks.report

The runs are made up, and stored in a temporary folder by the real store: a million steps each, with 250 rows of
metrics and ten evaluations. What is timed is the whole command, from a new process to the written page.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from tests.studies.outputs import StoredStudy
from tests.studies.simulation import study

SEARCH = {
    "ppo.learningRate": {"min": 1e-5, "max": 1e-2, "scale": "log", "points": 50},
    "ppo.epochs": {"min": 1, "max": 10},
}


def curve(run, step):
    pace = math.exp(-abs(math.log10(run.configuration.parameters["ppo.learningRate"]) + 3.5))
    return 3000 * (1 - math.exp(-pace * Random(run.name).uniform(1, 3) * step / 1e6))


def main():
    with tempfile.TemporaryDirectory() as folder:
        spec = study(train={"steps": 1_000_000}, seeds=4, search={"parameters": SEARCH})
        StoredStudy(f"{folder}/study", spec, curve, rows=250).finish()
        page, load = Path(folder, "report.html"), os.getloadavg()[0]
        command = [sys.executable, "-m", "seedpod", "report", f"{folder}/study", "--json", "--to", str(page)]
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
        runs = sum(len(config["scores"]) for config in json.loads(printed)["configs"])
        result = {"runs": runs, "seconds": round(seconds, 1), "pageBytes": page.stat().st_size, "load": round(load, 1)}
    file = Path(__file__).with_name("results") / "report.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(result, indent=1) + "\n")
    print(result)


if __name__ == "__main__":
    main()
