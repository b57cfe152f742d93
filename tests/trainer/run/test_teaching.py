"""Curricula, shaping and fine-tuning, in real runs."""

import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.run.checkpoint_files import CheckpointContents
from seedpod_trainer.run.curriculum_state import gather_states
from tests.trainer.distributed.test_pods import Pods
from tests.trainer.runs import ROLLOUT

TASK = "tests.curriculum_toys:School"
SMALL = {
    "workers": 0,
    "environment.count": 2,
    "ppo": {"rolloutSteps": 8, "minibatchSize": 16, "epochs": 1, "overlap": False, "learningRate": 1e-5},
    "network": {"policyLayers": [3], "valueLayers": [3]},
    "evaluation": {"episodes": 1, "every": 16, "wrappers": []},
    "environment.wrappers": [{"name": "tests.curriculum_toys:Bonus"}],
}


def column(run, name):
    return {row["step"]: row[name] for row in RunStore(run).metrics() if name in row}


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """Resumed half-way."""
    run = tmp_path_factory.mktemp("teaching") / "parent"
    for steps in (32, 64):
        seedpod.train(TASK, run, steps=steps, settings=SMALL)
    return run


def test_a_curriculum_goes_on_after_a_resume_and_misses_no_score(parent):
    assert column(parent, "info/level") == {16: 6, 32: 14, 48: 22, 64: 30}
    curriculum = CheckpointContents.from_files(RunStore(parent).load("latest")[1]).curriculum
    assert list(curriculum.states[1]["School"]["state"]["scores"]) == [(16, -4), (32, -4), (48, -4)]
    assert curriculum.score == (64, -4)


def test_two_pods_share_the_score_and_simulator_processes_take_over_their_states(tmp_path):
    settings = {"task": TASK, "evaluation.every": ROLLOUT, "evaluation.episodes": 1, "ppo.overlap": True}
    with Pods(tmp_path, 2, "experience", "School", 3, settings) as pods:
        assert pods.statuses() == [0, 0]
    seedpod.train(TASK, pods.run, steps=4 * ROLLOUT, workers=2)
    assert list(column(pods.run, "info/level").values()) == [18, 50, 82, 114]
    assert list(column(pods.run, "info/told").values()) == [
        0,
        0,
        1,
        2,
    ]  # with overlap, a rollout begins an update early


def test_a_shaping_wrapper_stays_out_of_the_score(parent):
    assert (column(parent, "train/return")[64], column(parent, "eval/score")[64]) == (0, -4)
    assert seedpod.evaluate(parent, trust_code=True).score == -4


def test_a_child_inherits_names_what_differs_and_is_scored_at_step_0(parent, tmp_path, caplog):
    settings = {
        "initFrom": {"run": str(parent), "inherit": True},
        "evaluation.objective": "hit/sum",
        "environment.infoMetrics": ["hti/sum"],
    }
    seedpod.train(TASK, tmp_path, steps=16, workers=0, settings=settings)
    child = RunStore(tmp_path)
    assert (child.record().train.ppo.learning_rate, child.record().train.evaluation.every) == (1e-5, None)
    assert f"""step 64 of {parent}
Settings that differ from the parent's:
  evaluation.objective: "return" -> "hit/sum"
step 0 """ in child.logs()
    assert column(tmp_path, "eval/score") == {0: 1, 16: 1}
    assert (column(tmp_path, "info/level"), column(tmp_path, "info/told")) == ({16: 6}, {16: 1})
    assert [message[:8] for message in caplog.messages if "spelling" in message] == ["hti/sum:"]


def test_a_misspelt_evaluation_wrapper_is_refused_before_training(tmp_path):
    settings = SMALL | {"evaluation.wrappers": [{"name": "tests.curriculum_toys:Bonsu"}]}
    with pytest.raises(InputError, match=r"evaluation.wrappers: \S+Bonsu cannot be loaded"):
        seedpod.train(TASK, tmp_path, steps=16, settings=settings)
    assert not RunStore(tmp_path).exists()


def test_state_that_is_not_plain_data_is_refused():
    with pytest.raises(InputError, match=r"School.save_training_state\(\) must return plain data"):
        gather_states({0: {"School": {"state": {"level": object()}}}}, Group())
