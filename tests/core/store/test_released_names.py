"""The SDK sends small programs to pods as text. The SDK and the pod's image may be of different releases, so the
names that those programs import must exist in every image, and the programs may not switch to the newer names."""


def test_the_transfer_pod_of_any_client_can_import_its_store(tmp_path):
    from seedpod_core.store.folder import FolderPlace

    FolderPlace(str(tmp_path)).write("a", b"1")
    assert (tmp_path / "a").read_bytes() == b"1"


def test_the_doctors_probe_pod_of_any_client_can_open_a_store(tmp_path):
    from seedpod_core.store import open_place

    open_place(str(tmp_path)).write("a", b"1")
    assert (tmp_path / "a").read_bytes() == b"1"
