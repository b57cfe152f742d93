"""A run's life: resuming, extending, fine-tuning, evaluating and trusting."""

import shutil

import numpy as np
import pytest

import seedpod
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_trainer.environments import sequential
from seedpod_trainer.reporting.timing import PHASES
from tests.trainer.runs import ROLLOUT, SMALL, numbers_of, state_of, train

SETTINGS = {
    "environment.valueOnly": ["hint"],
    "environment.wrappers": [{"name": "tests.toys:Bonus", "args": {"amount": 1}}],
    "evaluation.every": 10 * ROLLOUT,
    "evaluation.objective": "miss",
    "evaluation.goal": "minimize",
    "logging.histograms": True,
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("aim")
    return out, train("Aim", out, 30, SETTINGS)


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained[0], tmp_path / "run")


def test_the_score_is_the_final_checkpoints_objective_and_eval_repeats_it(trained):
    run, result = trained
    evaluation = seedpod.evaluate(run, trust_code=True)
    assert result.score == evaluation.score == evaluation.info["miss"] < 0.15
    assert evaluation.mean > 3.4  # the wrapper adds 4
    assert set(evaluation.info) == {"miss", "hit"}
    scores = {row["step"]: row["eval/score"] for row in RunStore(run).metrics() if "eval/score" in row}
    assert list(scores) == [10 * ROLLOUT, 20 * ROLLOUT, 30 * ROLLOUT]
    assert seedpod.load_policy(run, "best").step == min(scores, key=scores.get)


def test_metrics_hold_info_numbers_and_times_that_add_up(trained):
    rows = RunStore(trained[0]).metrics()
    assert rows[-1]["info/hit"] > rows[0]["info/hit"]
    assert sum(row[f"time/{phase}"] for row in rows for phase in PHASES) == pytest.approx(rows[-1]["seconds"])
    assert all(sum(row[f"time/{phase}"] for row in rows) > 0 for phase in PHASES)


def test_the_policy_needs_no_value_only_key(trained):
    assert seedpod.load_policy(trained[0]).act({"target": [0.5]}) == pytest.approx([0.5], abs=0.2)


def test_eval_can_change_the_environment_but_not_the_policy(trained):
    assert seedpod.evaluate(trained[0], settings={"environment.args.sign": -1}, trust_code=True).score > 0.4
    with pytest.raises(seedpod.InputError, match=r"network.memory: a trained policy cannot change it"):
        seedpod.evaluate(trained[0], settings={"network.memory": "lstm"}, trust_code=True)
    with pytest.raises(seedpod.InputError, match="not the ones that the policy"):
        seedpod.evaluate(trained[0], settings={"environment.frameStack": 2}, trust_code=True)


def test_a_finished_run_only_reports_its_result_again(run, trained):
    before = RunStore(run).files.names()
    again = seedpod.train("tests.toys:Aim", run)
    assert (again.status, again.score, again.resumed_from) == ("complete", trained[1].score, 30 * ROLLOUT)
    assert RunStore(run).files.names() == before


def test_more_steps_extend_a_run_with_its_optimiser_statistics_and_schedule(run):
    result = seedpod.train("tests.toys:Aim", run, steps=32 * ROLLOUT, workers=1)
    assert (result.resumed_from, result.steps) == (30 * ROLLOUT, 32 * ROLLOUT)
    state = state_of(run).policies["policy"]
    assert state.adam_steps == 32 * 8
    assert state.returns.count == state.actor.normalizers["vector"].count == 32 * ROLLOUT
    rows = RunStore(run).metrics()
    assert [row["step"] for row in rows] == list(range(ROLLOUT, 33 * ROLLOUT, ROLLOUT))
    assert rows[-1]["ppo/learningRate"] == pytest.approx(3e-3 / 32)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ppo.learning_rate": 1e-4}, "ppo.learningRate was 0.003, now 0.0001.*initFrom"),
        ({"network.memory": "lstm"}, "network.memory was 'none', now 'lstm'"),
        ({"seed": 5}, "seed was 0, now 5"),
        ({"steps": 100}, "steps was 7680, now 100"),
    ],
)
def test_other_changes_are_refused_with_the_difference(trained, settings, message):
    with pytest.raises(seedpod.InputError, match=message):
        seedpod.train("tests.toys:Aim", trained[0], settings=settings)


