"""The program of a pod that trains several runs."""

import json
import os
import signal
import subprocess
import sys
from unittest.mock import Mock, call

import pytest

from seedpod_core.orders import Outcome, PackOrder, RunLabels, SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.job import _fit_termination_message
from seedpod_trainer.reporting.display import Display
from tests.sdk.local.tasks import Dial
from tests.trainer.runs import SMALL, has_checkpoint, wait_for

TINY = SMALL | {"environment.count": 2, "ppo.minibatchSize": 64, "ppo.epochs": 1, "evaluation.episodes": 1}
ROLLOUT = 64


class Fatal(Dial):
    def step(self, action):
        os.kill(os.getpid(), signal.SIGKILL)


def start_pack(folder, *runs):
    """Each run is a task and a number of updates."""
    orders = {}
    for index, (task, updates) in enumerate(runs):
        block = with_settings({"task": task, "steps": updates * ROLLOUT}, TINY | {"checkpoints.everySeconds": 1})
        labels = RunLabels(study="s", run=f"run{index}", configuration="c")
        order = SegmentOrder(output=str(folder / labels.run), train=resolve(block), until=block["steps"], labels=labels)
        orders[f"ORDER_{index}"] = order.model_dump_json()
    environment = os.environ | orders | {"SEEDPOD_ORDER": PackOrder(variables=list(orders)).model_dump_json()}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    command = [sys.executable, "-m", "seedpod_trainer.job", "--outcome", "outcome"]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)


def reported(folder):
    return Outcome.model_validate_json((folder / "outcome").read_text())


def test_a_run_that_kills_its_trainer_harms_no_other_and_a_stop_saves_the_one_in_training(tmp_path):
    dial = "tests.sdk.local.tasks:Dial"
    pack = start_pack(tmp_path, (f"{__name__}:Fatal", 1), (dial, 1), (dial, 10**6), (dial, 1))
    try:
        wait_for(lambda: pack.poll() is not None or has_checkpoint(tmp_path / "run2"))
        if_killed = reported(tmp_path)
    finally:
        pack.terminate()
    assert pack.wait(60) == 143
    stopped = reported(tmp_path)
    for outcome in (if_killed, stopped):
        assert [run.status for run in outcome.runs] == ["failed", "complete", "interrupted"]
    assert "signal 9" in stopped.runs[0].error
    assert stopped.runs[1].step == ROLLOUT
    assert stopped.runs[2].step == RunStore(tmp_path / "run2").checkpoints()[-1].step
    assert not (tmp_path / "run3").exists()

    lines = (tmp_path / "log").read_text().splitlines()
    assert {json.loads(line)["run"] for line in lines if line.startswith("{")} == {"run0", "run1", "run2"}
    assert {line.partition(" ")[0] for line in lines if not line.startswith("{")} == {"[run0]", "[run1]", "[run2]"}


@pytest.mark.parametrize("error", ["x" * 5000, "\N{SNOWMAN}\n" * 5000])
def test_the_errors_of_the_largest_pack_fit_a_termination_message(error):
    failed = Outcome(status="failed", step=10**12, seconds=1 / 3, error=f"first{error}last")
    fitted = _fit_termination_message(Outcome(status="complete", runs=[failed] * 16))
    assert len(fitted.model_dump_json().encode()) <= 4096
    assert [(run.error[:5], run.error[-4:]) for run in fitted.runs] == [("first", "last")] * 16


def test_a_line_of_the_log_is_one_write_so_that_no_progress_lands_inside_it(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Mock())
    Display().print("[run0] step 64")
    assert sys.stderr.write.call_args_list == [call("[run0] step 64\n")]
