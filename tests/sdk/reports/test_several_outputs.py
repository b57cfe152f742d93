"""Several outputs in one report or listing: the columns of their settings, and the pooling of single runs."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.reports import list_outputs, report
from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy, stored


def single_run(location, seed, score=None, source="a", **train):
    spec = resolve({"task": "pendulum", "steps": 9000, "seed": seed, **train})
    store = RunStore(location)
    store.create(spec)
    attempt = store.begin_attempt(spec, 0, {"sourceHash": source})
    if score is not None:
        attempt.add_metrics({"step": 9216, "eval/score": score})
        attempt.save_checkpoint(9216, {"policy.npz": b""})
        attempt.save_result(9000, Outcome(status="complete", step=9216, score=score))
    attempt.close()
    return store.url


def test_each_setting_that_differs_is_a_column_everywhere(tmp_path):
    searched = stored(tmp_path / "a", name="a", search=rates(0.01, 0.1), train={"ppo": {"epochs": 4}})
    fixed = stored(tmp_path / "b", name="b", train={"ppo": {"epochs": 3, "learningRate": 0.5}})
    results = report(searched, fixed)
    for frame in (results.frame(), results.curves(), results.metrics()):
        settings = frame[[column for column in frame if "." in column]].drop_duplicates()
        assert list(settings) == ["ppo.learningRate", "ppo.epochs"]
        assert sorted(settings.values.tolist()) == [[0.01, 4], [0.1, 4], [0.5, 3]]
    header, *rows = (line.split()[1:4] for line in results.table().splitlines()[1:5])
    assert header == ["name", "learningRate", "epochs"] and ["b", "0.5", "3"] in rows
    assert 'data-label="epochs">3<' in results.html()
    assert '"ppo.epochs"' in results.save(tmp_path / "r.csv")[0].read_text()


def test_runs_that_differ_only_in_seed_are_one_configuration(tmp_path):
    runs = [single_run(tmp_path / f"slow-s{seed}", seed, 10.0 + seed, workers=seed) for seed in (10, 2, 11)]
    runs += [single_run(tmp_path / f"fast/seed{seed}", seed, 50.0, ppo={"epochs": 2}) for seed in range(2)]
    results = report(*runs)
    assert [(config.label, config.scores) for config in results.configs] == [("fast", [50, 50]), ("slow", [12, 20, 21])]
    assert results.differences["seeds"] == [[2, 10, 11], [0, 1]]
    assert list(results.frame().run) == ["seed0", "seed1", "slow-s2", "slow-s10", "slow-s11"]
    assert results.tally() == "5 runs: 5 complete"
    with pytest.raises(InputError, match="is part of the output"):
        results.save(f"{runs[2]}/run.json")


@pytest.mark.parametrize(
    "other", [{"seed": 0}, {"seed": 1, "source": "b"}, {"seed": 1, "environment": {"args": {"g": 1}}}]
)
def test_a_seed_is_not_pooled_twice_nor_with_other_source_or_settings(tmp_path, other):
    results = report(single_run(tmp_path / "a", 0, 1.0), single_run(tmp_path / "b", score=2.0, **other))
    assert [config.scores for config in results.configs] == [[2], [1]]


def test_list_shows_the_runs_and_studies_under_a_location(location):
    stored(f"{location}/swing", seeds=2)
    single_run(f"{location}/old/one", 0, 7.0)
    single_run(f"{location}/started", 0)
    single_run(f"{location}/.hidden/run", 0)
    RunStore(f"{location}/broken").files.write("run.json", b"{")
    listed = json.loads(CliRunner().invoke(app, ["list", location, "--json"]).stdout)["outputs"]
    assert [[output[key] for key in ("name", "kind", "status", "runs", "score")] for output in listed] == [
        ["broken", "run", "unreadable", 0, None],
        ["old/one", "run", "complete", 1, 7],
        ["started", "run", "unfinished", 1, None],
        ["swing", "study", "complete", 2, 10.5],
    ]
    assert "is damaged" in listed[0]["error"]
    assert [(output.name, output.score) for output in list_outputs(f"{location}/swing")[1:]] == [
        ("runs/seed0", 10),
        ("runs/seed1", 11),
    ]
    assert len(report(f"{location}/swing").metrics()) == 20
    with pytest.raises(InputError, match="does not exist"):
        list_outputs(f"{location}/misspelt")


def test_a_redone_run_shows_with_its_earlier_score_in_every_form(tmp_path):
    simulation = StoredStudy(tmp_path, study(seeds=2), lambda run, step: 7.0 if run.redos else -3.0).finish()
    simulation.edit(redo={"seed1": "a full disk"})
    shutil.rmtree(tmp_path / "runs/seed1")  # which its trainer would move aside
    results = report(simulation.finish().output.url)
    assert (results.best.scores, results.best.flags) == ([-3, 7], ["1 redone"])
    warning = "seed1 of study was redone (a full disk). It had scored -3 at step 9k."
    assert all(warning in form for form in (results.table(), results.html(), results.plain()["warnings"][0]))
    assert results.plain()["configs"][0]["runs"][1]["redos"][0]["score"] == -3
    assert list(results.frame().redone) == [0, 1]
