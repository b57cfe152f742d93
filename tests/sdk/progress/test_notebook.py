from seedpod.progress.notebook import progress_html
from seedpod.progress.state import RunState
from tests.sdk.progress.states import local_state


def test_live_progress_keeps_text_as_text_and_shows_the_running_runs_of_a_large_study():
    runs = [RunState(name=f"run-{n:03}", state="Succeeded", step=9, steps=9, score=1.0) for n in range(100)]
    runs.append(RunState(name="z<i>", state="Running", step=3, steps=9, steps_per_second=1500))
    page = progress_html(local_state("big", 200, runs))
    assert "100 complete, 1 running, 99 pending" in page
    assert "z&lt;i&gt;" in page
    assert page.count("<progress") == 30
