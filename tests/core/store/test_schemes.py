import subprocess
import sys

import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.study import StudySpec
from seedpod_core.store import open_store, register_scheme, schemes
from seedpod_core.store.folder import FolderStore
from seedpod_core.store.schemes import Mount, PodAccess, Scheme


@pytest.mark.parametrize(
    ("location", "remote", "namespaced", "in_pod"),
    [
        ("gs://bucket/a", True, False, "gs://bucket/a"),
        ("s3://bucket/a", True, False, "s3://bucket/a"),
        ("pvc://data/a/", True, True, "/seedpod/claims/data/a"),
        ("pvc://data", True, True, "/seedpod/claims/data"),
        ("runs/a", False, False, "runs/a"),
        ("ftp://host/a", False, False, "ftp://host/a"),
    ],
)
def test_each_kind_of_location_is_classified(location, remote, namespaced, in_pod):
    assert schemes.is_remote(location) == remote
    assert schemes.is_namespaced(location) == namespaced
    assert schemes.url_in_pod(location) == in_pod


@pytest.mark.parametrize("url", ["pvc://", "pvc:///a", "pvc://data/../other"])
def test_a_url_that_names_no_claim_or_leaves_it_is_refused(url):
    with pytest.raises(InputError, match="Write pvc://CLAIM/PATH"):
        schemes.url_in_pod(url)


def test_messages_and_the_crd_rule_list_every_scheme():
    assert schemes.remote_prefixes() == "gs://, s3:// or pvc://"
    assert schemes.remote_url_forms() == "gs://BUCKET/PREFIX, s3://BUCKET/PREFIX or pvc://CLAIM/PATH"
    assert (
        schemes.remote_url_rule() == "self.startsWith('gs://') || self.startsWith('s3://') || self.startsWith('pvc://')"
    )


def test_a_pod_mounts_each_claim_once_and_then_its_key():
    pods = PodsSpec.parse({"credentialsSecret": "keys", "credentialsKey": "KEY"})
    access = schemes.pod_access(["pvc://b/x", "gs://bucket/y", "pvc://a", "pvc://b/z"], pods)
    key = {"secret": {"secretName": "keys", "items": [{"key": "KEY", "path": "key.json"}]}}
    assert access.mounts == [
        Mount({"persistentVolumeClaim": {"claimName": "a"}}, "/seedpod/claims/a"),
        Mount({"persistentVolumeClaim": {"claimName": "b"}}, "/seedpod/claims/b"),
        Mount(key, "/seedpod/credentials", read_only=True),
    ]
    assert access.variables == {"GOOGLE_APPLICATION_CREDENTIALS": "/seedpod/credentials/key.json"}


def test_a_bucket_without_a_key_needs_nothing_in_the_pod():
    assert schemes.pod_access(["gs://bucket/a"], PodsSpec()) == PodAccess()


def test_a_new_scheme_needs_only_its_entry_in_the_registry(tmp_path, request):
    class ScratchScheme(Scheme):
        name = "scratch"
        url_form = "scratch://PATH"

        def open(self, url):
            return FolderStore(tmp_path / url.removeprefix(self.prefix))

        def credentials(self, settings):
            return PodAccess(variables={"SCRATCH_USER": "me"})

    schemes.SCHEMES.append(ScratchScheme())
    request.addfinalizer(schemes.SCHEMES.pop)
    open_store("scratch://run").write("a", b"1")
    assert (tmp_path / "run/a").read_bytes() == b"1"
    assert schemes.is_remote("scratch://run")
    assert "self.startsWith('scratch://')" in schemes.remote_url_rule()
    assert schemes.pod_access(["scratch://run"], PodsSpec()).variables == {"SCRATCH_USER": "me"}
    with pytest.raises(InputError, match="s3://bucket/prefix or scratch://path"):
        open_store("ftp://host/a")


def test_a_claim_opens_only_once_an_opener_is_registered(tmp_path, monkeypatch):
    monkeypatch.setattr("seedpod_core.store.locations._registered_openers", {})
    with pytest.raises(InputError, match="pvc:// cannot be opened here"):
        open_store("pvc://data/a")
    register_scheme("pvc", lambda url: FolderStore(tmp_path / url.removeprefix("pvc://")))
    assert open_store("PVC:/data/a").url == str(tmp_path / "data/a")


def test_the_registry_imports_neither_the_spec_nor_googles_client():
    code = "import sys, seedpod_core.store.schemes; assert not {'google.auth', 'seedpod_core.spec'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("variable", ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"])
def test_a_key_to_an_s3_store_may_not_stand_in_a_resource(variable):
    pods = {"env": {variable: "hidden"}}
    train = {"task": "cartpole"}
    for model, spec in [
        (StudySpec, {"output": "s3://bucket/a", "train": train}),
        (StudySpec, {"output": "pvc://data/a", "train": train | {"initFrom": {"run": "s3://bucket/a"}}}),
        (RenderSpec, {"runs": ["s3://bucket/a"]}),
    ]:
        with pytest.raises(InputError, match=rf"pods\.env\.{variable} .*pods\.envSecrets") as caught:
            model.parse(spec | {"pods": pods})
        assert "hidden" not in str(caught.value)
    # With another store the variable is the user's own affair, as it was before s3:// existed.
    assert StudySpec.parse({"output": "gs://bucket/a", "train": train, "pods": pods}).pods.env == pods["env"]
