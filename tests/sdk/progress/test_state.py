import io
from typing import get_args

from rich.console import Console

from seedpod.cluster.study_status import state_of
from seedpod.progress.state import STATE_OF_PHASE, RunState, phase_of
from seedpod_core.planner import Phase
from tests.sdk.cluster.resources import study_resource


def test_an_error_stays_text_in_every_display():
    text = "<img src=x> [/bold] {{ x }}"
    state = state_of(study_resource(message=f"{text}\x1b[2J"))
    terminal = Console(file=io.StringIO(), width=200)
    terminal.print(state.table())
    for shown in (terminal.file.getvalue(), str(state)):
        assert text in shown
        assert "\x1b" not in shown
    assert "<img" not in state._repr_html_()
    assert "&lt;img" in state._repr_html_()


def test_every_phase_of_the_planner_has_a_state_of_its_own():
    for phase in get_args(Phase):
        assert phase_of(RunState(name="seed0", state=STATE_OF_PHASE[phase])) == phase


def test_the_json_of_a_state_has_the_released_keys():
    data = state_of(study_resource()).plain()
    assert (
        " ".join(data) == "name namespace output phase message finished succeeded backend counts best runs tensorboard"
    )
    assert (
        " ".join(data["runs"][0]) == "name state step steps score stepsPerSecond failures disruptions workload message"
    )
