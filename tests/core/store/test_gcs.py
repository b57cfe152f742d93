"""What is special to a store in Cloud Storage."""

from seedpod_core.store import open_store


def test_objects_whose_names_lead_outside_are_not_listed(gcs_url, monkeypatch):
    store = open_store(gcs_url)
    listed = [type("Blob", (), {"name": store._prefix + name}) for name in ("a", "../b", "c/../../d", "marker/")]
    monkeypatch.setattr(store, "_list", lambda prefix: listed)
    assert store.names() == ["a"]
