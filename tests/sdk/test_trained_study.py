"""New questions for a study that really trained: scoring it again, repeating its winner, its videos and its export."""

import json
import shlex
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from typer.testing import CliRunner

import seedpod
from seedpod.cli.main import app
from seedpod.evaluating.sweeps import split_sweep
from seedpod.reports.commands import train_file_command, train_file_name
from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.runs.video_names import changed_videos
from seedpod_core.store import open_store
from tests.core.runs.builders import eventually
from tests.sdk.curves.boards import get
from tests.trainer.runs import SMALL

POWER = "environment.args.power"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two seeds at each of two powers. 600 steps are rounded up to three rollouts of 256."""
    settings = SMALL | {"evaluation.every": 300, "evaluation.episodes": 2}
    output = tmp_path_factory.mktemp("study")
    options = {"steps": 600, "seeds": 2, "search": {POWER: [1, 2]}, "output": output, "parallelism": 1}
    return seedpod.Study("lamp", "tests.sdk.lamp:Lamp", settings=settings, **options).run(progress=False)


@pytest.fixture
def output(results):
    return results.studies[0].location


def answer(*words):
    ran = CliRunner().invoke(app, [*map(str, words), "--json"])
    assert ran.stdout, ran.exception
    return json.loads(ran.stdout[ran.stdout.index("{") :]), ran.exception


def test_the_frames_join_at_the_step_that_was_really_scored(results):
    frame, curves, metrics = results.frame(), results.curves(), results.metrics()
    assert (set(frame.steps), set(frame.step)) == ({600}, {768})
    assert len(frame.merge(curves)) == 4
    assert list(frame.merge(metrics)["eval/score"]) == list(frame.score)
    assert list(curves.merge(metrics)["eval/score"]) == list(curves.score)
    assert seedpod.report(results.studies[0].location, objective="power", goal="minimize").best.scores == [1, 1]


def test_with_no_change_every_seed_repeats_its_score_also_from_a_bucket(results, output, gcs_url):
    folder, bucket = open_store(output), open_store(gcs_url)
    for name in folder.names():
        if "/events/" not in name:
            bucket.write(name, folder.read(name))
    again = seedpod.evaluate(gcs_url, trust_code=True)
    assert list(again.frame().score) == list(results.frame().score)
    assert again.table() == results.table().rpartition("\n\n")[0]


def test_a_sweep_scores_every_seed_at_each_value_and_keeps_each_episode(output, tmp_path):
    files = [word for suffix in ("csv", "svg") for word in ("--to", tmp_path / f"sweep.{suffix}")]
    options = ["--set", f"{POWER}=[5, 10, 200]", "--seed", 7, "--episodes", 3, "--trust-code"]
    printed, error = answer("eval", output, *options, *files)
    five, ten, blown = printed["conditions"]
    assert [condition["settings"] for condition in (five, ten)] == [{POWER: 5}, {POWER: 10}]
    for condition, score in ((five, 15), (ten, 30)):
        for config in condition["configs"]:
            assert config["scores"] == pytest.approx([score] * 2, abs=0.01)
            assert config["interval"][0] < config["iqm"] < config["interval"][1]
    episodes = ten["configs"][0]["runs"][1]["evaluation"]["episodes"]
    assert [(one["seed"], one["info"]) for one in episodes] == [(n, {"power": 10, "lastDigit": n}) for n in (7, 8, 9)]

    assert [config["failed"] for config in blown["configs"]] == [2, 2]
    assert "failed with power=200" in printed["warnings"][0] and "the lamp blew" in printed["warnings"][0]
    assert str(error).startswith("4 of the evaluations failed")
    assert f'"{POWER}",' in (tmp_path / "sweep.csv").read_text() and POWER in (tmp_path / "sweep.svg").read_text()


def test_a_sweep_gives_a_table_frames_and_a_figure(output):
    sweep = seedpod.evaluate(output, settings={POWER: np.array([10, 5])}, trust_code=True)
    header, *rows = (line.split() for line in sweep.table().splitlines()[1:6])
    assert header[:4] == ["name", "power", "eval", "power"]
    assert [[*row[:3], row[4]] for row in rows[:2]] == [["c01", "2", "10", "30"], ["c01", "2", "5", "15"]]
    assert sweep.frame().groupby(f"eval/{POWER}")["info/power"].mean().to_dict() == {5: 5, 10: 10}
    assert len(sweep.episodes()) == 2 * 4 * 2
    assert sweep.figure().axes[0].lines[0].get_xydata() == pytest.approx(np.array([[5, 15], [10, 30]]), abs=0.01)


def test_a_setting_that_holds_a_list_is_swept_only_by_a_list_of_lists(results):
    wrappers = [{"name": "a:B"}]
    assert split_sweep({"evaluation.wrappers": wrappers}, results.configs) == ({"evaluation.wrappers": wrappers}, [{}])
    settings = {"environment": {"wrappers": [[], wrappers], "max_episode_steps": (1, 2), "args": {"goal": [[0, 1]]}}}
    fixed, combinations = split_sweep(settings, results.configs)
    assert (fixed, len(combinations)) == ({}, 4)
    assert list(combinations[-1].items())[1:] == [("environment.maxEpisodeSteps", 2), ("environment.args.goal", [0, 1])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trust_code": False}, "add --trust-code"),
        ({"settings": {"ppo.epochs": [1, 2]}}, "a trained policy cannot change it"),
        ({"settings": {"environment.args.powre": [1, 2]}}, "powre"),
        ({"settings": {POWER: []}}, "the sweep has no values"),
        ({"settings": {"evaluation.objective": ["return", "length"]}}, "scored in one way"),
        ({"seed": -1}, "--seed"),
        ({"gui": True}, "a window shows one run"),
    ],
)
def test_bad_input_for_scoring_a_study_is_named(output, options, message):
    with pytest.raises(InputError, match=message):
        seedpod.evaluate(output, **{"trust_code": True} | options)


def learnt(run):
    """All that a run measured but for its timings, and its last weights."""
    store = RunStore(run)
    is_timing = ("time/", "speed/", "seconds")
    rows = [{key: value for key, value in row.items() if not key.startswith(is_timing)} for row in store.metrics()]
    return rows, store.load("latest")[1]["policy.npz"]


def test_the_reports_file_and_command_each_repeat_the_winner_exactly(results, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    for folder, command in (("file", train_file_command(results.best)), ("command", results.best.command)):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        results.save(train_file_name(results.best))
        trained, _ = answer(*shlex.split(command)[1:])
        assert RunStore(trained["run"]).record().train.evaluation.every == 300
        assert learnt(trained["run"]) == learnt(results.best_run.location)
    other_seed = next(run for run in results.best.runs if run is not results.best_run)
    assert learnt(other_seed.location) != learnt(results.best_run.location)


def test_export_takes_a_studys_best_run(results, output, tmp_path):
    printed, _ = answer("export", output, "--to", tmp_path / "study.npz")
    assert printed["run"] == results.best_run.location
    assert (tmp_path / "study.npz").read_bytes() == seedpod.export(printed["run"], tmp_path / "run.npz").read_bytes()


def test_a_video_under_other_settings_shows_them_and_is_kept_apart(results):
    store = RunStore(results.best_run.location)
    printed, _ = answer("render", store.url, "--set", f"{POWER}=10", "--seed", 5, "--trust-code")
    _, frame, *_ = imageio_ffmpeg.read_frames(printed["videos"][0])
    assert list(frame[:3]) == pytest.approx([200, 100, 0], abs=6)
    assert [f"{store.url}/{name}" for name in changed_videos(store.files, 5, {POWER: 10})] == printed["videos"]
    assert store.renders() == changed_videos(store.files, 5, {POWER: 9}) == []


def test_tensorboards_hparams_has_the_settings_that_vary_and_then_the_score(output):
    with seedpod.tensorboard(output, port=0) as board:

        def experiment():
            found = get(board.url, "plugin/hparams/experiment", request="{}")
            return found if found and found["metricInfos"][:1] and "." in get(board.url, "runs") else None

        eventually(experiment)
        columns = experiment()
    assert [column["name"] for column in columns["hparamInfos"]] == [POWER, "seed"]
    assert columns["metricInfos"][0]["name"]["tag"] == "eval/score"
