import pytest

from seedpod_operator.kube.objects import format_timestamp
from seedpod_operator.workloads.diagnosis import diagnose
from seedpod_operator.workloads.reasons import Reason
from tests.operator.objects import NOW, RUNNING, events, pod, waiting, workload

PULL = 'failed to pull image "x:1": not found'
QUOTA = 'Error creating: pods "w-0-{}" is forbidden: exceeded quota: ration, requested: pods=1'


def unscheduled(message, reason="Unschedulable"):
    return workload(pod(conditions=[{"type": "PodScheduled", "status": "False", "reason": reason, "message": message}]))


CASES = {
    "just made": (workload(), (), Reason.STARTING),
    "pulling": (workload(pod(waiting("ContainerCreating"), age=99)), (), Reason.STARTING),
    "held Job": (workload(spec={"suspend": True}, age=99), (), Reason.QUEUED),
    "held TFJob": (workload(kind="TFJob", spec={"runPolicy": {"suspend": True}}, age=99), (), Reason.QUEUED),
    "held JobSet": (workload(kind="JobSet", spec={"suspend": True}, age=99), (), Reason.QUEUED),
    "admitted, as its controller has yet to see": (workload(ending="Suspended", age=99), (), Reason.QUEUED),
    "gated": (unscheduled("", "SchedulingGated"), (), Reason.QUEUED),
    "image": (workload(pod(waiting("ErrImagePull", PULL))), (), Reason.IMAGE_PULL),
    "room": (unscheduled("0/1 nodes are available: 1 Insufficient cpu."), (), Reason.UNSCHEDULABLE),
    "claim": (unscheduled('0/1 nodes are available: persistentvolumeclaim "c" not found.'), (), Reason.MISSING_CLAIM),
    "variables": (
        workload(pod(waiting("CreateContainerConfigError", 'secret "s" not found'))),
        (),
        Reason.MISSING_SECRET,
    ),
    "key file": (workload(pod(age=9)), [("FailedMount", 'SetUp failed: secret "s" not found')], Reason.MISSING_SECRET),
    "volume": (workload(pod(age=9)), [("FailedAttachVolume", "Multi-Attach error")], Reason.MOUNT_FAILED),
    "quota": (workload(age=9), [("FailedCreate", QUOTA.format("a"))], Reason.QUOTA),
    "half a group": (
        workload(pod(RUNNING, age=9), count=2, age=9),
        [("FailedCreatePod", QUOTA.format("a"))],
        Reason.QUOTA,
    ),
    "admission": (workload(age=9), [("FailedCreate", "violates PodSecurity")], Reason.POD_REFUSED),
    "no controller": (workload(kind="TFJob", age=21), (), Reason.NO_CONTROLLER),
}


@pytest.mark.parametrize(("case", "seen", "reason"), CASES.values(), ids=CASES)
def test_why_a_workload_has_not_started(case, seen, reason):
    assert diagnose(case, NOW, events(*seen)).reason == reason


def test_a_jobset_is_held_up_by_what_its_own_job_reports():
    def refused(ago):
        event = {"reason": "FailedCreate", "message": QUOTA.format("a"), "lastTimestamp": format_timestamp(NOW - ago)}
        return lambda item: [event] if (item["kind"], item["metadata"]["name"]) == ("Job", "w-run-0") else []

    jobset = workload(kind="JobSet", age=9)
    assert diagnose(jobset, NOW, refused(ago=5)).reason == Reason.QUOTA
    assert diagnose(jobset, NOW, refused(ago=10)).reason == Reason.STARTING


def test_a_running_workload_has_no_problem():
    assert diagnose(workload(pod(RUNNING)), NOW, events(("FailedMount", "long ago"))) is None


def test_the_words_stay_the_same_while_kubernetes_retries_so_the_status_is_not_rewritten():
    states = [
        waiting("ErrImagePull", PULL),
        waiting("ImagePullBackOff", f'Back-off pulling image "x:1": ErrImagePull: {PULL}'),
    ]
    assert len({diagnose(workload(pod(state)), NOW, events()) for state in states}) == 1
    assert len({diagnose(workload(age=9), NOW, events(("FailedCreate", QUOTA.format(end)))) for end in "ab"}) == 1
