"""Reading outputs that are unfinished or had trouble."""

from seedpod.reports import report
from seedpod_core.orders import Outcome
from seedpod_core.planner import RenderEnded
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy, rising


def test_runs_that_are_ahead_of_the_stored_ledger_are_reported(tmp_path):
    spec = study(seeds=2, parallelism=1, search=rates(0.01, 0.1, population={"intervalSteps": 4500}))
    live = StoredStudy(tmp_path, spec, rising)
    assert "No run has started" in report(tmp_path).html()
    live.output.save(live.ledger)
    while not live.state.finished:
        live.step()
    behind = report(tmp_path)
    live.finish()
    final = report(tmp_path)
    assert (behind.status, final.status) == ("running", "complete")
    assert "Not finished" in behind.table()
    for results in (behind, final):
        copy = next(config for config in results.configs if config.parent)
        assert (copy.parent, copy.copied_at, copy.runs[1].parent) == ("c01-lr0.1", 4500, "c01-lr0.1-s1")
        assert "initFrom.checkpoint=4500" in copy.command
        assert sum(run.trained for run in results.runs) == 4 * 9000
    assert [(c.name, c.scores) for c in behind.configs] == [(c.name, c.scores) for c in final.configs]


def test_source_that_changed_midway_and_videos_that_failed_are_warned_of(tmp_path):
    live = StoredStudy(tmp_path, study(seeds=2, render={}), rising, provenance={"sourceHash": "a"})
    live.step()
    live.provenance = {"sourceHash": "b"}
    (render_job,) = live.step()
    live.record(RenderEnded.of(render_job, Outcome(status="failed", error="it cannot draw")))
    live.plan()
    results = report(live.finish().output.files)
    assert results.status == "complete"
    for text in (results.table(), results.html()):
        assert "source changed during study" in text
        assert "No video of 2 runs of study (seed0 and seed1): it cannot draw" in text
