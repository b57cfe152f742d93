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

from seedpod_core.planner import segment_order
from seedpod_core.runs import RunStore
from tests.core.planner.simulation import study
from tests.sdk.reports.outputs import StoredStudy

RUNS = 2000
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
        own_record = shutil.ignore_patterns("run.json")  # or the report would leave the copy out
        shutil.copytree(
            runs / first.runs[run.seed].name, runs / run.name, ignore=own_record, copy_function=shutil.copyfile
        )
        order = segment_order(self.state, run.segment, self.name, self.spec, self.output.url)
        RunStore(order.output).create(order.train, order.labels)
        return curve(run, until)


def timings(run, step):
    return {"time/start": 5.0 if step == 4000 else 0.0, "time/update": 0.5}


def cpu_seconds():
    return os.times().children_user + os.times().children_system


def time_report(folder):
    page = Path(folder, "report.html")
    command = [sys.executable, "-m", "seedpod", "report", f"{folder}/study", "--json", "--to", str(page)]
    start, cpu_before = time.perf_counter(), cpu_seconds()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    seconds, cpu = time.perf_counter() - start, cpu_seconds() - cpu_before
    runs = sum(len(config["scores"]) for config in json.loads(printed)["configs"])
    assert runs == RUNS, f"the report ranks {runs} runs"
    return {"runs": runs, "seconds": round(seconds, 1), "cpuSeconds": round(cpu, 1), "pageBytes": page.stat().st_size}


def main():
    with tempfile.TemporaryDirectory() as folder:
        spec = study(train={"steps": 1_000_000}, seeds=4, parallelism=1, search={"parameters": SEARCH})
        CopiedStudy(f"{folder}/study", spec, curve, rows=250, extra=timings).finish()
        result = {"load": round(os.getloadavg()[0], 1)} | time_report(folder)
    Path(__file__).with_name("results").joinpath("report.json").write_text(json.dumps(result, indent=1) + "\n")
    print(result)


if __name__ == "__main__":
    main()
