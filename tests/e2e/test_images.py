"""The images, and their way through a registry into a cluster."""

import json
import os
import subprocess
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from seedpod import cluster as client
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.builders.pods import pod_spec
from seedpod_operator.kube.kinds import POD
from tests.e2e.clusters import eventually, run
from tests.gcs import free_port

ROOT = Path(__file__).parents[2]
SLIM = """
import importlib, importlib.util, os, pkgutil, sys
for package in map(importlib.import_module, ("seedpod_core", "seedpod_operator")):
    for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        assert os.path.exists(importlib.import_module(found.name).__cached__), found.name
assert not any(map(importlib.util.find_spec, ("tensorflow", "pybullet", "gymnasium")))
assert os.path.exists(importlib.import_module("optuna").__cached__)
"""
NOTEBOOK = """
import os, subprocess, time, urllib.request
import kfp, seedpod.pipelines
os.chdir("/tmp")
subprocess.Popen(["sh", "/usr/share/seedpod/start-notebook.sh"], env=os.environ | {"NB_PREFIX": "/notebook/team/me"})
for _ in range(120):
    time.sleep(1)
    try:
        print(urllib.request.urlopen("http://127.0.0.1:8888/notebook/team/me/api/contents/seedpod-notebooks").read())
        break
    except OSError:
        pass
"""


def log_of(cluster, namespace, image, program):
    """No user is set, so the kubelet runs the pod only if the image's own is not root."""
    spec = pod_spec(PodsSpec(cpu="100m"), image, ["python", "-c", program], user=None)
    cluster.api.create({"kind": "Pod", "metadata": {"name": "probe", "namespace": namespace}, "spec": spec})

    def phase():
        return cluster.api.get(POD, namespace, "probe")["status"]["phase"]

    eventually(lambda: phase() in ("Succeeded", "Failed"), "the pod's end")
    log = "\n".join(cluster.api.log(namespace, "probe"))
    assert phase() == "Succeeded", log
    return log


def test_the_operators_image_is_slim_and_whole(cluster, namespace):
    log_of(cluster, namespace, cluster.operator_image, SLIM)


@pytest.mark.full
def test_the_notebook_image_serves_the_notebooks_as_kubeflow_expects(cluster, namespace):
    log = log_of(cluster, namespace, cluster.notebook_image, NOTEBOOK)
    notebooks = [path.name for path in (ROOT / "notebooks").glob("*.ipynb")]
    assert notebooks
    assert all(name in log for name in notebooks)


@pytest.fixture
def registry(cluster, tmp_path_factory):
    """A registry with the same loopback address here and on the node."""
    cluster.script("exec", "true")
    folder, port = tmp_path_factory.mktemp("registry"), free_port()
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder)}}, "log": {"level": "error"}}
    (folder / "config").write_text(json.dumps(config | {"http": {"addr": f"127.0.0.1:{port}"}}))
    relay = ["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork", f"UNIX-CONNECT:{folder}/socket"]
    commands = [
        ["docker-registry", "serve", folder / "config"],
        ["socat", f"UNIX-LISTEN:{folder}/socket,fork", f"TCP:127.0.0.1:{port}"],
        [cluster.node_script, "exec", *relay],
    ]

    def answers():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/v2/", timeout=5).status

    with ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True))
            stack.callback(os.killpg, process.pid, 15)
        eventually(answers, "the registry")
        yield f"127.0.0.1:{port}"


@pytest.mark.full
@pytest.mark.timeout(900)
def test_make_push_and_deploy(cluster, namespace, registry, bucket, pod_env):
    variables = [f"REGISTRY={registry}/team", "TAG=pushed", "PUSH_FLAGS=--tls-verify=false", "IMAGES=operator trainer"]
    run([ROOT / "tests/cluster/images.sh", "run", "make", "-C", ROOT, "push", *variables])
    run(["make", "-C", ROOT, "deploy", *variables, f"ONLY_NAMESPACE={namespace}"])

    study = {"metadata": {"name": "s"}, "spec": {"output": bucket, "train": {"task": "cartpole"}}}
    study["spec"]["pods"] = {"env": pod_env}
    checks = {check.name: check for check in client.doctor(study, namespace=namespace)}
    assert {check.status for check in checks.values()} == {"ok"}, checks
    assert f"{registry}/team/seedpod-trainer:pushed" in checks["operator"].detail
    [pod] = cluster.api.list(POD, namespace, {"app.kubernetes.io/name": "seedpod-operator"})
    assert pod["spec"]["containers"][0]["image"] == f"{registry}/team/seedpod-operator:pushed"
    assert pod["status"]["containerStatuses"][0]["ready"]
