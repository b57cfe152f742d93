import io

import pytest
from rich.console import Console

from seedpod.cluster import study_status as watching
from seedpod.cluster.display import display
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Progress
from seedpod_operator.client import ApiError


def study(phase="Running", ended=None, generation=1, message=""):
    run = {"name": "s0", "state": "Running", "step": 100, "score": 5.0, "message": message, "fromTheFuture": 1}
    conditions = [{"type": ended, "status": "True", "observedGeneration": 1}] if ended else []
    return {
        "metadata": {"name": "poles", "namespace": "team", "generation": generation},
        "spec": {"output": "gs://bucket/poles"},
        "status": {
            "observedGeneration": 1,
            "phase": phase,
            "message": message,
            "conditions": conditions,
            "runs": [run],
        },
    }


def test_a_study_that_was_just_extended_is_not_finished():
    assert watching.state_of(study("Succeeded", "Complete")).succeeded
    state = watching.state_of(study("Succeeded", "Complete", generation=2))
    assert (state.phase, state.finished, state.succeeded) == ("Pending", False, False)


@pytest.mark.parametrize(("phase", "status"), [("Invalid", InputError.exit_status), ("Failed", 1)])
def test_a_refusal_and_a_failure_exit_differently(phase, status):
    with pytest.raises(SeedpodError, match="the cause") as caught:
        watching.state_of(study(phase, "Failed", message="the cause")).raise_if_failed()
    assert caught.value.exit_status == status


@pytest.mark.parametrize(
    "line", ["plain", '{"kind": "progress"', '{"progress": 1}', '{"kind": "progress", "step": "x"}']
)
def test_what_an_environment_prints_is_not_progress(line):
    assert watching.progress_in(line) is None


def test_live_figures_replace_the_last_result():
    live = watching.progress_in(Progress(step=150, until=400, steps_per_second=30).model_dump_json())
    [run] = watching.state_of(study(), {"s0": live}).runs
    assert (run.step, run.steps, run.score, run.steps_per_second) == (150, 400, 5.0, 30)


def test_an_error_stays_text_in_every_display():
    text = "<img src=x> [/bold] {{ x }}"
    state = watching.state_of(study(message=f"{text}\x1b[2J"))
    terminal = Console(file=io.StringIO(), width=200)
    terminal.print(state.table())
    for shown in (terminal.file.getvalue(), str(state)):
        assert text in shown
        assert "\x1b" not in shown
    assert "<img" not in state._repr_html_()
    assert "&lt;img" in state._repr_html_()


def test_a_log_gets_a_line_only_when_something_is_new():
    log = Console(file=io.StringIO())
    with display(log) as show:
        for phase in ("Running", "Running", "Stalled"):
            show(watching.state_of(study(phase)))
    assert log.file.getvalue().splitlines() == ["poles: Running.", "s0: Running, step 100, score 5.", "poles: Stalled."]


def looks(*answers):
    remaining = iter(answers)

    def look():
        if isinstance(answer := next(remaining), int):
            raise ApiError(answer, f"status {answer}")
        return answer

    return look


def test_waiting_outlasts_a_restart_of_the_api_server_but_not_a_refusal(monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0)
    seen = watching.polled(looks("before", 0, 503, 403, 429, "after", 403), "It", None)
    assert [next(seen), next(seen)] == ["before", "after"]
    with pytest.raises(ApiError, match="403"):
        next(seen)


def test_a_timeout_says_that_the_study_goes_on():
    with pytest.raises(SeedpodError, match="goes on"):
        list(watching.polled(looks("once"), "It", 0))
