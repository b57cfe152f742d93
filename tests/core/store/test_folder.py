import errno
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.store import open_store


def test_create_works_on_a_file_system_without_hard_links(tmp_path, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    store = open_store(tmp_path)
    assert [store.create("claim", b"1"), store.create("claim", b"2")] == [True, False]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"1"]


def test_a_file_instead_of_the_folder_is_bad_input(tmp_path):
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
    store = open_store(tmp_path / "run")
    for use in (
        lambda: store.read("run.json"),
        lambda: store.write("logs/new", b""),
        lambda: store.delete("logs/secret"),
        lambda: store.names("logs/"),
        lambda: store.child("logs"),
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


def test_drafts_are_hidden_and_swept_once_abandoned(tmp_path):
    for name in ("old", "fresh"):
        (tmp_path / f".seedpod-draft-{name}").touch()
    os.utime(tmp_path / ".seedpod-draft-old", (0, 0))
    store = open_store(tmp_path)
    assert store.names() == []
    store.remove_drafts(older_than_seconds=600)
    assert os.listdir(tmp_path) == [".seedpod-draft-fresh"]
