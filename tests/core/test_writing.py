"""A file that a user names is written whole or not at all, and otherwise as a plain write would."""

import errno
import os
import resource
import stat
from contextlib import contextmanager

import pytest

from seedpod_core.errors import InputError
from seedpod_core.writing import write_file


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("earlier_size", [10, 5000])
@pytest.mark.parametrize("name", ["new", "plain", "symlink", "hard link"])
def test_a_write_with_no_room_changes_nothing(tmp_path, name, earlier_size):
    for file in ("plain", "linked"):
        (tmp_path / file).write_bytes(b"a" * earlier_size)
    (tmp_path / "symlink").symlink_to("plain")
    (tmp_path / "hard link").hardlink_to(tmp_path / "linked")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"cannot write .*{name}: .*Free some space"), files_limited_to(1000):
        write_file(tmp_path / name, b"b" * 3000)
    assert contents(tmp_path) == before


def test_links_are_followed_and_the_mode_stays(tmp_path):
    target = tmp_path / "target"
    (tmp_path / "symlink").symlink_to("target")
    write_file(tmp_path / "symlink", b"first")
    target.chmod(0o640)
    write_file(tmp_path / "symlink", b"second")
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"second", 0o640)
    (tmp_path / "hard link").hardlink_to(target)
    write_file(tmp_path / "hard link", b"third")
    assert contents(tmp_path) == dict.fromkeys(("target", "symlink", "hard link"), b"third")


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    assert write_file(tmp_path / ("n" * 255), b"").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_pipe_and_standard_output_are_written_to(tmp_path, capfd):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_file(tmp_path / "pipe", b"piped")
        assert reader.read() == b"piped"
    (tmp_path / "out.csv").symlink_to("/dev/stdout")  # which pytest has redirected to a regular file
    write_file(tmp_path / "out.csv", b"printed")
    assert capfd.readouterr().out == "printed"


def test_a_file_that_is_a_mount_point_is_overwritten(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    (tmp_path / "mounted").write_bytes(b"the earlier one")
    monkeypatch.setattr(os, "replace", refuse)
    write_file(tmp_path / "mounted", b"new")
    assert contents(tmp_path) == {"mounted": b"new"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    write_file(tmp_path / "kept", b"kept").chmod(0o444)
    with pytest.raises(InputError, match="Permission denied"):
        write_file(tmp_path / "kept", b"new")
    assert contents(tmp_path) == {"kept": b"kept"}
