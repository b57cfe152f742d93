import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.store import open_store


def test_files_are_written_listed_read_and_deleted(faithful_location):
    place = open_store(faithful_location)
    contents = {"a": b"", "b/c d/é+%20#?.json": b"1", "b/e": b"\0\xff", "b2/f.tar.gz": b"2", "c/g": b"3", "d/h": b"4"}
    assert place.names() == place.folders() == []
    for name, data in contents.items():
        place.write(name, b"old")
        place.write(name, data)
    assert place.names() == list(contents)
    assert place.read_many(list(contents)) == list(contents.values())
    assert place.names("b/") == ["b/c d/é+%20#?.json", "b/e"]
    assert place.folders() == ["b", "b2", "c", "d"]
    assert place.child("b").names() == ["c d/é+%20#?.json", "e"]
    place.delete("b/e")
    place.delete("b/e")
    with pytest.raises(FileNotFoundError):
        place.read("b/e")


def test_a_file_too_large_for_one_request_is_stored_whole(gcs_url):
    data = os.urandom(9 << 20)
    open_store(gcs_url).write("large", data)
    assert open_store(gcs_url).read("large") == data


def test_of_many_creators_exactly_one_wins(faithful_location):
    place = open_store(faithful_location)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: place.create("claim", b"%d" % n), range(8)))
    assert won.count(True) == 1
    assert place.read("claim") == b"%d" % won.index(True)


def test_create_works_on_a_file_system_without_hard_links(tmp_path, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    place = open_store(tmp_path)
    assert [place.create("claim", b"1"), place.create("claim", b"2")] == [True, False]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"1"]


@pytest.mark.parametrize("spelling", ["~/my runs/é", "~/my runs/é/", "my runs//é", "./my runs/x/../é"])
def test_spellings_of_one_folder(spelling, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    place = open_store(spelling)
    monkeypatch.chdir("/")
    place.write("a", b"1")
    assert (tmp_path / "my runs/é/a").read_bytes() == b"1"


@pytest.mark.parametrize(
    "spelling", ["gs://bucket/a/b/", "gs://bucket//a//b", "GS://bucket/a/b", Path("gs://bucket/a/b")]
)
def test_spellings_of_one_prefix(spelling):
    assert open_store(spelling).url == "gs://bucket/a/b"


@pytest.mark.parametrize("location", ["", " ", "gs://", "gs://Bucket/a", "gs://bucket/a/../b", "s3://bucket/a"])
def test_what_is_not_a_place_is_refused(location):
    with pytest.raises(InputError, match="gs://bucket/prefix"):
        open_store(location)


def test_a_file_in_place_of_the_folder_is_bad_input(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Choose a folder"):
        open_store(tmp_path / "file").write("a", b"")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "\0", "~", "outside", " "]), max_size=6).map("".join))
def test_no_name_leads_out_of_a_folder(tmp_path, name):
    try:
        open_store(tmp_path / "a/run").write(name, b"x")
    except InputError:
        pass
    else:
        assert open_store(tmp_path / "a/run").read(name) == b"x"
    assert all(path.is_relative_to(tmp_path / "a/run") for path in tmp_path.rglob("*") if path.is_file())


def test_no_link_leads_out_of_a_folder(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret").write_text("secret")
    (tmp_path / "run").mkdir()
    (tmp_path / "run/logs").symlink_to(tmp_path / "outside")
    (tmp_path / "run/run.json").symlink_to(tmp_path / "outside/secret")
    place = open_store(tmp_path / "run")
    for use in (
        lambda: place.read("run.json"),
        lambda: place.write("logs/new", b""),
        lambda: place.delete("logs/secret"),
        lambda: place.names("logs/"),
        lambda: place.child("logs"),
    ):
        with pytest.raises(InputError, match="leads out of"):
            use()
    assert os.listdir(tmp_path / "outside") == ["secret"]


def test_the_folder_itself_may_be_a_link(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "runs").symlink_to(tmp_path / "disk")
    open_store(tmp_path / "runs").child("a").write("b", b"1")
    assert open_store(tmp_path / "runs").names() == ["a/b"]


def test_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "run.json")
    assert not open_store(tmp_path).has("run.json")


def test_objects_whose_names_lead_outside_are_not_listed(gcs_url, monkeypatch):
    place = open_store(gcs_url)
    listed = [type("Blob", (), {"name": place._prefix + name}) for name in ("a", "../b", "c/../../d", "marker/")]
    monkeypatch.setattr(place, "_list", lambda prefix: listed)
    assert place.names() == ["a"]


def test_drafts_are_hidden_and_swept_once_abandoned(tmp_path):
    for name in ("old", "fresh"):
        (tmp_path / f".seedpod-draft-{name}").touch()
    os.utime(tmp_path / ".seedpod-draft-old", (0, 0))
    place = open_store(tmp_path)
    assert place.names() == []
    place.sweep(600)
    assert os.listdir(tmp_path) == [".seedpod-draft-fresh"]


def test_a_folder_needs_none_of_googles_libraries(tmp_path):
    code = (
        "import sys, seedpod_core.runs as s; s.RunStore(sys.argv[1]).exists(); sys.exit('google.auth' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
