"""What is special to a store in a bucket."""

import os

from seedpod_core.store import open_store


def test_a_file_too_large_for_one_request_is_stored_whole(gcs_url):
    data = os.urandom(9 << 20)
    open_store(gcs_url).write("large", data)
    assert open_store(gcs_url).read("large") == data


def test_objects_whose_names_lead_outside_are_not_listed(gcs_url, monkeypatch):
    store = open_store(gcs_url)
    listed = [type("Blob", (), {"name": store._prefix + name}) for name in ("a", "../b", "c/../../d", "marker/")]
    monkeypatch.setattr(store, "_list", lambda prefix: listed)
    assert store.names() == ["a"]
