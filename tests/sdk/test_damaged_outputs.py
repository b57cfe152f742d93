"""Every command on a small stored study that has been copied, synced or tidied badly."""

import json
import os
import re
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest

import seedpod
from seedpod.curves.event_copy import EventCopier
from seedpod.runs import _stores_at
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.store import open_store
from seedpod_trainer.reporting.writers.event_records import read_events

STORED = Path(__file__).parents[1] / "promise/formats/1"
STUDY_FILE = STORED / "study.yaml"
FILES = sorted(path.relative_to(STORED / "study").as_posix() for path in STORED.glob("study/**/*") if path.is_file())
BEST, STOPPED = "c00-lr0.001-s0", "c01-lr0.01-s0"
COPY_NAMES = ["{stem} copy{suffix}", "{stem}{suffix}.bak", "{stem} (1){suffix}", "{stem} (conflicted copy){suffix}"]


def copy_of_study(folder):
    return shutil.copytree(STORED / "study", folder / "study")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def ranking(results):
    return results.status, [(config.name, config.steps, config.scores) for config in results.configs]


def action(policy):
    return policy.act(np.array([1, 0, 0.5], np.float32)).tolist()


def exported(study, scratch):
    seedpod.export(study / "runs" / BEST, scratch / "policy.npz")
    return action(seedpod.load_policy(scratch / "policy.npz"))


def curves(study, scratch):
    EventCopier(open_store(study), scratch / "curves").refresh()
    files = sorted(scratch.glob("curves/*/*"))
    return {file.parent.name: [event.step for event in read_events(file.read_bytes())] for file in files}


COMMANDS = {
    "report": lambda study, scratch: seedpod.report(study),
    "eval": lambda study, scratch: seedpod.evaluate(study / "runs" / BEST, episodes=1).returns,
    "load_policy": lambda study, scratch: action(seedpod.load_policy(study / "runs" / BEST)),
    "export": exported,
    "render": lambda study, scratch: [Path(store.url).name for store in _stores_at(study)],
    "tensorboard": curves,
    "run": lambda study, scratch: seedpod.run(STUDY_FILE, study),
}


def answer_and_messages(command, study, scratch, caplog):
    caplog.clear()
    try:
        answer = COMMANDS[command](study, scratch)
    except SeedpodError as error:
        return None, f"{error} {caplog.text}"
    if isinstance(answer, seedpod.Results):
        return ranking(answer), " ".join([*answer.warnings, caplog.text])
    return answer, caplog.text


