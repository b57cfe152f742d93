"""A study whose workloads a queue admits and preempts."""

import pytest

from seedpod_operator.builders import names
from seedpod_operator.kube.objects import format_timestamp
from seedpod_operator.workloads.children import CachedChildren
from seedpod_operator.workloads.trimming import trimmed
from tests.operator.objects import RUNNING, exited
from tests.operator.simulated_cluster import SimulatedCluster

PODS = {"labels": {names.KUEUE_QUEUE: "team"}, "startDeadlineSeconds": 60}
DAY = 24 * 3600
STOPPED = exited(143, status="interrupted", step=32)


def counts(cluster):
    return [cluster.study["status"]["counts"][state] for state in ("waiting", "running", "failed")]


def test_a_queued_ledger_job_is_named(tmp_path):
    cluster = SimulatedCluster(tmp_path, pods=PODS)
    operator = cluster.new_operator()
    cluster.reconcile(operator)
    cluster.api.objects["Job", cluster.api.created[0]["metadata"]["name"]]["spec"]["suspend"] = True
    cluster.api.now += DAY
    cluster.reconcile(operator)
    assert cluster.study["status"]["message"] == "The ledger job: The workload waits in the queue team."


def test_queued_runs_are_waiting_and_the_deadline_counts_from_their_admission(tmp_path):
    cluster = SimulatedCluster(tmp_path, pods=PODS, parallelism=2)
    operator = cluster.start_training()
    first, second = cluster.training_workloads()
    first["spec"]["suspend"] = second["spec"]["suspend"] = True
    cluster.api.now += DAY
    cluster.reconcile(operator)
    status = cluster.study["status"]
    assert (status["phase"], counts(cluster)) == ("Pending", [2, 0, 0])
    assert status["message"] == "0/2 runs ended. seed0 and 1 more: The workload waits in the queue team."
    assert [run["state"] for run in status["runs"]] == ["Waiting", "Waiting"]

    for job in cluster.api.objects.values():  # the ledger's next job waits in the queue too
        if job["kind"] == "Job":
            job["spec"]["suspend"] = True
    cluster.api.now += DAY
    first["spec"]["suspend"] = False
    admitted = {"type": "Suspended", "status": "False", "lastTransitionTime": format_timestamp(cluster.api.now)}
    first["status"] = {"conditions": [admitted]}
    operator = cluster.new_operator()
    cluster.reconcile(operator)
    assert (cluster.study["status"]["phase"], counts(cluster)) == ("Running", [1, 1, 0])
    cluster.api.now += 61
    cluster.reconcile(operator)
    assert counts(cluster) == [1, 0, 1]


def preempt(cluster, state):
    """Returns the workload, and a pass that finds it admitted, and its pod of yesterday deleted."""
    operator = cluster.start_training()
    (job,) = cluster.training_workloads()
    pod = cluster.add_pod(job, RUNNING)
    cluster.reconcile(operator)
    cluster.api.now += DAY
    pod["metadata"]["deletionTimestamp"] = format_timestamp(cluster.api.now)
    pod["status"]["containerStatuses"][0]["state"] = state
    del cluster.api.objects["Pod", pod["metadata"]["name"]]
    return job, lambda: cluster.reconcile(operator, CachedChildren(cluster.cached_children().items, [trimmed(pod)]))


@pytest.mark.parametrize("state", [STOPPED, exited(137), exited(1, status="failed", error="it could not save")])
def test_a_workload_that_is_preempted_and_admitted_between_two_passes_goes_on(tmp_path, state):
    cluster = SimulatedCluster(tmp_path, pods=PODS, seeds=1)
    job, reconcile = preempt(cluster, state)
    reconcile()
    assert cluster.training_workloads() == [job]
    run = cluster.study["status"]["runs"][0]
    assert (run["state"], run["failures"], run["disruptions"]) == ("Starting", 0, 0)


def test_a_deletion_that_was_not_the_queues_is_a_disruption_once_the_controller_says_so(tmp_path):
    cluster = SimulatedCluster(tmp_path, pods=PODS, seeds=1)
    job, reconcile = preempt(cluster, STOPPED)
    job["status"] = {"conditions": [{"type": "Failed", "status": "True"}]}
    reconcile()
    run = cluster.study["status"]["runs"][0]
    assert (run["step"], run["failures"], run["disruptions"]) == (32, 0, 1)


def test_a_run_that_finishes_as_it_is_preempted_is_finished(tmp_path):
    cluster = SimulatedCluster(tmp_path, pods=PODS, seeds=1)
    _, reconcile = preempt(cluster, exited(0, status="complete", step=64, score=2))
    reconcile()
    assert cluster.study["status"]["runs"][0]["state"] == "Succeeded"
