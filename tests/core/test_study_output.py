"""The claim on an output and its stored ledger, in a folder and in a bucket."""

import json
from random import Random

import pytest

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.planner import encode
from seedpod_core.study_output import StudyOutput
from tests.core.planner.simulation import Simulation, study

SPEC = study(seeds=2)


@pytest.fixture
def ledger():
    return Simulation(SPEC).finish().ledger


def test_a_ledger_reads_back_however_it_was_stored(location, ledger):
    output = StudyOutput(location)
    assert output.claim("one", SPEC) == []
    output.append(0, ledger[:2])
    output.save(ledger[:3])
    output.append(3, ledger[3:5])
    output.append(5, ledger[5:])
    assert StudyOutput(location).claim("one", study(seeds=3)) == ledger
    output.save(ledger)
    assert output.files.names() == ["ledger.jsonl", "study.json"]


def test_a_different_study_is_refused(location):
    StudyOutput(location).claim("one", SPEC)
    with pytest.raises(InputError, match="belongs to the study 'one'"):
        StudyOutput(location).claim("two", SPEC)
    with pytest.raises(InputError, match=r"already holds this study.*train.steps was 9000"):
        StudyOutput(location).claim("one", study(seeds=2, train={"steps": 5}))


def test_saving_an_older_ledger_changes_nothing_and_saving_a_different_one_keeps_both(tmp_path, ledger):
    output = StudyOutput(tmp_path)
    other = Simulation(study(seeds=3)).ledger
    output.save(ledger)
    first = (tmp_path / "ledger.jsonl").read_text()
    output.save(ledger[:2])
    assert output.load() == ledger
    output.save(other)
    assert output.load() == other
    assert [file.read_text() for file in tmp_path.glob("ledger-*.jsonl")] == [first]


def test_a_study_may_start_over_only_until_it_has_stored_a_run(tmp_path, ledger):
    output = StudyOutput(tmp_path)
    edited = study(seeds=2, train={"steps": 5})
    output.claim("one", SPEC)
    output.append(0, ledger[:2])
    with pytest.raises(InputError, match="belongs to the study 'one'"):
        output.claim_or_start_over("two", edited)
    assert output.claim_or_start_over("one", edited) == []
    output.files.write("runs/first/run.json", b"{}")
    with pytest.raises(InputError, match="already holds this study"):
        output.claim_or_start_over("one", study(seeds=2, train={"task": "cartpole"}))


def test_a_second_writer_is_caught(tmp_path, ledger):
    StudyOutput(tmp_path).append(0, ledger[:2])
    with pytest.raises(SeedpodError, match="Another process"):
        StudyOutput(tmp_path).append(0, ledger[:1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ledger.jsonl", '{"kind":"teleported"}', "line 1 of ledger.jsonl was edited, or is from a newer seedpod"),
        ("study.json", "[]", "damaged"),
        ("study.json", '{"format": 99}', "Upgrade seedpod"),
        ("run.json", "{}", "is a single run"),
    ],
)
def test_a_damaged_or_foreign_output_is_refused_with_the_reason(tmp_path, name, text, message):
    StudyOutput(tmp_path).files.write(name, text.encode())
    with pytest.raises(InputError, match=message):
        StudyOutput(tmp_path).claim("one", SPEC)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ledger.jsonl", '{"kind":"start', "line 1 of ledger.jsonl is cut"),
        ("ledger.jsonl", '{"kind":"stopped","name":"x"}', "cannot be followed from line 1 of ledger.jsonl"),
        ("ledger/00000007.jsonl", "", "ledger/00000007.jsonl is empty"),
    ],
)
def test_a_ledger_with_nothing_usable_is_kept_aside_and_begun_again(tmp_path, caplog, name, text, message):
    output = StudyOutput(tmp_path)
    output.files.write(name, text.encode())
    assert [entry.kind for entry in output.claim("one", SPEC)] == ["opened"]
    assert message in caplog.text
    assert [file.read_text() for file in tmp_path.glob("ledger-*.jsonl")] == [text]
    assert output.read_ledger().damage is None


def test_a_ledger_saved_by_an_editor_is_not_damaged(tmp_path, ledger):
    (tmp_path / "ledger.jsonl").write_text(encode(ledger) + "\n", encoding="utf-8-sig", newline="\r\n")
    stored = StudyOutput(tmp_path).read_ledger()
    assert (stored.entries, stored.damage) == (ledger, None)


@pytest.mark.parametrize("damage", ["lost", "cut", "renumbered", "conflicted"])
def test_any_damaged_chunk_is_repaired_so_that_the_study_can_go_on(tmp_path, ledger, damage):
    for index in range(len(ledger)):
        output = StudyOutput(tmp_path / str(index))
        output.claim("one", SPEC)
        for start, entry in enumerate(ledger):
            output.append(start, [entry])
        chunk = tmp_path / f"{index}/ledger/{index:08d}.jsonl"
        data = chunk.read_bytes()
        match damage:
            case "lost":
                chunk.unlink()
            case "cut":
                chunk.write_bytes(data[: Random(index).randrange(len(data) - 1)])
            case "renumbered":
                chunk.with_name("00000099.jsonl").write_bytes(data)
            case "conflicted":
                chunk.with_stem(f"{chunk.stem} (conflicted copy)").write_bytes(data)
        entries = output.claim("one", SPEC)
        if damage in ("renumbered", "conflicted"):
            assert entries == ledger
        rest = Simulation.resumed(SPEC, entries).finish().ledger[len(entries) :]
        output.append(len(entries), rest)
        stored = output.read_ledger()
        assert stored.damage is None
        assert [run.phase for run in stored.state.runs.values()] == ["complete"] * 2


def test_a_study_with_results_is_never_started_over_or_taken_over(tmp_path, ledger):
    output = StudyOutput(tmp_path)
    other = study(seeds=2, train={"steps": 5})
    output.claim("one", SPEC)
    output.save(ledger)
    with pytest.raises(InputError, match="already holds this study"):
        output.claim_or_start_over("one", other)
    (tmp_path / "study.json").unlink()
    with pytest.raises(InputError, match="already holds this study"):
        output.claim_or_start_over("one", other)
    assert output.claim("one", SPEC) == ledger
    assert json.loads((tmp_path / "study.json").read_text())["name"] == "one"
