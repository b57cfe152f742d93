"""Studies on the test cluster's MinIO, which serves TLS under a private CA. Pods get their keys from a Secret."""

import json
import os
import uuid

import pytest
from kfp import local

import seedpod
from seedpod import cluster as client
from seedpod import pipelines
from seedpod_core.store import open_store
from seedpod_operator.kube.kinds import SERVICE, STUDY
from tests.core.code.folders import folder_of
from tests.e2e.clusters import BUCKET, eventually
from tests.e2e.operators import operator_log
from tests.e2e.sites import saved
from tests.s3 import KEYS, create_bucket

pytestmark = pytest.mark.timeout(900)
ENVIRONMENT = """
import gymnasium

def make(render_mode=None):
    return gymnasium.make("CartPole-v1", render_mode=render_mode)
"""


@pytest.fixture(scope="module")
def pods(site):
    """The `pods` block of docs/install.md. This process gets the same access."""
    site.cluster.script("exec", "true")
    address, ca = os.environ["SEEDPOD_E2E_S3"], os.environ["SEEDPOD_E2E_S3_CA"]
    create_bucket(address, ca)
    keys = [f"--from-literal={name}={value}" for name, value in KEYS.items()]
    site.cluster.kubectl("create", "-n", site.namespace, "secret", "generic", "s3-keys", *keys)
    site.cluster.kubectl("create", "-n", site.namespace, "configmap", "s3-ca", f"--from-file=ca.pem={ca}")
    env = {"AWS_ENDPOINT_URL": os.environ["SEEDPOD_E2E_POD_S3"], "AWS_CA_BUNDLE": "/etc/s3-ca/ca.pem"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (KEYS | {"AWS_ENDPOINT_URL": address, "AWS_CA_BUNDLE": ca}).items():
            patch.setenv(name, value)
        yield {
            "cpu": "100m",
            "envSecrets": ["s3-keys"],
            "env": env | {"AWS_EC2_METADATA_DISABLED": "true"},
            "volumes": [{"configMap": "s3-ca", "mountPath": "/etc/s3-ca"}],
        }


@pytest.fixture
def output():
    return f"s3://{BUCKET}/{uuid.uuid4().hex[:12]}"


def test_shipped_code_trains_and_resumes_and_no_key_shows_anywhere(site, pods, output, tmp_path):
    study = site.study("lab", output, {"task": "poles:make"}, pods=pods)
    code = folder_of(tmp_path / "code", {"poles.py": ENVIRONMENT})
    site.answer("submit", saved(study, tmp_path), "--code", code, "--wait")
    study["spec"]["train"]["steps"] = 256
    site.answer("submit", saved(study, tmp_path), "--code", code)

    def manifests():
        return site.cluster.kubectl("get", "-n", site.namespace, "studies,all,configmaps,events", "-o", "yaml").stdout

    eventually(lambda: site.pods("train"), "the second pod")
    shown = [manifests()]
    assert seedpod.Study.connect("lab").wait().status == "complete"
    store = open_store(output)
    assert json.loads(store.read("runs/seed0/attempts/0002.json"))["resumedFrom"] == 128

    shown += [manifests(), operator_log(site.cluster, site.namespace), site.cluster.seedpod("logs", "lab").stdout]
    shown += [data.decode(errors="replace") for data in store.read_many(store.names())]
    assert "s3-keys" in shown[0]
    assert [key for key in KEYS.values() for text in shown if key in text] == []
    client.delete("lab")


@pytest.mark.parametrize(
    ("left_out", "cause"),
    [
        (None, None),
        pytest.param("envSecrets", "no valid AWS credentials", marks=pytest.mark.full),
        pytest.param("volumes", "AWS_CA_BUNDLE", marks=pytest.mark.full),
    ],
)
def test_doctor_tries_the_bucket_as_the_studys_pods_would(site, pods, output, left_out, cause):
    study = site.study("s", output, pods={key: value for key, value in pods.items() if key != left_out})
    problems = [check for check in client.doctor(study) if check.status != "ok"]
    assert [check.name for check in problems] == (["output from a pod"] if cause else [])
    assert all(cause in check.detail and "pods.envSecrets" in check.fix for check in problems)
    assert open_store(output).names() == []


@pytest.mark.full
def test_a_pipeline_trains_renders_and_reports_and_tensorboard_shows_it(site, pods, output, tmp_path):
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path))
    study = site.study("piped", output, pods=pods, tensorboard=True)
    pipelines.study_pipeline("python-with-seedpod")(study=json.dumps(study), namespace=site.namespace)
    (report,) = tmp_path.glob("*/report-study/report")
    assert "<video" in report.read_text()

    service = site.cluster.api.get(STUDY, site.namespace, "piped")["status"]["tensorboard"]
    tags = f"{SERVICE.path(site.namespace)}/{service}:6006/proxy/data/plugin/scalars/tags"
    eventually(lambda: "eval/score" in site.cluster.kubectl("get", "--raw", tags, check=False).stdout, "the curves")
    client.delete("piped")
