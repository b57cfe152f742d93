"""Every stored metric: as a frame, as the objective, as notes, and as the time that a curve leaves out."""

import json

import pandas
import pytest
from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.reports import report
from seedpod.reports.formatting import format_count
from seedpod_core.errors import InputError
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy, rising


def extra(run, step):
    """The slower rate has the lower cost. Seed 2 never gives `hits`, and `train/return` is in no evaluation's row."""
    is_slow = run.configuration.parameters["ppo.learningRate"] == 0.01
    row = {"train/return": step / 2} if step % 900 else {"eval/info/cost": (1 if is_slow else 5) + run.seed}
    if run.seed != 2:
        row["eval/info/hits"] = 3
    if is_slow and step == 9000 and run.seed:
        row["diagnosis/stillClimbing"] = run.seed
    return row


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    spec = study(seeds=3, search=rates(0.01, 0.1))
    return StoredStudy(tmp_path_factory.mktemp("out"), spec, rising, rows=20, extra=extra).finish().output.url


def test_metrics_has_every_row_and_is_written_as_csv(output, tmp_path):
    metrics = report(output).metrics()
    assert len(metrics) == 6 * 20
    last = metrics.query("run == 'c00-lr0.01-s1' and step == 9000").iloc[0]
    assert (last["ppo.learningRate"], last["eval/info/cost"], last["eval/score"]) == (0.01, 2, 11)
    CliRunner().invoke(app, ["report", output, "--to", f"{tmp_path}/r.csv", "--metrics", f"{tmp_path}/m.csv"])
    pandas.testing.assert_frame_equal(pandas.read_csv(tmp_path / "m.csv"), metrics, check_dtype=False, check_like=True)


def test_another_objective_gives_another_ranking(output, tmp_path):
    assert report(output).best.name == report(output, objective="cost").best.name == "c01-lr0.1"
    words = ["report", output, "--objective", "cost", "--goal", "minimize", "--json", "--to", f"{tmp_path}/r.json"]
    best = json.loads(CliRunner().invoke(app, words).stdout)["configs"][0]
    assert (best["name"], best["objective"], best["goal"], best["scores"]) == (
        "c00-lr0.01",
        "cost",
        "minimize",
        [1, 2, 3],
    )

    by_training = report(output, objective="train/return").best
    assert by_training.scores == [8550 / 2] * 3
    assert by_training.runs[0].curve[0].score == 450 / 2


def test_a_run_that_lacks_the_objective_is_named_and_has_not_failed(output):
    results = report(output, objective="eval/info/hits")
    assert [(config.scores, config.failed) for config in results.configs] == [([3, 3], 0)] * 2
    assert results.warnings == ["2 runs stored no eval/info/hits, and got no score: c00-lr0.01-s2 and c01-lr0.1-s2."]


def test_a_search_that_stopped_configurations_by_another_objective_is_warned_of(tmp_path):
    spec = study(search=rates(0.01, 0.1, halving={"graceSteps": 4500}))
    StoredStudy(tmp_path, spec, rising, extra=extra).finish()
    results = report(tmp_path, objective="cost", goal="minimize")
    assert [(config.iqm, config.steps) for config in results.configs] == [(5, 9000), (1, 4500)]
    assert "stopped configurations by their return" in results.warnings[0]


def test_a_bad_objective_is_named(output):
    with pytest.raises(InputError, match=r"no run has stored 'costs'. Choose from: eval/info/cost, eval/info/hits"):
        report(output, objective="costs")
    with pytest.raises(InputError, match="not maximize or minimize"):
        report(output, objective="cost", goal="min")
    with pytest.raises(InputError, match="Give that too"):
        report(output, goal="minimize")


def test_notes_on_learning_are_gathered_into_one_line(output):
    results = report(output)
    (note,) = results.plain()["notes"]
    assert note.startswith("c00-lr0.01 (2 of 3 seeds), as in c00-lr0.01-s1: The score was still climbing: it gained 1 ")
    assert all(note in form for form in (results.table(), results.html(), results._repr_html_()))
    assert [len(run["notes"]) for run in results.plain()["configs"][1]["runs"]] == [0, 1, 1]


@pytest.mark.parametrize(
    ("train", "compiles_at"), [({}, 450), ({"algorithm": "sac", "sac": {"warmupSteps": 2500}}, 2700)]
)
def test_the_time_axis_leaves_out_starting_and_compiling(tmp_path, train, compiles_at):
    def timings(run, step):
        """Each row takes a second. The run starts twice, in 8 s and in 2 s, and compiles once, in 7 s."""
        starts = {450: 8, 4950: 2}
        spent = sum(seconds for row, seconds in starts.items() if row <= step) + 7 * (step >= compiles_at)
        update = 0.5 + 7 * (step == compiles_at)
        return {"seconds": step / 450 + spent, "time/start": starts.get(step, 0), "time/update": update}

    search = {"parameters": {"environment.args.x": [1, 2]}, "halving": {"graceSteps": 4500}}
    StoredStudy(tmp_path, study(train=train, search=search), rising, rows=20, extra=timings).finish()
    results = report(tmp_path)
    assert list(results.figure("time").axes[0].lines[0].get_xdata()) == list(range(2, 21, 2))
    assert results.best.runs[0].curve[-1].seconds == 37


def test_only_round_steps_are_shortened():
    counts = (4096, 16_384, 24_000, 4500, 1_500_000, 1_003_520, 512)
    assert list(map(format_count, counts)) == ["4,096", "16,384", "24k", "4.5k", "1.5M", "1,003,520", "512"]
