"""The chart with the real Helm. These tests delete the CRDs, and with them every Study in the cluster."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from seedpod import cluster as client
from seedpod_operator.kube.kinds import LEASE, SERVICE, STUDY
from seedpod_operator.ledger.config_maps import read_entries
from seedpod_operator.runtime.leader_election import LEASE_NAME
from tests.e2e.clusters import eventually, run
from tests.e2e.labs import open_lab
from tests.e2e.operators import MANIFESTS, install_crds, operator_pods, overlay
from tests.e2e.test_operator_control_plane import assert_each_ran_once
from tests.programs import program

pytestmark = pytest.mark.timeout(900)
CHART = MANIFESTS / "helm" / "seedpod"
FIRST_RELEASE = "4d383b3"  # the commit that tests/cluster/images.sh builds as `released`


def delete_crds(cluster):
    cluster.kubectl("delete", "--ignore-not-found", "-k", MANIFESTS / "crds")


@pytest.fixture
def lab(cluster, pod_env):
    """A namespace in a cluster that has nothing of seedpod's."""
    with open_lab(cluster, pod_env, operator=False) as lab:
        delete_crds(cluster)
        yield lab
    delete_crds(cluster)  # so that they do not stay marked as a release's
    install_crds.cache_clear()
    install_crds(cluster)


def helm(cluster, namespace, *arguments, **options):
    return run([program("helm"), "--kubeconfig", cluster.kubeconfig, "-n", namespace, *arguments], **options)


@contextmanager
def release(cluster, namespace, *flags, **values):
    """The chart, installed and then uninstalled."""
    registry, tag = cluster.operator_image.split("/seedpod-operator:")
    values |= {"images": {"registry": registry, "tag": tag}, "backend": "job"}
    try:
        arguments = ["upgrade", "--install", "seedpod", CHART, "--wait", "--values", "-", *flags]
        helm(cluster, namespace, *arguments, input=json.dumps(values))
        yield
    finally:
        helm(cluster, namespace, "uninstall", "seedpod", "--ignore-not-found")
    eventually(lambda: not operator_pods(cluster, namespace), "the operator to go")


def leader(cluster, namespace):
    """The pod that holds the Lease."""
    holder = cluster.api.get(LEASE, namespace, LEASE_NAME)["spec"]["holderIdentity"]
    (pod,) = [pod for pod in operator_pods(cluster, namespace) if holder.startswith(pod["metadata"]["name"])]
    return pod


def test_install_in_one_namespace_then_uninstall_which_leaves_a_running_study_alone(lab, cluster):
    with release(cluster, lab.namespace, clusterWide=False, replicas=2):
        lab.scripted_study("kept", {"seed0": "hold"}, seeds=2, parallelism=1)
        (pod,) = lab.running("kept")
        assert leader(cluster, lab.namespace)
        metrics = f"{SERVICE.path(lab.namespace)}/seedpod-operator-metrics:metrics/proxy/metrics"
        eventually(lambda: "seedpod_leader 1.0" in cluster.api.lines(metrics), "the leader's metrics")
        assert [check.status for check in client.doctor(namespace=lab.namespace) if check.name == "operator"] == ["ok"]

    assert [each["metadata"]["uid"] for each in lab.running("kept")] == [pod["metadata"]["uid"]]
    lab.signal(pod, "USR1")
    with release(cluster, lab.namespace, clusterWide=False):
        assert_each_ran_once(lab, "kept", 2)


@pytest.fixture
def released_manifests(tmp_path):
    archive = subprocess.check_output(["git", "-C", MANIFESTS.parent, "archive", FIRST_RELEASE, "manifests"])
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    return tmp_path / "manifests"


@pytest.mark.full
@pytest.mark.parametrize("apply_flags", [[], ["--server-side"]], ids=["kubectl apply", "make deploy"])
def test_upgrade_from_the_first_release_while_a_study_runs(lab, cluster, released_manifests, apply_flags):
    cluster.script("exec", "true")  # only that node has the image
    old_image = "localhost/seedpod-operator:released"
    on_s3 = lab.scripted_manifest("new", output="s3://bucket/a", suspend=True)
    with cluster.namespace() as system:
        manifests = overlay(cluster, released_manifests, system, image=old_image, backend="job")
        cluster.kubectl("apply", *apply_flags, "-f", "-", input=manifests)
        cluster.kubectl("rollout", "status", "-n", system, "deployment/seedpod-operator", "--timeout=180s")
        assert "needs gs://" in lab.kubectl("create", "--dry-run=server", "-f", "-", input=on_s3, check=False).stderr
        lab.scripted_study("old", {"seed1": "hold"}, seeds=3, parallelism=1, pods={"image": old_image})
        (pod,) = lab.running("old", "seed1")
        ledger = read_entries(lab.api, lab.study("old"))

        with release(cluster, system, "--take-ownership", "--force-conflicts", replicas=2):
            images = [each["spec"]["containers"][0]["image"] for each in operator_pods(cluster, system)]
            assert images == [cluster.operator_image] * 2
            lab.kubectl("create", "--dry-run=server", "-f", "-", input=on_s3)
            lab.signal(leader(cluster, system), "KILL")
            lab.signal(pod, "USR1")
            assert_each_ran_once(lab, "old", 3)
            assert read_entries(lab.api, lab.study("old"))[: len(ledger)] == ledger
    assert [study["status"]["phase"] for study in lab.api.list(STUDY, lab.namespace)] == ["Succeeded"]
    assert cluster.kubectl("get", "clusterrole", "seedpod-operator", "--ignore-not-found").stdout == ""
