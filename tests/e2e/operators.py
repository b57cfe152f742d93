"""The operator, installed from manifests/ into one namespace, where it runs as a pod under its own service account."""

import json
import os
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from seedpod_operator.builders import names
from seedpod_operator.kube.kinds import POD

MANIFESTS = Path(__file__).parents[2] / "manifests"


@cache
def install_crds(cluster):
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-k", MANIFESTS / "crds")
    cluster.kubectl("wait", "--for=condition=Established", "crd/studies.seedpod.dev", "crd/renders.seedpod.dev")


def overlay(cluster, base, namespace=None, image=None, **settings):
    """The manifests of `base` with the test images, as an administrator's overlay would give them."""
    settings = {"trainer_image": cluster.trainer_image, **settings}
    env = [{"name": f"SEEDPOD_{name.upper()}", "value": str(value)} for name, value in settings.items()]
    container = {"name": "operator", "image": image or cluster.operator_image, "env": env}
    patch = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "seedpod-operator"}}
    patch["spec"] = {"template": {"spec": {"containers": [container]}}}
    with tempfile.TemporaryDirectory() as folder:
        kustomization = {"resources": [os.path.relpath(base, Path(folder).resolve())]}
        kustomization["patches"] = [{"target": {"kind": "Deployment"}, "patch": json.dumps(patch)}]
        kustomization |= {"namespace": namespace} if namespace else {}
        Path(folder, "kustomization.yaml").write_text(json.dumps(kustomization))
        return cluster.kubectl("kustomize", folder).stdout


def operator_pods(cluster, namespace):
    return cluster.api.list(POD, namespace, names.OPERATOR)


def operator_log(cluster, namespace):
    return cluster.kubectl("logs", "-n", namespace, "deployment/seedpod-operator", "--tail=200", check=False).stdout


@contextmanager
def installed(cluster, namespace, backend="job", **settings):
    """An operator for `namespace`. `settings` are its SEEDPOD_ variables. A bug that it survived fails the test."""
    install_crds(cluster)
    manifests = overlay(cluster, MANIFESTS / "single-namespace", namespace, backend=backend, **settings)
    cluster.kubectl("apply", "-f", "-", input=manifests)
    try:
        cluster.kubectl("rollout", "status", "-n", namespace, "deployment/seedpod-operator", "--timeout=180s")
        yield namespace
    finally:
        log = operator_log(cluster, namespace)
        print(f"The operator's log:\n{log}")
    assert "\nTraceback" not in log


@pytest.fixture
def operator(cluster, namespace):
    """An operator that serves `namespace` with Jobs."""
    with installed(cluster, namespace):
        yield
