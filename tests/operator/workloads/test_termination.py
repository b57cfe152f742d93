import pytest

from seedpod_operator.workloads.reasons import Reason, reason_of_error
from seedpod_operator.workloads.termination import termination_of
from tests.operator.objects import NOW, RUNNING, events, exited, pod, workload

DONE = exited(0, status="complete", step=64, score=1.5)
STOPPED = exited(143, status="interrupted", step=32)
CRASHED = exited(1, status="failed", error="boom")
PREEMPTED = [{"type": "DisruptionTarget", "status": "True", "message": "preempted"}]
REFUSED = {"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected: Node didn't have enough resource"}
OVER_LIMIT = "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. "
FULL_NODE = "The node was low on resource: ephemeral-storage. "
BAD_INIT = [{"name": "fetch", "state": {"terminated": {"exitCode": 1}}}]

CASES = {
    "not yet a pod": (workload(), None),
    "running": (workload(pod(RUNNING)), None),
    "saving after a deletion": (workload(pod(RUNNING, deleted=-50)), None),
    "done": (workload(pod(DONE)), Reason.FINISHED),
    "done, then deleted": (workload(deleted_pods=[pod(DONE, deleted=0)]), Reason.FINISHED),
    "crashed": (workload(pod(CRASHED)), Reason.CRASHED),
    "segfault": (workload(pod(exited(139, text="Fatal Python error"))), Reason.CRASHED),
    "init container": (workload(pod(phase="Failed", initContainerStatuses=BAD_INIT)), Reason.CRASHED),
    "bad settings": (workload(pod(exited(2, status="invalid", error="task: no"))), Reason.BAD_SETTINGS),
    "out of memory": (workload(pod(exited(137, reason="OOMKilled"))), Reason.OUT_OF_MEMORY),
    "killed": (workload(pod(exited(137))), Reason.DISRUPTED),
    "terminated": (workload(pod(STOPPED)), Reason.DISRUPTED),
    "failed to save when preempted": (workload(pod(CRASHED, conditions=PREEMPTED)), Reason.DISRUPTED),
    "failed to save when deleted": (workload(deleted_pods=[pod(CRASHED, deleted=0)]), Reason.DISRUPTED),
    "refused by the kubelet": (workload(pod(phase="Failed", message="OutOfcpu")), Reason.DISRUPTED),
    "over its disk limit": (workload(pod(STOPPED, reason="Evicted", message=OVER_LIMIT)), Reason.OUT_OF_DISK),
    "on a full node": (workload(pod(STOPPED, reason="Evicted", message=FULL_NODE)), Reason.DISRUPTED),
    "on a lost node": (workload(pod(RUNNING, deleted=31)), Reason.DISRUPTED),
    "vanished unseen": (workload(ending="Failed"), Reason.DISRUPTED),
    "no message": (workload(pod(exited(0))), Reason.RESULT_LOST),
    "cut message": (workload(pod(exited(0, text='{"status": "comp'))), Reason.RESULT_LOST),
    "collected after success": (workload(ending="Complete"), Reason.RESULT_LOST),
    "TFJob collected after success": (workload(kind="TFJob", ending="Succeeded"), Reason.RESULT_LOST),
    "started again by Kubeflow": (workload(pod(RUNNING), deleted_pods=[pod(exited(143, ago=99))]), None),
    "taken back by Kueue": (workload(deleted_pods=[pod(STOPPED, deleted=0)], spec={"suspend": True}), None),
    "group done": (workload(pod(DONE), pod(DONE, 1), count=2), Reason.FINISHED),
    "worker about to exit": (workload(pod(DONE), pod(RUNNING, 1), count=2), None),
    "chief still uploading": (workload(pod(RUNNING), pod(exited(0, ago=99), 1), count=2), None),
    "peer may yet report a failure": (workload(pod(STOPPED), pod(RUNNING, 1), count=2), None),
    "peer refused by the kubelet": (workload(pod(RUNNING), pod(None, 1, 21, **REFUSED), count=2), Reason.DISRUPTED),
    "peer lost before it ran": (workload(pod(RUNNING), pod(None, 1, deleted=31), count=2), Reason.DISRUPTED),
    "peer's init container": (
        workload(pod(RUNNING), pod(None, 1, 21, phase="Failed", initContainerStatuses=BAD_INIT), count=2),
        Reason.CRASHED,
    ),
    "frozen peer": (workload(pod(exited(143, ago=21)), pod(RUNNING, 1), count=2), Reason.DISRUPTED),
    "a worker's crash": (workload(pod(STOPPED), pod(CRASHED, 1), count=2), Reason.CRASHED),
    "a crash seen late": (workload(pod(STOPPED, 1), deleted_pods=[pod(CRASHED, deleted=0)], count=2), Reason.CRASHED),
}


@pytest.mark.parametrize(("case", "reason"), CASES.values(), ids=CASES)
def test_how_a_workload_ended(case, reason):
    termination = termination_of(case, NOW, events())
    assert (termination and termination.reason) == reason
    if reason not in (None, Reason.FINISHED):
        assert reason_of_error(termination.outcome.error) == reason
        status = {Reason.DISRUPTED: "interrupted", Reason.BAD_SETTINGS: "invalid"}.get(reason, "failed")
        assert termination.outcome.status == status


def test_the_chiefs_result_and_saved_step_are_the_ones_that_count():
    worker = pod(exited(0, status="complete", step=64), 1)
    assert termination_of(workload(worker, pod(DONE), count=2), NOW, events()).outcome.score == 1.5
    assert termination_of(workload(pod(exited(137), 1), pod(STOPPED), count=2), NOW, events()).outcome.step == 32


def test_the_cause_is_named_and_not_the_deletion_that_followed_it():
    group = workload(pod(exited(137), 1), deleted_pods=[pod(STOPPED, deleted=0)], count=2)
    assert "SIGKILL" in termination_of(group, NOW, events()).outcome.error


def test_a_kill_by_the_liveness_probe_is_the_programs_fault():
    unhealthy = ("Unhealthy", "Liveness probe failed: ")
    killing = events(unhealthy, ("Killing", "Stopping container tensorflow"))
    assert termination_of(workload(pod(exited(137))), NOW, events(unhealthy)).reason == Reason.DISRUPTED
    assert termination_of(workload(pod(STOPPED, deleted=0)), NOW, killing).reason == Reason.DISRUPTED
    termination = termination_of(workload(pod(exited(137))), NOW, killing)
    assert (termination.reason, termination.outcome.status) == (Reason.NO_PROGRESS, "failed")


def test_an_eviction_for_disk_is_known_from_its_event_before_the_status_shows_it():
    termination = termination_of(workload(pod(exited(137))), NOW, events(("Evicted", OVER_LIMIT)))
    assert termination.outcome.error == f"EphemeralStorageExceeded: {OVER_LIMIT}Raise pods.ephemeralStorage."


def test_a_long_error_keeps_both_ends():
    error = termination_of(workload(pod(exited(1, text="first" + "x" * 3000 + "last"))), NOW, events()).outcome.error
    assert "first" in error
    assert error.endswith("last")
    assert len(error) < 700
