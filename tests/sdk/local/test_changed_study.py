"""A study's second day, with the real trainer: it grows, a run is redone, and another study starts from it."""

import json
import shutil
from pathlib import Path

import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.fine_tuning import parent_run
from seedpod_core.study_output import StudyOutput
from tests.sdk.local.test_running import TRAIN
from tests.trainer.runs import command

SETTING = "search.parameters.environment.args.setting"
REDONE = "c00-setting1-s0"


@pytest.fixture(scope="module", autouse=True)
def _folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    shutil.copy(Path(__file__).with_name("tasks.py"), folder / "dials.py")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SEEDPOD_CPUS", "1")
        yield


@pytest.fixture(scope="module")
def grown():
    spec = {"train": TRAIN, "seeds": [0, 3], "search": {"parameters": {"environment.args.setting": [1]}}}
    Path("study.yaml").write_text(json.dumps({"metadata": {"name": "dial"}, "spec": spec}))
    seedpod.Study.from_file("study.yaml").run(progress=False)
    Path(f"runs/dial/runs/{REDONE}/run.json").write_text("spoiled")
    process = command("run", "study.yaml", "--set", f"{SETTING}=[2, 1]", "--redo", f"runs/dial/runs/{REDONE}/")
    _, shown = process.communicate()
    assert process.returncode == 0, shown
    assert "The search has grown" in shown and f"{REDONE}: training again" in shown
    return StudyOutput("runs/dial")


def test_only_what_is_new_or_redone_trains(grown):
    started = [entry.run for entry in grown.load() if entry.kind == "started"]
    assert started == [REDONE, "c00-setting1-s3", REDONE, "c01-setting2-s0", "c01-setting2-s3"]
    (redo,) = grown.read_ledger().state.runs[REDONE].redos
    assert (redo.step, redo.score) == (64, 1)
    assert grown.files.read(f"redone/{REDONE}-1/run.json") == b"spoiled"
    assert grown.run(REDONE).record().labels.redone == 1
    assert not grown.inventory().problems


def test_a_mistaken_redo_changes_nothing(grown):
    ledger = grown.load()
    with pytest.raises(InputError, match="Did you mean c01-setting2-s3"):
        seedpod.Study.open("runs/dial").change({SETTING: [1, 2, 3]}).run(redo=["c01-setting2-3"])
    with pytest.raises(InputError, match="holds no study yet"):
        seedpod.run("study.yaml", "elsewhere", redo=[REDONE])
    assert grown.load() == ledger


def child(name, **spec):
    settings = {"workers": 0, "initFrom": {"run": "runs/dial", "inherit": True}, "ppo.epochs": 2}
    return seedpod.Study(name, "dials:Dial", steps=32, settings=settings, **spec)


def test_each_seed_starts_from_its_own_in_the_best_configuration(grown, capsys):
    results = child("tuned", seeds=[0, 3], confirm={"seeds": 1}).run()
    shown = capsys.readouterr().err
    assert "the same seed of c01-setting2, the best in runs/dial" in shown
    assert [line for line in shown.splitlines() if " -> " in line] == ["  ppo.epochs: 1 -> 2"]
    output = StudyOutput("runs/tuned")
    parents = {name: Path(output.run(name).record().parent.run).name for name in output.run_names()}
    assert parents == {"seed0": "c01-setting2-s0", "seed3": "c01-setting2-s3", "seed10000": "c01-setting2-s0"}
    assert [(point.step, point.score) for point in results.best_run.curve] == [(0, 2), (32, 2)]
    with pytest.raises(InputError, match="Add the seed to that study first"):
        child("tuned", seeds=[0, 3, 4]).run()


def test_a_parent_without_the_seed_or_a_final_ranking_is_refused(grown):
    assert parent_run("runs/dial", "dials:Dial", 3).url.endswith("c01-setting2-s3")
    with pytest.raises(InputError, match="has trained only the seeds 0, 3"):
        child("wide", seeds=2).run()
    assert not StudyOutput("runs/wide").exists()
    StudyOutput("unfinished").claim("dial", seedpod.Study.from_file("study.yaml").resource.spec)
    with pytest.raises(InputError, match="has not finished"):
        parent_run("unfinished", "dials:Dial", 0)
