"""Studies of every kind, with made-up scores, after some of their files or runs were deleted."""

import shutil

import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome, RenderOrder
from seedpod_core.planner import checks
from seedpod_core.runs import RunStore
from seedpod_core.spec.study import StudyResource
from seedpod_trainer.job import run_order
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.system.stopping import StopRequest
from tests.core.planner.simulation import Simulation, rates, study
from tests.core.runs.builders import new_run
from tests.sdk.reports.outputs import StoredStudy, rising, stored


@pytest.mark.parametrize(("index", "stretch"), [(0, "0 to 1,800"), (4, "3,600 to 5,400")])
def test_a_lost_metrics_file_before_the_last_is_reported(tmp_path, index, stretch):
    stored(tmp_path)
    run = tmp_path / "runs/seed0"
    chunks = sorted(run.glob("metrics/*"))
    lines = [line for chunk in chunks for line in chunk.read_text().splitlines(keepends=True)]
    shutil.rmtree(run / "metrics")
    for serial, line in enumerate(lines):
        RunStore(run).files.write(f"metrics/0001-{serial:07d}.jsonl", line.encode())
    assert seedpod.report(tmp_path).warnings == []
    (run / f"metrics/0001-{index:07d}.jsonl").unlink()
    for output in (tmp_path, run):
        [warning] = seedpod.report(output).warnings
        assert f"{run}/metrics has lost the rows from step {stretch}" in warning


def test_a_deleted_best_checkpoint_is_not_passed_over_in_silence(tmp_path, caplog):
    attempt = new_run(tmp_path).begin_attempt(RunStore(tmp_path).record().train, 0, {})
    for step, score in [(10, 9.0), (20, 1.0)]:
        attempt.add_metrics({"step": step, "eval/score": score})
        attempt.save_checkpoint(step, {"policy.npz": b""}, score)
    attempt.close()
    assert (RunStore(tmp_path).load("best")[0].step, caplog.text) == (10, "")
    shutil.rmtree(min(tmp_path.glob("checkpoints/*")))
    assert RunStore(tmp_path).load("best")[0].step == 20
    assert "has lost step 10, which scored best, so step 20 is used" in caplog.text


def test_deleting_failed_runs_hides_no_failure(tmp_path):
    def curve(run, step):
        fails = run.configuration.parameters["ppo.learningRate"] == 0.1 and run.seed and run.reached
        return Outcome(status="invalid", error="a bug") if fails else rising(run, step)

    stored(tmp_path, curve, seeds=3, search=rates(0.01, 0.1), render={"every": 4500})
    before = seedpod.report(tmp_path)
    failed = [run for run in before.runs if run.phase == "failed"]
    assert len(failed) == 2
    for run in failed:
        shutil.rmtree(run.location)
    after = seedpod.report(tmp_path)
    assert (after.status, after.best.name) == ("failed", "c00-lr0.01")
    assert after.plain()["verdict"] == before.plain()["verdict"]
    assert len(after.warnings) == 2


@pytest.fixture
def population(tmp_path):
    """c01 is copied to c02, which then replaces it with its own copy, c03."""

    def curve(run, step):
        return float(run.configuration.name[1:3])

    spec = study(search=rates(0.01, 0.1, population={"intervalSteps": 3600}))
    return StoredStudy(tmp_path, spec, curve).finish()


def test_a_deleted_copy_waits_until_its_deleted_parent_is_trained_again(population, tmp_path):
    *_, parent, copy = population.state.runs.values()
    for run in (parent, copy):
        shutil.rmtree(tmp_path / "runs" / run.name)
    ledger = population.ledger + population.output.reset_deleted_runs(population.ledger)
    resumed = Simulation.resumed(population.spec, ledger)
    assert list(resumed.state.segments) == [parent.name]
    resumed.step()
    assert set(resumed.state.segments) == {parent.name, copy.name}


def test_a_deleted_copy_is_not_failed_for_the_loss_of_its_stopped_parent(population, tmp_path):
    _, parent, copy, _ = population.state.runs.values()
    shutil.rmtree(tmp_path / "runs" / parent.name)
    assert population.output.reset_deleted_runs(population.ledger) == []
    shutil.rmtree(tmp_path / "runs" / copy.name)
    with pytest.raises(InputError, match=f"runs/{copy.name} has to be trained from a checkpoint of runs/{parent.name}"):
        population.output.reset_deleted_runs(population.ledger)
    assert population.output.load() == population.ledger


def test_a_render_job_does_not_take_lost_checkpoints_for_ones_yet_to_come(tmp_path):
    stored(tmp_path, seeds=2)
    runs = sorted(tmp_path.glob("runs/*"))
    for run in runs:
        shutil.rmtree(run / "checkpoints")
    order = RenderOrder(runs=[str(run) for run in runs])
    outcome = run_order(order.model_dump_json(), StopRequest(), Display())
    assert [failure.index for failure in outcome.video_failures] == [0, 1]
    assert "checkpoints has lost its files" in outcome.error


@pytest.mark.parametrize("levels", [40, 190])
def test_a_study_that_began_with_a_deep_key_is_resumed(tmp_path, monkeypatch, levels):
    spec = study(search={"parameters": {"environment.args" + ".a" * levels: [1, 2]}})
    resource = StudyResource.parse({"metadata": {"name": "study"}, "spec": spec.given()})
    with pytest.raises(InputError, match="nested more than 32 levels"):
        seedpod.run(resource, tmp_path)
    with monkeypatch.context() as patch:  # as a release without the limit wrote it
        patch.setattr(checks, "check_study_depth", lambda *arguments: None)
        StoredStudy(tmp_path, spec, rising).finish()
    assert seedpod.run(resource, tmp_path).status == "complete"
