"""What every kind of store must do."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from seedpod_core.store import open_store


def test_files_are_written_listed_read_and_deleted(realistic_location):
    store = open_store(realistic_location)
    contents = {"a": b"", "b/c d/é+%20#?.json": b"1", "b/e": b"\0\xff", "b2/f.tar.gz": b"2", "c/g": b"3", "d/h": b"4"}
    assert store.names() == store.folders() == []
    for name, data in contents.items():
        store.write(name, b"old")
        store.write(name, data)
    assert store.names() == list(contents)
    assert store.read_many(list(contents)) == list(contents.values())
    assert store.names("b/") == ["b/c d/é+%20#?.json", "b/e"]
    assert store.folders() == ["b", "b2", "c", "d"]
    assert store.child("b").names() == ["c d/é+%20#?.json", "e"]
    store.delete("b/e")
    store.delete("b/e")
    with pytest.raises(FileNotFoundError):
        store.read("b/e")


def test_of_many_creators_exactly_one_wins(realistic_location):
    store = open_store(realistic_location)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store.create("claim", b"%d" % n), range(8)))
    assert won.count(True) == 1
    assert store.read("claim") == b"%d" % won.index(True)


def test_a_file_too_large_for_one_request_is_stored_whole(location):
    data = os.urandom(9 << 20)
    open_store(location).write("large", data)
    assert open_store(location).read("large") == data


def test_more_files_and_folders_than_fit_on_a_page_are_all_listed(location):
    store = open_store(location)
    folders = [f"{index:04d}" for index in range(1003)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda folder: store.write(f"{folder}/a", b""), folders))
    assert store.folders() == folders
    assert store.names() == [f"{folder}/a" for folder in folders]
