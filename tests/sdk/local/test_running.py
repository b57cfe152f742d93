"""`seedpod run`, with the real trainer."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import psutil
import pytest
import yaml

from seedpod.local import run
from seedpod_core.errors import InputError
from seedpod_core.study_output import StudyOutput
from tests.core.planner.simulation import rates

TRAIN = {
    "task": "dials:Dial",
    "steps": 64,
    "workers": 0,
    "environment": {"count": 2},
    "network": {"policyLayers": [2], "valueLayers": [2]},
    "ppo": {"rolloutSteps": 16, "epochs": 1},
    "evaluation": {"episodes": 1, "objective": "setting"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("tasks.py"), tmp_path / "dials.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEDPOD_CPUS", "1")


def write_study(**spec):
    resource = {"kind": "Study", "metadata": {"name": "dial"}, "spec": {**spec, "train": TRAIN | spec.get("train", {})}}
    Path("study.yaml").write_text(yaml.safe_dump(resource))
    return "study.yaml"


@contextmanager
def seedpod(*words):
    process = subprocess.Popen(
        [sys.executable, "-m", "seedpod", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    while not condition():  # until pytest's time limit
        time.sleep(0.1)


def test_a_population_runs_to_its_videos_and_report_in_a_bucket(gcs_url):
    search = {"parameters": {"environment.args.setting": [1, 2]}, "population": {"intervalSteps": 32, "resample": 0}}
    seen = []
    results = run(write_study(search=search, render={}), gcs_url, on_progress=seen.append)
    assert [(config.scores, config.steps) for config in results.configs][::2] == [([2], 64), ([1], 32)]
    output = StudyOutput(gcs_url)
    copy = output.run(next(config for config in results.configs if config.parent).runs[0].name)
    assert copy.record().parent.plain() == {"run": f"{gcs_url}/runs/c01-setting2-s0", "step": 32}
    assert [row["step"] for row in copy.metrics()] == [64]
    assert (results.status, [len(run.videos) for run in results.runs]) == ("complete", [1, 1, 0])
    assert output.files.read("report.html").count(b"<video") == 2
    assert max(sum(one.phase == "running" for one in progress.runs) for progress in seen) == 1
    assert [line for progress in seen for line in progress.news if "stiff" in line] == ["warning: the dial is stiff"]
    last = asdict(seen[-1])
    assert (list(last), last["name"], last["total"]) == (["name", "total", "runs", "news"], "dial", 3)
    best = {"name": "c01-setting2-s0", "configuration": "c01-setting2", "phase": "complete", "step": 64, "steps": 64}
    assert best | {"score": 2, "steps_per_second": 0} in last["runs"]
    assert set(Path("cpus").read_text().split()) == {"1"}


def test_a_failed_run_fails_alone_and_is_tried_again_by_the_same_command():
    file = write_study(search={"parameters": {"environment.args.setting": [1, 2]}}, retries={"failures": 0})
    Path("crash-2").touch()
    with seedpod("run", file, "--json") as process:
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (1, "failed")
    assert [config["scores"] for config in json.loads(out)["configs"]] == [[1], []]
    assert "error: 1 of 2 runs failed" in err and "the dial broke" in err
    Path("crash-2").unlink()
    with seedpod("run", file) as process:
        out, err = process.communicate()
    assert process.returncode == 0
    assert "c01-setting2 ranks first" in out and "runs/dial/report.html" in out and "seedpod tensorboard" in out
    assert "c00" not in err
    with pytest.raises(InputError, match="would mix results"):
        run(write_study(search={"parameters": {"environment.args.setting": [1, 3]}}))


def test_a_study_goes_on_after_a_kill_and_after_ctrl_c():
    file = write_study(train={"steps": 3200})
    store = StudyOutput("out").run("seed0")
    Path("slow").touch()
    with seedpod("run", file, "--out", "out") as process:
        wait_for(lambda: store.exists() and store.metrics())
        with pytest.raises(InputError, match="Another process is running"):
            run(file, "out")
        trainers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_for(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in trainers))
    saved = store.checkpoints()[-1].step

    with seedpod("run", file, "--out", "out", "--json") as process:
        wait_for(lambda: store.metrics()[-1]["step"] > saved)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (130, "interrupted")
    assert store.checkpoints()[-1].step == store.metrics()[-1]["step"] > saved

    Path("slow").unlink()
    assert run(file, "out").status == "complete"
    assert [row["step"] for row in store.metrics()] == list(range(32, 3201, 32))
    ends = [entry.status for entry in StudyOutput("out").load() if entry.kind == "ended"]
    assert ends == ["interrupted", "interrupted", "complete"]


def test_sigterm_stops_even_a_trainer_that_is_only_starting():
    with seedpod("run", write_study(train={"steps": 10**9})) as process:
        wait_for(psutil.Process(process.pid).children)
        process.terminate()
        process.communicate()
    assert process.returncode == 143
    assert StudyOutput("runs/dial").load()[-1].status == "interrupted"


def test_a_task_that_cannot_be_made_is_bad_input_and_does_not_tie_up_the_output():
    with seedpod("run", write_study(train={"task": "dials:Dail"})) as process:
        out, err = process.communicate()
    assert (process.returncode, out) == (2, "")
    assert "Did you mean 'Dial'" in err and "Traceback" not in err
    assert "no_such" in run(write_study(train={"task": "no_such:Dial"})).runs[0].error


def test_a_trainer_that_is_killed_is_a_failure_that_says_so():
    def kill_the_trainer(progress):
        for child in set(psutil.Process().children()) - others:
            child.kill()

    others = set(psutil.Process().children())
    results = run(write_study(retries={"failures": 1, "backoffSeconds": 0}), on_progress=kill_the_trainer)
    assert "killed by signal 9" in results.runs[0].error
    assert [entry.status for entry in StudyOutput("runs/dial").load() if entry.kind == "ended"] == ["failed"] * 2


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"suspend": True}, "suspended"),
        ({"output": "pvc://claim/x"}, "only pods can write"),
        ({"train": {"task": "CartPol-v1"}}, r"study.yaml, line \d+.*Did you mean 'CartPole-v1'"),
        ({"search": {"parameters": {"ppo.learningRte": [1]}}}, r"study.yaml, line \d+.*learningRate"),
        ({"search": rates(0.1), "train": {"network": {"memory": "gru"}}}, "no combination is valid"),
    ],
)
def test_a_wrong_study_is_refused_before_anything_is_stored(spec, message):
    with pytest.raises(InputError, match=message):
        run(write_study(**spec))
    assert not os.path.exists("runs")
