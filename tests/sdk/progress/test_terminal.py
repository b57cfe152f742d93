import io

from rich.console import Console

from seedpod.cluster.study_status import state_of
from seedpod.progress import terminal
from seedpod.progress.state import RunState
from seedpod.progress.terminal import terminal_display
from tests.sdk.cluster.resources import study_resource
from tests.sdk.progress.states import local_state

RUNNING = RunState(name="seed0", state="Running", step=100, steps=7100, score=-5.0, steps_per_second=100)


def shown_on_a_terminal(state):
    console = Console(file=io.StringIO(), force_terminal=True, width=120, _environ={"TERM": "xterm"})
    with terminal_display(console) as show:
        show(state)
    return console.file.getvalue()


def test_a_terminal_shows_score_speed_and_time_left():
    text = shown_on_a_terminal(local_state("s", 3, [RUNNING], ["[red]news\x1b"]))
    assert "score -5, 100 steps/s, 1:10 left" in text
    assert "1 running, 2 pending" in text
    assert r"[red]news\x1b" in text


def test_a_terminal_shows_a_submitted_study_as_a_table():
    text = shown_on_a_terminal(state_of(study_resource()))
    assert "STEPS/S" in text
    assert "Output: gs://bucket/poles" in text


def test_a_log_gets_local_news_at_once_and_figures_at_intervals(monkeypatch):
    log = Console(file=io.StringIO())
    with terminal_display(log) as show:
        show(local_state("s", 3, [RUNNING], ["news"]))
        monkeypatch.setattr(terminal, "_LOG_INTERVAL_SECONDS", 0)
        show(local_state("s", 3, [RUNNING]))
    figures = "seed0: step 100 of 7,100, score -5, 100 steps/s, 1:10 left"
    assert log.file.getvalue().splitlines() == ["news", figures, "s: 1 running, 2 pending"]


def test_a_log_gets_a_line_only_when_something_is_new():
    log = Console(file=io.StringIO())
    with terminal_display(log) as show:
        for phase in ("Running", "Running", "Stalled"):
            show(state_of(study_resource(phase)))
    assert log.file.getvalue().splitlines() == ["poles: Running.", "s0: Running, step 100, score 5.", "poles: Stalled."]
