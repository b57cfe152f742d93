"""How long does `seedpod report` take over 2,000 runs?

    python -m benchmarks.report

The scores are made up. The real store writes the first configuration's runs into a temporary folder, a million steps
each with 250 rows of metrics and ten evaluations, and the other runs get copies of those files.
What is timed is the whole command, from a new process to the written page.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from tests.core.planner.simulation import study
from tests.sdk.reports.outputs import StoredStudy

SEARCH = {
    "ppo.learningRate": {"min": 1e-5, "max": 1e-2, "scale": "log", "points": 50},
    "ppo.epochs": {"min": 1, "max": 10},
}


def curve(run, step):
    """A made-up score that rises fastest at a learning rate of about 3e-4."""
    speed = math.exp(-abs(math.log10(run.configuration.parameters["ppo.learningRate"]) + 3.5))
    return 3000 * (1 - math.exp(-speed * Random(run.name).uniform(1, 3) * step / 1e6))


class CopiedStudy(StoredStudy):
    """Writes only the first configuration's runs, and copies their files for the others."""

    def _train(self, run, until):
        runs = Path(self.output.url, "runs")
        first = next(iter(self.state.configurations.values()))
        if run.configuration is first:
            return super()._train(run, until)
        shutil.copytree(runs / first.runs[run.seed].name, runs / run.name, copy_function=shutil.copyfile)
        return curve(run, until)


def main():
    with tempfile.TemporaryDirectory() as folder:
        spec = study(train={"steps": 1_000_000}, seeds=4, parallelism=1, search={"parameters": SEARCH})
        CopiedStudy(f"{folder}/study", spec, curve, rows=250).finish()
        page = Path(folder, "report.html")
        load = os.getloadavg()[0]
        command = [sys.executable, "-m", "seedpod", "report", f"{folder}/study", "--json", "--to", str(page)]
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
        runs = sum(len(config["scores"]) for config in json.loads(printed)["configs"])
        cpu = os.times().children_user + os.times().children_system
        result = {"runs": runs, "seconds": round(seconds, 1), "cpuSeconds": round(cpu, 1), "load": round(load, 1)}
        result["pageBytes"] = page.stat().st_size
    file = Path(__file__).with_name("results") / "report.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(result, indent=1) + "\n")
    print(result)


if __name__ == "__main__":
    main()
