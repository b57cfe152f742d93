import shutil

import pytest

from seedpod.cluster.dataset_upload import pin_datasets
from seedpod_core.datasets import dataset_folder, folder_digest, stored_prefix
from seedpod_core.errors import InputError
from seedpod_core.spec.study import StudyResource
from seedpod_core.store import open_store
from tests.core.code.folders import folder_of


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    files = {f"{name}/data/{file}": name for name in ("good", "poor") for file in ("metadata.json", "0/part.arrow")}
    monkeypatch.chdir(folder_of(tmp_path / "home", files))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "root"))


def study(data, **spec):
    train = {"task": "cartpole", "demonstrations": {"data": data}}
    return StudyResource.parse({"metadata": {"name": "s"}, "spec": {"train": train, **spec}})


def test_a_pod_gets_the_files_by_their_hash_and_notices_damage(tmp_path):
    pinned, (upload,) = pin_datasets(study("good"))
    data = pinned.spec.train.demonstrations.data
    assert data == f"good@sha256:{upload.digest}"
    folder_of(tmp_path / "home", {"good/data/.DS_Store": "x"})
    assert pin_datasets(study("good")) == pin_datasets(pinned) == (pinned, [upload])

    output = open_store(tmp_path / "output")
    upload.send(output)
    shutil.rmtree("good")
    assert pin_datasets(pinned) == (pinned, [])
    with dataset_folder(data, f"{output.url}/runs/seed0") as folder:
        assert (folder / "0/part.arrow").read_text() == "good"
    output.write(stored_prefix(upload.digest) + "0/part.arrow", b"other")
    with pytest.raises(InputError, match="does not match its hash"), dataset_folder(data, f"{output.url}/runs/seed0"):
        pass


def test_each_searched_dataset_is_sent(tmp_path):
    pinned, uploads = pin_datasets(study("good", search={"parameters": {"demonstrations.data": ["good", "poor"]}}))
    digests = {name: folder_digest(tmp_path / "home" / name / "data") for name in ("good", "poor")}
    assert pinned.spec.search.parameters["demonstrations.data"] == [f"{n}@sha256:{d}" for n, d in digests.items()]
    assert len({upload.digest for upload in uploads}) == 2


def test_a_dataset_in_a_volume_is_left_to_the_pods_and_any_other_must_be_here():
    volumes = [{"claim": "data", "mountPath": "/data"}]
    for resource in (
        study("/data/push", pods={"volumes": volumes}),
        study("lab/push-v0", pods={"volumes": volumes, "env": {"MINARI_DATASETS_PATH": "/data"}}),
    ):
        assert pin_datasets(resource) == (resource, [])
    with pytest.raises(InputError, match=r"no Minari dataset '/database/push'.*pods\.volumes"):
        pin_datasets(study("/database/push", pods={"volumes": volumes}))
