"""The view over several tasks: which configurations match, and how their scores are normalised."""

import json

import pytest
from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.reports import report
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from tests.sdk.reports.outputs import stored

FINAL = {("pendulum", 0.1): [-200, -400], ("pendulum", 0.2): [-800, None]}
FINAL |= {("cartpole", 0.1): [500, 300], ("cartpole", 0.2): [100, 200]}
UNTRAINED = {"pendulum": -1000, "cartpole": 0}


def curve(run, step):
    task, rate = (run.configuration.parameters[key] for key in ("task", "ppo.learningRate"))
    final = FINAL[task, rate][run.seed]
    if final is None:
        return Outcome(status="invalid", error="no")
    return float(final if step == 9000 else UNTRAINED[task])


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    search = {"parameters": {"task": ["pendulum", "cartpole"], "ppo.learningRate": [0.1, 0.2]}}
    return stored(tmp_path_factory.mktemp("tasks"), curve, seeds=2, search=search)


def test_scores_run_from_the_worst_evaluation_to_the_best_final_score(output, tmp_path):
    results = report(output)
    across = results.across_tasks
    assert across.scales == {"Pendulum-v1": (-1000, -200), "CartPole-v1": (0, 500)}
    best, other = across.methods
    assert (best.label, best.scores) == ("learningRate 0.1", {"Pendulum-v1": [1, 0.75], "CartPole-v1": [1, 0.6]})
    assert (best.iqm, best.interval) == (0.875, (0.675, 1))
    assert (other.scores["Pendulum-v1"], other.iqm) == ([0.25, 0], 0.225)
    assert across.profile(other).shares[::25] == [0.75, 0, 0]
    assert "learningRate 0.1  0.875  0.675 to 1" in results.table() and "A failed seed counts as 0" in results.table()
    assert "learningRate 0.2" in results.save(tmp_path / "f.svg")[-1].read_text()


def test_the_user_may_fix_a_scale(output, tmp_path):
    words = ["report", output, "--normalize", "cartpole=100,300", "--to", f"{tmp_path}/r.json"]
    CliRunner().invoke(app, words)
    best = json.loads((tmp_path / "r.json").read_text())["acrossTasks"]["methods"][0]
    assert (best["scores"]["CartPole-v1"], best["profile"]["thresholds"][-1]) == ([2, 1], 2)
    for scales, message in (({"ant": (0, 1)}, "no output has the task"), ({"cartpole": (5, 1)}, "a poor score and")):
        with pytest.raises(InputError, match=message):
            report(output, normalize=scales)


def test_separate_outputs_match_by_what_was_chosen_whatever_their_presets(tmp_path):
    def one(name, task, score, **train):
        train |= {"task": task, "evaluation": {"goal": "minimize"}}
        return stored(tmp_path / name, lambda run, step: score, name, train=train)

    outputs = [one("a", "pendulum", 1.0), one("b", "pendulum", 2.0, algorithm="sac")]
    outputs += [
        one("c", "kuka", 30.0, algorithm="sac"),
        one("d", "kuka", 10.0),
        one("e", "kuka", 20.0, algorithm="m:A"),
    ]
    across = report(*outputs).across_tasks
    assert [(method.label, method.iqm, method.interval) for method in across.methods] == [
        ("algorithm ppo", 1, None),
        ("algorithm sac", 0, None),
    ]
    assert "Left out: 1 configuration" in across.notes[-1]


def test_one_task_has_no_such_view(grid):
    assert report(grid).across_tasks is None
    with pytest.raises(InputError, match="each of several tasks"):
        report(grid).figure("tasks")
