import csv
import io
import json
import shlex
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.reports import report
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from seedpod_core.planner import RenderEnded
from seedpod_core.spec.files import parse_assignments
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_core.statistics import interval
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy

HOSTILE = ["</style><script>alert(1)</script>", '=HYPERLINK("x")', "{{ 7*7 }} $x^$ \x1b[2J", "it's; -1", "true", "1e5"]


def rising(run, step):
    """The learning rate, in thousandths, is the final score of seed 0. Each further seed adds 1."""
    return (1000 * run.configuration.parameters.get("ppo.learningRate", 0.01) + run.seed % 100) * step / 9000


def stored(location, curve=rising, name="study", **fields):
    return StoredStudy(location, study(**fields), curve, name).finish().output.url


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("grid"), seeds=4, search=rates(0.01, 0.1, 0.099), confirm={"seeds": 2})


def test_the_ranking_is_by_iqm_with_every_seed_and_both_numbers_of_the_winner(grid):
    best, close, far = report(grid).configs
    assert (best.parameters, best.scores, best.iqm) == ({"ppo.learningRate": 0.1}, [100, 101, 102, 103], 101.5)
    assert best.interval == interval(best.scores)
    assert (best.confirmed.scores, close.confirmed) == ([100, 101], None)
    assert (close.best_beats, close.behind, far.best_beats, far.behind) == (11.5 / 16, False, 1, True)
    assert report(grid).best_run.location == f"{grid}/runs/c01-lr0.1-s3"
    assert "too few seeds to tell it from c02-lr0.099" in report(grid).table()


def test_three_seeds_are_too_few_however_wide_the_gap(location):
    results = report(stored(location, seeds=3, search=rates(0.001, 1.0)))
    assert results.configs[1].best_beats == 1
    assert "With 3 seeds there are too few to tell" in results.table()


def test_a_lower_score_can_be_the_better(tmp_path):
    results = report(stored(tmp_path, seeds=2, search=rates(0.1, 0.01), train={"evaluation": {"goal": "minimize"}}))
    assert (results.best.scores, results.best_run.seed, results.configs[1].best_beats) == ([10, 11], 0, 1)


def test_failed_and_collapsed_runs_are_flagged_and_kept(tmp_path):
    def curve(run, step):
        if run.name == "c01-lr0.1-s1":
            return Outcome(status="invalid", error="it diverged")
        return 0.0 if run.name == "c00-lr0.05-s0" and step > 8000 else rising(run, step)

    results = report(stored(tmp_path, curve, seeds=2, search=rates(0.05, 0.1)))
    assert [(config.scores, config.flags) for config in results.configs] == [
        ([0, 51], ["1 collapsed"]),
        ([100], ["1 failed"]),
    ]
    assert (results.status, len(results.frame())) == ("failed", 4)
    assert "100 failed" in results.table()
    assert "it diverged" in results.html()


def test_a_stopped_configuration_is_not_compared_at_unequal_steps(tmp_path):
    def curve(run, step):
        return rising(run, step) if step <= 4500 else -1.0

    results = report(stored(tmp_path, curve, search=rates(0.01, 0.1, halving={"graceSteps": 4500})))
    found = [(config.steps, config.iqm, config.best_beats, config.phase) for config in results.configs]
    assert found == [(9000, -1, None, "complete"), (4500, 5, None, "stopped")]


def test_each_task_is_ranked_by_itself(tmp_path):
    results = report(stored(tmp_path, search={"parameters": {"task": ["ant", "cartpole"], "ppo.learningRate": [1, 2]}}))
    ranked = [(config.comparison_group.task, config.rank, config.iqm) for config in results.configs]
    assert ranked == [
        ("AntBulletEnv-v0", 1, 2000),
        ("AntBulletEnv-v0", 2, 1000),
        ("CartPole-v1", 1, 2000),
        ("CartPole-v1", 2, 1000),
    ]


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
        assert (copy.parent, copy.born, copy.runs[1].parent) == ("c01-lr0.1", 4500, "c01-lr0.1-s1")
        assert "initFrom.checkpoint=4500" in copy.command
        assert sum(run.trained for run in results.runs) == 4 * 9000
    assert [(c.name, c.scores) for c in behind.configs] == [(c.name, c.scores) for c in final.configs]


def test_runs_in_mid_segment_are_ranked_at_an_evaluation_that_they_share(tmp_path):
    live = StoredStudy(tmp_path, study(seeds=2), rising)
    live.output.save(live.ledger)
    for run, until in zip(live.state.runs.values(), (2700, 5400), strict=True):
        live.score(run, until)
    for result in tmp_path.glob("runs/*/results/*"):
        result.unlink()
    best = report(tmp_path).best
    assert (best.steps, best.scores, best.flags) == (2700, pytest.approx([3, 3.3]), ["running"])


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


def test_source_that_changed_midway_and_videos_that_failed_are_warned_of(tmp_path):
    live = StoredStudy(tmp_path, study(seeds=2, render={}), rising, provenance={"sourceHash": "a"})
    live.step()
    live.provenance = {"sourceHash": "b"}
    (film,) = live.step()
    live.record(RenderEnded.of(film, Outcome(status="failed", error="it cannot draw")))
    live.plan()
    results = report(live.finish().output.files)
    assert results.status == "complete"
    for text in (results.table(), results.html()):
        assert "source changed during study" in text and "No video of 2 runs of study: it cannot draw" in text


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


def test_data_frames_and_figures_hold_the_scores(grid):
    results = report(grid)
    frame = results.frame()
    assert frame[~frame.fresh].groupby("ppo.learningRate").score.max().to_dict() == {0.01: 13, 0.099: 102, 0.1: 103}
    assert list(results.curves().query("run == 'c01-lr0.1-s0'").score) == pytest.approx(range(10, 101, 10))
    assert results.figure().axes[0].lines[0].get_ydata()[-1] == 101.5


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    def curve(run, step):
        return Outcome(status="invalid", error=HOSTILE[0]) if run.seed else -1.5

    search = {"parameters": {"environment.args.<b>": HOSTILE}}
    train = {"task": "=m:<img src=x>", "network": {"policyLayers": [3]}, "ppo": {"learningRate": 1e-5}}
    return report(stored(tmp_path_factory.mktemp("it's <i>"), curve, seeds=2, search=search, train=train))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_users_text_stays_text_in_the_page_the_terminal_and_the_figures(hostile, tmp_path):
    for page, scripts in ((Page(hostile.html()), 1), (Page(hostile._repr_html_()), 0)):
        assert set(HOSTILE) <= set(page.texts)
        assert (page.tags.count("script"), page.tags.count("img")) == (scripts, 0)
    assert "\x1b" not in hostile.table()
    assert all("<img" not in path.read_text().partition("-->")[2] for path in hostile.save(tmp_path / "f.svg"))


def test_no_cell_of_the_csv_is_a_formula_and_numbers_stay_numbers(hostile, tmp_path):
    rows = list(csv.DictReader(io.StringIO(hostile.save(tmp_path / "r.csv")[0].read_text())))
    assert (rows[0]["score"], rows[0]["task"]) == ("-1.5", "'=m:<img src=x>")
    assert {row["environment.args.<b>"] for row in rows} == {f"'{v}" if v[0] == "=" else v for v in HOSTILE}


def test_the_command_reproduces_each_configuration_exactly(hostile):
    for config in hostile.configs:
        _, _, task, _, _, _, steps, _, seed, *sets = shlex.split(config.command)
        given = with_settings({"task": task, "steps": steps, "seed": seed}, parse_assignments(sets[1::2]))
        assert resolve(given).plain() == config.train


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