@pytest.fixture(scope="module")
def right_answers(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("intact")
    study = copy_of_study(scratch)
    answers = {name: command(study, scratch) for name, command in COMMANDS.items()}
    assert not answers["report"].warnings
    return answers | {name: ranking(answers[name]) for name in ("report", "run")}


@pytest.fixture(autouse=True)
def _no_syncing(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize("damage", ["deleted", "cut", "duplicated"])
def test_each_command_is_right_or_names_the_file_and_the_remedy(tmp_path, caplog, right_answers, damage):
    random = Random(damage)
    for number, name in enumerate(FILES):
        scratch = tmp_path / str(number)
        study = copy_of_study(scratch)
        path = study / name
        if damage == "deleted":
            path.unlink()
        elif damage == "cut":
            os.truncate(path, random.randrange(path.stat().st_size - 1))
        else:
            shutil.copy(path, path.with_name(random.choice(COPY_NAMES).format(stem=path.stem, suffix=path.suffix)))
        before = contents(study)

        for command, right in right_answers.items():
            answer, messages = answer_and_messages(command, study, scratch, caplog)
            case = f"{command} with {name} {damage}: {messages}"
            if damage == "duplicated":
                assert (answer, messages.strip()) == (right, ""), case
            elif (command, damage) == ("tensorboard", "deleted") and "/events/" in name:
                assert answer, case  # nothing records which event files there were, so the others are shown
            elif answer != right:
                assert path.name in messages and re.search("[Rr]estore (it|that file|the manifests)", messages), case

        after = contents(study)
        for file, data in before.items():
            is_kept = after.get(file) == data
            was_kept_aside = any(after[copy] == data for copy in study.glob("ledger-*.jsonl"))
            assert is_kept or was_kept_aside, f"{file} was destroyed, with {name} {damage}"
        if name == "ledger.jsonl" or (name, damage) == ("study.json", "deleted"):  # `run` is the remedy
            assert answer_and_messages("report", study, scratch, caplog) == (right_answers["report"], "")


def test_any_lost_line_of_the_ledger_is_worked_out_again(tmp_path, right_answers):
    study = copy_of_study(tmp_path)
    lines = (study / "ledger.jsonl").read_text().splitlines(keepends=True)
    for index in range(len(lines)):
        (study / "ledger.jsonl").write_text("".join(lines[:index] + lines[index + 1 :]))
        results = seedpod.report(study)
        assert ranking(results) == right_answers["report"], lines[index]
        assert any("of ledger.jsonl" in warning for warning in results.warnings) == (index < len(lines) - 1)


@pytest.mark.parametrize("finished", [True, False])
def test_copies_and_stray_folders_are_named_and_left_out(tmp_path, caplog, right_answers, finished):
    study = copy_of_study(tmp_path)
    runs = study / "runs"
    strays = [f"{BEST} copy", f"{BEST}.bak", f"{STOPPED} (1)", "c00-lr0.001-s1"]
    for name in strays:
        shutil.copytree(runs / BEST, runs / name)
    shutil.copytree(STORED / "run", runs / "single")
    (runs / "notes").mkdir()
    (runs / ".DS_Store").touch()
    if not finished:
        ledger = study / "ledger.jsonl"
        ledger.write_text(ledger.read_text().partition('{"kind":"finished"')[0])
    for command in ("report", "render", "tensorboard", "run"):
        answer, messages = answer_and_messages(command, study, tmp_path, caplog)
        assert answer == right_answers[command]
        assert all(f"runs/{name} is not a run of this study" in messages for name in [*strays, "single", "notes"])
    assert {line.partition(":")[0] for line in seedpod.Study.open(study).logs().splitlines()} == {BEST, STOPPED}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f'"run": "{BEST}"', f'"run": "{STOPPED}"', f"holds the run {STOPPED}"),
        ('"study": "swing"', '"study": "other"', "holds a run of the study 'other'"),
        ('"epochs": 1', '"epochs": 2', "holds a run with another ppo.epochs"),
    ],
)
def test_a_folder_that_holds_another_run_is_left_out_and_never_trained(tmp_path, old, new, message):
    study = copy_of_study(tmp_path)
    record = study / "runs" / BEST / "run.json"
    record.write_text(record.read_text().replace(old, new))
    results = seedpod.report(study)
    assert results.best_run.name == STOPPED
    assert message in results.table()
    for command in (lambda: seedpod.run(STUDY_FILE, study), lambda: seedpod.Study.open(study).policy(BEST)):
        with pytest.raises(InputError, match=message):
            command()


def test_runs_without_a_claim_or_a_ledger_are_not_taken_over_by_another_study(tmp_path):
    study = copy_of_study(tmp_path)
    (study / "study.json").unlink()
    (study / "ledger.jsonl").unlink()
    for name in ("swing", "other"):
        with pytest.raises(InputError, match=r"has no study\.json, but runs/c00.* different study"):
            seedpod.Study(name, "cartpole", output=study).run(progress=False)
    assert not (study / "study.json").exists()


def test_a_deleted_run_is_not_complete_and_is_trained_again(tmp_path):
    study = copy_of_study(tmp_path)
    shutil.rmtree(study / "runs")
    results = seedpod.report(study)
    assert (results.status, results.best_run) == ("running", None)
    assert {run.name: run.phase for run in results.runs} == {BEST: "pending", STOPPED: "stopped"}
    assert f"runs/{BEST} is missing" in json.dumps(results.plain())
    results = seedpod.run(STUDY_FILE, study)
    assert (results.status, results.best_run.name) == ("complete", BEST)
    assert seedpod.evaluate(results.best_run.location).score == pytest.approx(results.best_run.score)
