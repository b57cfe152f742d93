"""What `report` returns and writes."""

import json

import pytest
from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.reports import report
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy, stored


def test_several_outputs_are_compared_with_how_they_differ(tmp_path):
    stored(tmp_path / "a", seeds=2)
    other = study(seeds=2, train={"ppo": {"epochs": 3}})
    provenance = {"versions": {"seedpod": "0.1.0"}, "commit": "abc"}
    StoredStudy(tmp_path / "b", other, lambda run, step: 50.0, provenance=provenance).finish()
    results = report(tmp_path / "a", tmp_path / "b")
    assert [(config.label, config.iqm) for config in results.configs] == [("study#2", 50), ("study#1", 10.5)]
    assert results.differences == {"ppo.epochs": [10, 3], "provenance.commit": [None, "abc"]}
    assert "ppo.epochs" in results.table() and "How the studies differ" in results.html()
    assert report(tmp_path / "a/runs/seed1").best.scores == [11]


def test_the_command_prints_json_and_writes_every_format(grid, tmp_path):
    files = [word for suffix in ("html", "json", "csv", "pdf", "svg") for word in ("--to", f"{tmp_path}/r.{suffix}")]
    ran = CliRunner().invoke(app, ["report", grid, "--json", "--curves", f"{tmp_path}/curves.csv", *files])
    best = json.loads(ran.stdout)["configs"][0]
    assert (best["parameters"], best["iqm"], len(best["scores"])) == ({"ppo.learningRate": 0.1}, 101.5, 4)
    assert best["interval"][0] < 101.5 < best["interval"][1]
    curve = json.loads((tmp_path / "r.json").read_text())["configs"][0]["runs"][0]["curve"]
    assert curve[-1] == {"step": 9000, "seconds": 10, "score": 100}
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + 14
    assert len((tmp_path / "curves.csv").read_text().splitlines()) == 1 + 140
    assert (tmp_path / "r-ranking.pdf").read_bytes().startswith(b"%PDF")
    assert "c01-lr0.1" in (tmp_path / "r-time.svg").read_text()


@pytest.mark.parametrize("record", ["study.json", "runs/seed0/run.json"])
def test_a_report_replaces_an_earlier_report_but_never_a_record_of_the_output(tmp_path, monkeypatch, record):
    stored(tmp_path, seeds=2)
    monkeypatch.chdir(tmp_path)
    before = (tmp_path / record).read_bytes()
    with pytest.raises(InputError, match="is part of the output"):
        report(".", to=record)
    assert (tmp_path / record).read_bytes() == before
    report(".", to="report.json")
    report(".", to="report.json")
    assert len(json.loads((tmp_path / "report.json").read_text())["configs"]) == 1


def test_data_frames_and_figures_hold_the_scores(grid):
    results = report(grid)
    frame = results.frame()
    assert frame[~frame.fresh].groupby("ppo.learningRate").score.max().to_dict() == {0.01: 13, 0.099: 102, 0.1: 103}
    assert list(results.curves().query("run == 'c01-lr0.1-s0'").score) == pytest.approx(range(10, 101, 10))
    assert results.figure().axes[0].lines[0].get_ydata()[-1] == 101.5


def test_bad_input_is_named(grid, tmp_path):
    for call, message in (
        (lambda: report(tmp_path), "is not a study's output"),
        (lambda: report(grid, grid), "given twice"),
        (lambda: report(grid, to=tmp_path / "r.docx"), "is written as .html"),
        (lambda: report(grid, to="gs://bucket/r.html"), "file on this machine"),
        (lambda: report(grid, to=f"{grid}/study.json/r.html"), "cannot write"),
    ):
        with pytest.raises(InputError, match=message):
            call()


RELEASED_ATTRIBUTES = {
    "config": "arena behind best_beats best_run born command confirmed flags interval iqm label name parameters parent "
    "phase rank runs scores searched_runs steps stopped study train",
    "run": "collapsed curve error fresh inherited invalid location name parent phase score scores seed trained videos",
    "study": "expected_runs finished location name settings video_errors warnings",
    "summary": "interval iqm scores",
    "point": "score seconds step",
    "group": "goal objective sign task",
}


def test_the_objects_in_the_results_keep_their_released_attributes(tmp_path):
    search = rates(0.01, 0.1, population={"intervalSteps": 4500})
    results = report(stored(tmp_path, search=search, confirm={"seeds": 1}))
    copy = next(config for config in results.configs if config.parent)
    objects = {
        "config": copy,
        "run": copy.runs[0],
        "study": results.studies[0],
        "summary": results.best.confirmed,
        "point": copy.runs[0].curve[0],
        "group": copy.arena,
    }
    for kind, names in RELEASED_ATTRIBUTES.items():
        assert [name for name in names.split() if not hasattr(objects[kind], name)] == [], kind
    assert (copy.arena, copy.born) == (("Pendulum-v1", "return", "maximize"), 4500)
    assert copy in results.rankings[copy.arena]


def test_a_warning_about_runs_is_in_every_form_of_the_report(grid):
    results = report(grid)
    results.studies[0].run_warnings.append("seed1 is <gone>.")
    assert results.warnings == results.plain()["warnings"] == ["seed1 is <gone>."]
    assert "seed1 is <gone>." in results.table()
    assert "seed1 is &lt;gone&gt;." in results.html()
    assert "seed1 is &lt;gone&gt;." in results._repr_html_()


def test_algorithms_whose_rollouts_end_at_different_steps_are_compared(tmp_path):
    def curve(run, step):
        is_sac = run.configuration.parameters["algorithm"] == "sac"
        return Outcome(status="complete", step=step + (8 if is_sac else 1240), score=float(is_sac))

    results = report(stored(tmp_path, curve, search={"parameters": {"algorithm": ["ppo", "sac"]}}))
    assert [(config.name, config.best_beats) for config in results.configs] == [("c01-sac", None), ("c00-ppo", 1)]
    assert results.best.command.count("--set algorithm=sac ") == 1 and "ppo." not in results.best.command


def test_outputs_of_two_algorithms_differ_in_that_and_not_in_each_of_its_settings(tmp_path):
    results = report(stored(tmp_path / "a"), stored(tmp_path / "b", train={"algorithm": "sac"}))
    assert results.differences["algorithm"] == ["ppo", "sac"]
    assert [key for key in results.differences if key.startswith(("ppo.", "sac."))] == []
