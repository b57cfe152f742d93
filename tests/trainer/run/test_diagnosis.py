import pytest

import seedpod
from seedpod_core.runs import RunStore, diagnosis
from seedpod_core.spec.train import TrainSpec
from tests.trainer.runs import ROLLOUT, SMALL


def train(task, run, updates, settings=None):
    every = {"evaluation.every": updates * ROLLOUT // 8, "environment.count": 8}
    seedpod.train(
        f"tests.trainer.run.unlearnable:{task}", run, steps=updates * ROLLOUT, settings=SMALL | every | (settings or {})
    )
    return diagnosis.notes(RunStore(run).metrics()[-1])


@pytest.mark.parametrize(
    ("task", "updates", "settings", "note"),
    [
        ("OutOfReach", 8, {}, "No reward was ever seen: every episode returned 0"),
        ("Endless", 8, {"evaluation.every": 10**9, "evaluation.episodes": 1}, "ended in the 256 steps"),
        ("Timid", 120, {"ppo.learningRate": 0.03, "ppo.schedule": "constant"}, "noise collapsed early"),
        ("TooWeak", 24, {}, "sit at their bounds"),
        ("Blind", 16, {}, "value function explains nothing"),
        ("Far", 16, {"ppo.schedule": "constant"}, "still climbing"),
    ],
)
def test_the_cause_is_named_at_the_end_and_stored(tmp_path, capsys, task, updates, settings, note):
    (stored,) = train(task, tmp_path, updates, settings)
    assert note in stored
    assert f"note: {stored}" in capsys.readouterr().err


def test_a_healthy_run_says_nothing(tmp_path, capsys):
    assert train("Healthy", tmp_path, 40) == []
    assert "note:" not in capsys.readouterr().err


def test_a_resumed_run_is_judged_as_a_whole(tmp_path):
    assert train("OutOfReach", tmp_path, 6) == []  # too short to tell
    assert len(train("OutOfReach", tmp_path, 10)) == 1


def findings(goal="maximize", **metrics):
    rows = [{"step": step, "train/episodes": 1} for step in range(1, 21)]
    for name, value_at in metrics.items():
        for row in rows:
            row[name.replace("_", "/")] = value_at(row["step"])
    return list(diagnosis.diagnose(TrainSpec.parse({"task": "any", "evaluation": {"goal": goal}}), rows))


def test_what_only_looks_like_a_fault_is_not_reported():
    assert findings(train_return=lambda _: 500, eval_return=lambda _: 500) == []  # solved from the start
    self_play = {
        "train_return": lambda _: 0,
        "eval_return": lambda step: step % 3,
        "ppo_explainedVariance": lambda _: 0,
    }
    assert findings(**self_play) == []
    assert findings(train_return=lambda step: min(step, 4), ppo_entropy=lambda step: 0.1**step) == []


def test_choices_that_freeze_before_any_gain_are_reported():
    frozen = findings(train_return=lambda step: step % 2, ppo_entropy=lambda step: 0.1**step)
    assert frozen == ["diagnosis/choicesCollapsed"]


@pytest.mark.parametrize("every", [1, 2, 4])
def test_a_steady_climb_is_reported_however_often_it_is_scored(every):
    assert findings(eval_score=lambda step: None if step % every else step) == ["diagnosis/stillClimbing"]
    assert findings(eval_score=lambda step: None if step % every else -(0.8**step)) == []


def test_climbing_follows_the_goal():
    falling = {"train_return": lambda step: step, "eval_score": lambda step: -(step**2)}
    assert findings("minimize", **falling) == ["diagnosis/stillClimbing"]
    assert findings("maximize", **falling) == []
