import pytest

from seedpod.cluster.study_status import parse_progress, state_of
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Progress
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
    live = parse_progress(Progress(step=150, until=400, steps_per_second=30).model_dump_json())
    [run] = state_of(study_resource(), {"s0": live}).runs
    assert (run.step, run.steps, run.score, run.steps_per_second) == (150, 400, 5.0, 30)
