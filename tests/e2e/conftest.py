"""Fixtures of the tests that need a cluster. `make e2e` starts one and sets the variables."""

import os
import uuid

import pytest

from tests.e2e.buckets import emulator_pod
from tests.e2e.clusters import BUCKET, Cluster
from tests.e2e.operators import operator  # noqa: F401
from tests.e2e.sites import site  # noqa: F401


@pytest.fixture(scope="session")
def cluster():
    kubeconfig = os.environ.get("SEEDPOD_E2E_KUBECONFIG")
    if not kubeconfig:
        pytest.fail("These tests need a cluster: run `make e2e`, or set SEEDPOD_E2E_KUBECONFIG.", pytrace=False)
    return Cluster(kubeconfig)


@pytest.fixture(scope="session")
def api(cluster):
    return cluster.api


@pytest.fixture(scope="session")
def emulator(cluster):
    """The emulator's address from here, and from pods."""
    if "SEEDPOD_E2E_GCS" in os.environ:
        yield os.environ["SEEDPOD_E2E_GCS"], os.environ["SEEDPOD_E2E_POD_GCS"]
    else:
        with emulator_pod(cluster) as addresses:
            yield addresses


@pytest.fixture(scope="session", autouse=True)
def _pointed_at_the_cluster(cluster, emulator):
    """seedpod itself, here and in child processes, finds the cluster and the emulator as it would for a user."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", cluster.kubeconfig)
        patch.setenv("STORAGE_EMULATOR_HOST", emulator[0])
        yield


@pytest.fixture(scope="session")
def pod_env(emulator):
    """For `pods.env`: what a pod needs to reach the emulator."""
    return {"STORAGE_EMULATOR_HOST": emulator[1], "NO_GCE_CHECK": "true"}


@pytest.fixture
def namespace(cluster):
    with cluster.namespace() as name:
        yield name


@pytest.fixture
def bucket():
    """An empty gs:// place."""
    return f"gs://{BUCKET}/{uuid.uuid4().hex[:12]}"


@pytest.fixture
def claim(cluster, namespace):
    """The name of an empty claim in `namespace`."""
    with cluster.claim(namespace) as name:
        yield name
