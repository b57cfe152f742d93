"""Runs that start from demonstrations."""

import shutil

import minari
import numpy as np
import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_trainer.algorithms import cloning
from seedpod_trainer.algorithms.sac import learner as sac_learner
from tests.toys import Aim, Signal
from tests.trainer.algorithms.goal_toys import Needle
from tests.trainer.algorithms.sac.runs import SMALL_SAC, contents_of, train_sac
from tests.trainer.demonstrations.datasets import demonstrate, head_for_the_goal, name_the_cue, say_the_target
from tests.trainer.runs import ROLLOUT, SMALL, state_of, train

NEEDLE = "tests.trainer.algorithms.goal_toys:Needle"


@pytest.fixture(autouse=True)
def short_cloning(monkeypatch):
    monkeypatch.setattr(cloning, "GRADIENT_STEPS_RANGE", (400, 400))


@pytest.fixture(scope="module")
def needle(tmp_path_factory):
    return demonstrate(tmp_path_factory.mktemp("data") / "needle-v0", Needle(), head_for_the_goal, 150)


@pytest.mark.parametrize("settings", [SMALL, SMALL_SAC], ids=["ppo", "sac"])
def test_the_first_updates_keep_what_was_cloned(tmp_path, needle, settings, monkeypatch):
    monkeypatch.undo()  # a precise clone takes the full number of gradient steps
    evaluation = {"every": ROLLOUT, "episodes": 30, "objective": "is_success"}
    settings = settings | {"demonstrations.data": needle, "evaluation": evaluation}
    seedpod.train(NEEDLE, tmp_path, steps=8 * ROLLOUT, settings=settings)
    rows = RunStore(tmp_path).metrics()
    assert [row["step"] for row in rows] == list(range(0, 9 * ROLLOUT, ROLLOUT))
    assert min(row["eval/score"] for row in rows) > 0.95
    assert min(row["train/return"] for row in rows[1:]) > -2.5  # with their noise; the demonstrator gets about -2


def test_a_clone_is_a_whole_run_that_is_extended_and_never_cloned_again(tmp_path, monkeypatch):
    data = demonstrate(tmp_path / "cue-v0", Signal(), name_the_cue)
    run = tmp_path / "run"
    result = train("Signal", run, 0, {"demonstrations.data": data})
    assert (result.status, result.steps, result.score) == ("complete", 0, 1)
    assert seedpod.evaluate(run, checkpoint=0, trust_code=True).mean == 1
    assert len(seedpod.render(run, checkpoint="best", trust_code=True)) == 1
    assert seedpod.load_policy(seedpod.export(run, tmp_path / "p.npz")).act({"asked": 1, "cue": [0, 0, 1]}) == 7
    report = seedpod.report(run)
    assert report.best.scores == [1]
    assert "<svg" in report.html()
    cloned = state_of(run).policies["policy"].actor
    assert cloned.normalizers["vector"].mean[:2].tolist() == [0, 1]
    assert cloned.normalizers["vector"].variance[:2].tolist() == [1, 1]  # these never changed

    monkeypatch.delattr(cloning, "clone_policy")
    moved = shutil.move(data, tmp_path / "moved")
    assert train("Signal", run, 1, {"demonstrations.data": str(moved)}).score == 1
    after_one_update = state_of(run).policies["policy"]
    assert after_one_update.adam_steps > 0
    for name, weights in cloned.weights.items():  # only the value network has learned
        np.testing.assert_array_equal(after_one_update.actor.weights[name], weights)

    inherit = {"initFrom": {"run": str(run), "keep": "everything"}}
    assert train("Signal", tmp_path / "child", 2, inherit | {"demonstrations.data": str(moved)}).score == 1
    other = demonstrate(tmp_path / "cue-v1", Signal(), name_the_cue, 3)
    with pytest.raises(InputError, match="the dataset has changed"):
        train("Signal", tmp_path / "stranger", 2, inherit | {"demonstrations.data": other})
    shutil.copytree(other, moved, dirs_exist_ok=True)
    for updates in (1, 2):
        with pytest.raises(InputError, match="the dataset has changed"):
            train("Signal", run, updates)


@pytest.mark.parametrize(
    ("settings", "args"),
    [
        ({"network.memory": "gru", "network.memorySize": 8, "ppo.sequenceLength": 4}, {"delay": 2}),
        ({"environment.frameStack": 3}, {"delay": 2, "pixels": True}),
    ],
    ids=["memory", "stacked images"],
)
def test_a_cue_that_has_gone_is_remembered(tmp_path, settings, args):
    data = demonstrate(tmp_path / "cue-v0", Signal(**args), name_the_cue)
    assert train("Signal", tmp_path / "run", 0, settings | {"demonstrations.data": data}, **args).score == 1


def test_state_dependent_noise_is_fitted_to_the_demonstrators_own(tmp_path):
    rng = np.random.default_rng(0)
    data = demonstrate(tmp_path / "aim-v0", Aim(), lambda *seen: say_the_target(*seen) / 2 + rng.normal(0, 0.2), 100)
    settings = {"demonstrations.data": data, "network.noise": "stateDependent", "environment.valueOnly": ["hint"]}
    train("Aim", tmp_path / "run", 0, settings)
    actor = state_of(tmp_path / "run").policies["policy"].actor
    targets = np.linspace(-0.8, 0.8, 50, dtype=np.float32)[:, None]
    mean, hidden, _ = actor.forward({"vector": targets}, actor.initial_state(50), None)
    assert np.abs(mean - targets / 2).mean() < 0.06
    assert np.sqrt(np.mean(np.square(hidden) @ np.square(actor.noise_scale))) == pytest.approx(0.2, abs=0.03)


def test_sac_goes_on_from_masked_discrete_demonstrations(tmp_path):
    data = demonstrate(tmp_path / "cue-v0", Signal(masks="info"), name_the_cue)
    assert train_sac("Signal", tmp_path / "run", 2, {"demonstrations.data": data}, masks="info").score == 1
    assert RunStore(tmp_path / "run").metrics()[-1]["sac/cloningLoss"] < 0.2


def test_a_resumed_sac_run_draws_a_quarter_from_the_demonstrations_and_relabels_them(tmp_path, needle, monkeypatch):
    settings = {"demonstrations.data": needle}
    train_sac(NEEDLE, tmp_path, 0, settings)
    monkeypatch.delattr(cloning, "clone_policy")
    blocks = []
    draw = sac_learner.SacLearner._draw_block
    monkeypatch.setattr(sac_learner.SacLearner, "_draw_block", lambda *a: blocks.append(draw(*a)) or blocks[-1])
    train_sac(NEEDLE, tmp_path, 1, settings)
    assert contents_of(tmp_path).snapshot.step == ROLLOUT

    episodes = list(minari.MinariDataset(f"{needle}/data"))
    goal_at = {
        position.tobytes(): episode.observations["desired_goal"][0]
        for episode in episodes
        for position in episode.observations["achieved_goal"]
    }

    def keeps_its_goal(transitions):
        """For each transition that is a demonstrated one."""
        rows = transitions.observation["vector"].reshape(-1, 8)
        return [(goal_at[row[:4].tobytes()] == row[4:]).all() for row in rows if row[:4].tobytes() in goal_at]

    (block,) = blocks
    kept = keeps_its_goal(block.transitions)
    assert len(kept) == block.transitions.reward.size / 4
    assert 0.15 < np.mean(kept) < 0.6  # a fifth is not relabelled, and some episodes end exactly on their goal
    assert keeps_its_goal(block.demonstrated) == [True] * block.demonstrated.reward.size
