import pytest

from seedpod.cluster.study_status import parse_progress, state_of, updated_from_log
from seedpod.progress.state import RunState
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Progress, RunProgress
from tests.sdk.cluster.resources import study_resource


def test_a_study_that_was_just_extended_is_not_finished():
    assert state_of(study_resource("Succeeded", "Complete")).succeeded
    state = state_of(study_resource("Succeeded", "Complete", generation=2))
    assert (state.phase, state.finished, state.succeeded) == ("Pending", False, False)


@pytest.mark.parametrize(("phase", "status"), [("Invalid", InputError.exit_status), ("Failed", 1)])
def test_a_refusal_and_a_failure_exit_differently(phase, status):
    with pytest.raises(SeedpodError, match="the cause") as caught:
        state_of(study_resource(phase, "Failed", message="the cause")).raise_if_failed()
    assert caught.value.exit_status == status


@pytest.mark.parametrize(
    "line", ["plain", '{"kind": "progress"', '{"progress": 1}', '{"kind": "progress", "step": "x"}']
)
def test_what_an_environment_prints_is_not_progress(line):
    assert parse_progress(line) is None


def test_live_figures_replace_the_last_result():
    log = [Progress(step=step, until=400, steps_per_second=30).model_dump_json() for step in (100, 150)]
    [stored] = state_of(study_resource()).runs
    run = updated_from_log({"s0": stored}, ["s0"], [*log, "a print"])["s0"]
    assert (run.step, run.steps, run.score, run.steps_per_second) == (150, 400, 5.0, 30)


def test_only_the_run_whose_turn_it_is_trains_in_a_shared_pod():
    states = {name: RunState(name=name, state="Running") for name in "abc"}
    log = [RunProgress(run=run, step=step, until=9, steps_per_second=1).model_dump_json() for run, step in ["a9", "b3"]]
    runs = updated_from_log(states, list("abc"), log).values()
    figures = [(run.state, run.step, run.steps_per_second) for run in runs]
    assert figures == [("Running", 9, None), ("Running", 3, 1), ("Waiting", 0, None)]