@pytest.mark.parametrize(("keep", "updates", "adam_steps"), [("weights", 1, 8), ("everything", 31, 31 * 8)])
def test_a_child_starts_from_its_parent(run, tmp_path, keep, updates, adam_steps):
    settings = SETTINGS | {"initFrom": {"run": str(run), "keep": keep}, "ppo.learningRate": 1e-9, "ppo.noiseDecay": 1}
    result = train("Aim", tmp_path / "child", updates, settings, scale=2)
    child, parent = state_of(tmp_path / "child"), state_of(run)
    assert (result.resumed_from, child.policies["policy"].adam_steps) == (0, adam_steps)
    assert child.policies["policy"].actor.normalizers["vector"].count == 31 * ROLLOUT
    np.testing.assert_allclose(numbers_of(child)["weights"], numbers_of(parent)["weights"], atol=1e-6)
    assert RunStore(tmp_path / "child").record().parent.plain() == {"run": str(run), "step": 30 * ROLLOUT}


def test_a_parent_with_another_network_is_refused(run, tmp_path):
    with pytest.raises(seedpod.InputError, match="initFrom: the checkpoint's policy network is"):
        train("Aim", tmp_path / "child", 1, SETTINGS | {"initFrom.run": str(run), "network.policyLayers": [8]})
    assert not RunStore(tmp_path / "child").exists()


def test_own_code_is_told_the_step_watched_for_changes_and_run_only_on_trust(tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    source, diary, marker, run = (tmp_path / name for name in ("my_arm.py", "diary", "imported", "run"))
    source.write_text(f"from tests.toys import Aim\nopen({str(marker)!r}, 'w').close()\n")
    settings = SMALL | {"workers": 1, "environment.args.diary": str(diary)}
    seedpod.train("my_arm:Aim", run, steps=2 * ROLLOUT, settings=settings)
    assert "has changed" not in caplog.text
    source.write_text(source.read_text() + "# edited\n")
    seedpod.train("my_arm:Aim", run, steps=3 * ROLLOUT)
    assert "the source of my_arm:Aim has changed" in caplog.text
    assert list(dict.fromkeys(diary.read_text().splitlines())) == ["0 512", "256 512", "512 768"]

    marker.unlink()
    for verb in (seedpod.evaluate, seedpod.render):
        with pytest.raises(seedpod.InputError, match=r"my_arm:Aim.*--trust-code"):
            verb(run)
    seedpod.load_policy(run)
    assert not marker.exists()
    seedpod.evaluate(run, trust_code=True)
    assert marker.exists()


def test_a_path_among_a_strangers_arguments_needs_trust_too(tmp_path):
    RunStore(tmp_path).create(resolve({"task": "cartpole", "evaluation": {"args": {"models": ["../arm.xml"]}}}))
    with pytest.raises(seedpod.InputError, match=r"\.\./arm.xml.*--trust-code"):
        seedpod.evaluate(tmp_path)


def test_an_episode_that_never_ends_is_cut_off_in_evaluation(tmp_path, caplog):
    sequential._warn_of_fallback_limit.cache_clear()
    assert train("Counter", tmp_path, 1, {"evaluation.episodes": 1}, length=-1).score == sum(range(10_001))
    assert "cut off after 10,000 steps" in caplog.text


def test_a_task_that_cannot_render_says_so(trained):
    with pytest.raises(seedpod.InputError, match="cannot be rendered"):
        seedpod.render(trained[0], trust_code=True)


def test_a_missing_objective_names_the_numbers_that_there_are(trained):
    with pytest.raises(seedpod.InputError, match=r"no number 'wins'.*hit, length, miss, return"):
        seedpod.evaluate(trained[0], settings={"evaluation.objective": "wins"}, trust_code=True)


def test_a_gpu_that_is_not_there_is_an_error(tmp_path):
    from seedpod_trainer.networks.runtime import tf

    if tf.config.list_physical_devices("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(seedpod.InputError, match="no GPU"):
        train("Aim", tmp_path, 1, {"device": "gpu"})
