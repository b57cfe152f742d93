import json
import subprocess
import sys

import pytest

import seedpod
from seedpod_trainer.evaluation import env_checker


@pytest.fixture(autouse=True)
def brief_play(monkeypatch):
    monkeypatch.setattr(env_checker, "_SPEED_STEPS", 100)
    monkeypatch.setattr(env_checker, "_SLOW_STEPS_PER_SECOND", 0)


def problems(report):
    return {finding.name: finding for finding in report.findings if finding.status in ("warning", "failed")}


@pytest.mark.parametrize(
    "task", ["cartpole", "hopper", "kuka", "tests.trainer.evaluation.flawed:Walk", "mpe2.simple_spread_v4:parallel_env"]
)
def test_correct_tasks_pass_every_check(task):
    report = seedpod.check(task)
    assert [finding.status for finding in report.findings] == ["ok"] * 5, report


@pytest.mark.parametrize(
    ("flaw", "name", "status", "expected_text"),
    [
        ("text", "spaces", "failed", "Text"),
        ("shape", "spaces", "failed", "has shape (2,)"),
        ("nan", "spaces", "failed", "the reward is nan"),
        ("mask", "spaces", "failed", "allows no action"),
        ("raises", "spaces", "failed", "flawed.py"),
        ("bounds", "spaces", "warning", "outside"),
        ("unseeded", "seeding", "warning", "np_random"),
        ("constant", "seeding", "warning", "same episode"),
        ("endless", "speed", "warning", "maxEpisodeSteps"),
        ("blind", "rendering", "warning", "no picture"),
    ],
)
def test_each_flaw_is_reported_by_the_right_check(flaw, name, status, expected_text):
    report = seedpod.check("tests.trainer.evaluation.flawed:Walk", settings={"environment.args.flaw": flaw})
    finding = problems(report)[name]
    assert (finding.status, report.fit) == (status, status == "warning")
    assert expected_text in finding.detail
    assert [each.name for each in report.findings if each.status == "failed"] in ([], [name])


def test_drawing_from_the_global_generators_passes_as_it_does_in_training():
    report = seedpod.check("tests.trainer.environments.quirky:GlobalDraws")
    assert list(problems(report)) == ["rendering"]


def test_a_slow_task_gets_an_estimate_of_core_hours(monkeypatch):
    monkeypatch.setattr(env_checker, "_SLOW_STEPS_PER_SECOND", float("inf"))
    assert "core-hours" in problems(seedpod.check("tests.trainer.evaluation.flawed:Walk"))["speed"].detail


def run_check(*arguments):
    command = [sys.executable, "-m", "seedpod", "check", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(("shared", "status", "exit_status"), [("true", "failed", 1), ("false", "ok", 0)])
def test_a_shared_pybullet_client_is_caught(shared, status, exit_status):
    process = run_check("tests.trainer.evaluation.flawed:Ball", "--set", f"environment.args.shared={shared}", "--json")
    checks = {check["name"]: check["status"] for check in json.loads(process.stdout)["checks"]}
    assert (checks["seeding"], checks["instances"], process.returncode) == ("ok", status, exit_status)


def test_an_environments_prints_stay_out_of_the_json(tmp_path):
    (tmp_path / "task.yaml").write_text(
        "task: tests.trainer.evaluation.flawed:Walk\nenvironment: {args: {flaw: chatty}}"
    )
    process = run_check(str(tmp_path / "task.yaml"), "--json")
    assert json.loads(process.stdout)["fit"]
    assert "stepping" in process.stderr


def test_an_unknown_task_is_bad_input():
    with pytest.raises(seedpod.InputError, match="Did you mean 'kuka'"):
        seedpod.check("kukka")
