"""What the cluster commands do with no cluster, or with one that does not answer."""

import json
import logging
import os
import subprocess
import sys

import pytest
import yaml

from seedpod import cluster
from seedpod.cli.main import main
from seedpod_core.errors import InputError
from seedpod_core.spec.backend_names import DEFAULT_BACKEND
from seedpod_core.store import open_store
from tests.core.code.folders import folder_of
from tests.gcs import free_port

STUDY = """
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata: {name: poles}
spec:
  output: gs://bucket/poles
  train: {task: cartpole, steps: 2k}
  seeds: 2
"""


@pytest.fixture
def seedpod(tmp_path, monkeypatch, capsys):
    """Runs the command line in a folder that has study.yaml, and returns its status and output."""
    monkeypatch.chdir(folder_of(tmp_path, {"study.yaml": STUDY}))
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("seedpod"), "propagate", True)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["seedpod", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        return (end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def silent_cluster(seedpod, tmp_path, monkeypatch):
    monkeypatch.delenv("SEEDPOD_NAMESPACE", raising=False)
    config = {
        "current-context": "c",
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{free_port()}"}}],
        "users": [{"name": "u", "user": {}}],
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "team"}}],
    }
    monkeypatch.setenv("KUBECONFIG", str(folder_of(tmp_path, {"kubeconfig": json.dumps(config)}) / "kubeconfig"))


@pytest.mark.parametrize(("backend", "kind"), [("tfjob", "TFJob"), ("job", "Job")])
def test_manifests_need_no_cluster(seedpod, backend, kind):
    status, text, _ = seedpod("manifests", "study.yaml", "--backend", backend, "--image", "example/trainer:7")
    items = list(yaml.safe_load_all(text))
    assert status == 0
    assert [item["kind"] for item in items] == [kind, kind]
    assert text.count("image: example/trainer:7") == 2
    as_json = seedpod("manifests", "study.yaml", "--backend", backend, "--image", "example/trainer:7", "--json")[1]
    assert json.loads(as_json)["items"] == items


def test_manifests_use_the_default_backend_that_the_help_names(seedpod):
    assert seedpod("manifests", "study.yaml") == seedpod("manifests", "study.yaml", "--backend", DEFAULT_BACKEND)


def test_a_dry_run_lists_what_would_be_sent(seedpod, tmp_path):
    files = {"env.py": "1234", ".gitignore": "*.obj\n*.log", "a.obj": "", "a.log": "", ".env": ""}
    folder_of(tmp_path / "code", files | {"needs.txt": "# why\nshapely>=2  # geometry\n\n"})
    command = ["submit", "study.yaml", "--code", "code", "--include", "a.obj", "--dry-run"]
    status, text, _ = seedpod(*command, "-r", "code/needs.txt", "-r", "trimesh", "--json")
    code = json.loads(text)["code"]
    assert status == 0
    assert sorted(code["files"]) == [".gitignore", "a.obj", "env.py", "needs.txt"]
    assert code["leftOut"] == {".env": "looks like a credential", "a.log": "ignored by git"}
    assert code["requirements"] == ["shapely>=2", "trimesh"]
    assert "4  env.py\n" in seedpod(*command)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["submit", "study.yaml", "--out", "runs/here"], "pods cannot keep results in 'runs/here'"),
        (["submit", "study.yaml", "--out", "pvc://claim/../x", "--dry-run"], "pvc://CLAIM/PATH"),
        (["submit", "study.yaml", "--out", "gs://Bad Bucket/x", "--dry-run"], "gs://bucket/prefix"),
        (["submit", "study.yaml", "--name", "Not_A_Name"], "name"),
        (["submit", "study.yaml", "--include", "x"], "--code"),
        (["submit", "study.yaml", "--code", ".", "--requirement=--index-url=x"], "an option of pip"),
        (["submit", "missing.yaml"], "missing.yaml"),
        (["submit", "study.yaml"], "No cluster is configured"),
        (["status", "poles"], "No cluster is configured"),
        (["render", "poles", "--cluster", "--context", "elsewhere"], "No cluster is configured"),
        (["status", "--watch"], "needs a study's name"),
    ],
)
def test_bad_input_is_one_message_and_status_2(seedpod, arguments, message):
    status, text, errors = seedpod(*arguments)
    assert (status, text) == (2, "")
    assert message in errors


def test_a_study_that_no_pod_could_be_given_is_refused(seedpod, tmp_path):
    large = STUDY.replace("steps: 2k", "environment: {args: {map: " + "x" * 2**17 + "}}")
    folder_of(tmp_path, {"large.yaml": large})
    status, _, errors = seedpod("submit", "large.yaml", "--dry-run")
    assert status == 2
    assert "a pod can be given at most 131,072" in errors


def test_a_cluster_that_does_not_answer_is_a_failure(seedpod, silent_cluster):
    status, _, errors = seedpod("status", "poles")
    assert status == 1
    assert "did not answer" in errors
    status, text, _ = seedpod("doctor", "--json")
    [check] = json.loads(text)["checks"]
    assert (status, check["name"], check["status"]) == (1, "cluster", "failed")
    assert "KUBECONFIG" in check["fix"]


def test_the_namespace_comes_from_the_argument_the_variable_or_the_context(silent_cluster, monkeypatch):
    assert cluster.connection.connect().namespace == "team"
    monkeypatch.setenv("SEEDPOD_NAMESPACE", "other")
    assert cluster.connection.connect().namespace == "other"
    assert cluster.connection.connect("given").namespace == "given"
    with pytest.raises(InputError, match="namespace"):
        cluster.connection.connect("a/b")


@pytest.mark.parametrize("url", ["pvc://", "pvc://Claim/x", "pvc://claim/../other"])
def test_a_wrong_claim_url_is_refused(url):
    with pytest.raises(InputError, match="pvc://CLAIM/PATH"):
        open_store(url)


@pytest.mark.parametrize(("typed", "offered"), [("seedpod su", "submit suspend"), ("seedpod submit --dr", "--dry-run")])
def test_the_shell_completes_commands_and_options(typed, offered):
    asked = {"_SEEDPOD_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    answer = subprocess.check_output([sys.executable, "-m", "seedpod"], env=os.environ | asked, text=True)
    assert answer.split() == offered.split()


def test_help_loads_no_cluster_client():
    slow = {"kubernetes", "pydantic", "seedpod.cluster", "urllib3"}
    script = f"import sys, seedpod.cli.app; print(*{slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
