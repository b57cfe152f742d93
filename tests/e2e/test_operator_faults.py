"""Pods that cannot start, or do not end well. The backends report these differently, so each gets them all."""

import time

import pytest

from seedpod_core.runs import RunStore
from seedpod_operator.builders import names
from seedpod_operator.kube.kinds import POD
from seedpod_operator.kube.objects import parse_timestamp
from seedpod_operator.workloads.pod_state import finished_at, outcome_of
from tests.e2e.clusters import eventually
from tests.e2e.labs import BACKENDS, condition, exit_code, open_lab

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

# Each needs the ledger job to start, so the study is suspended until it has claimed its output.
OBSTACLES = {
    "image": ({"image": "localhost/absent:1", "imagePullPolicy": "Never"}, "ImagePullFailed", "localhost/absent:1"),
    "room": ({"cpu": 5000}, "Unschedulable", "Insufficient cpu"),
    "key": ({"credentialsSecret": "absent"}, "MissingSecret", '"absent" not found'),
    "variables": ({"envSecrets": ["absent"]}, "MissingSecret", '"absent" not found'),
    "claim": ({"volumes": [{"mountPath": "/data", "claim": "absent"}]}, "MissingClaim", '"absent" not found'),
    "account": ({"serviceAccountName": "absent"}, "PodRefused", '"absent" not found'),
}


@pytest.fixture(scope="module", params=BACKENDS)
def lab(request, cluster, pod_env):
    with open_lab(cluster, pod_env, request.param) as lab:
        yield lab


def resume_with(lab, name, pods):
    """Resume a suspended study with these pod settings. Returns the settings that undo them."""
    before = lab.study(name)["spec"]["pods"]
    lab.edit(name, pods=pods, suspend=False)
    return {key: before.get(key) for key in pods}


def test_what_keeps_a_pod_from_starting_is_reported_and_an_edit_fixes_it(lab):
    for name in OBSTACLES:
        lab.scripted_study(name, suspend=True)
    for name in OBSTACLES:
        lab.wait(name, "Suspended")
    began = time.time()
    fixes = {name: resume_with(lab, name, pods) for name, (pods, *_) in OBSTACLES.items()}
    for name, (_, reason, words) in OBSTACLES.items():
        assert words in lab.wait(name, "Stalled", reason)["message"]
        reported = parse_timestamp(condition(lab.study(name), "Stalled")["lastTransitionTime"]) - began
        print(f"{lab.backend}: {reason} was reported after {reported:.0f} s")
        eventually(lambda name=name, words=words: any(words in event["message"] for event in lab.events(name)))
    shown = lab.cluster.seedpod("status", "room", "--namespace", lab.namespace).stdout
    assert "Insufficient cpu" in " ".join(shown.split())
    for name, fix in fixes.items():
        lab.edit(name, pods=fix)
    for name in OBSTACLES:
        assert lab.wait(name)["runs"][0]["failures"] == 0


def test_the_start_deadline_ends_the_wait(lab):
    lab.scripted_study("late", suspend=True)
    lab.wait("late", "Suspended")
    fix = resume_with(lab, "late", {"cpu": 5000, "startDeadlineSeconds": 15})
    message = lab.wait("late", "Failed", "RunsFailed")["message"]
    assert "StartDeadlineExceeded" in message
    assert "Insufficient cpu" in message
    assert len(lab.all_pods_seen("late")) == 1
    lab.edit("late", pods=fix)
    lab.wait("late")


def test_a_quota_is_named_and_waiting_behind_ones_own_runs_is_no_failure(lab):
    lab.scripted_study("over-quota", {"*": "hold"}, seeds=2, suspend=True)
    lab.wait("over-quota", "Suspended")
    lab.kubectl("create", "quota", "ration", "--hard=requests.cpu=400m")
    try:
        eventually(lambda: lab.kubectl("get", "quota", "ration", "-o", "jsonpath={.status.used}").stdout)
        resume_with(lab, "over-quota", {"cpu": "200m", "startDeadlineSeconds": 45})
        assert "exceeded quota: ration" in lab.wait("over-quota", "Stalled", "QuotaExceeded")["message"]
        time.sleep(55)
        assert lab.study("over-quota")["status"]["counts"]["failed"] == 0
    finally:
        lab.kubectl("delete", "quota", "ration")
    lab.edit("over-quota", pods={"startDeadlineSeconds": 600})
    for run in ("seed0", "seed1"):
        lab.signal(lab.running("over-quota", run)[0], "USR1")
    lab.wait("over-quota")


def test_running_out_of_memory_is_named_and_a_lost_result_is_asked_for_a_few_times(lab):
    lab.scripted_study("out-of-memory", {"seed0": "exhaust-memory"}, retries={"failures": 1, "backoffSeconds": 15})
    lab.scripted_study("no-outcome", {"seed0": "silent"})
    assert "Raise pods.memory" in lab.wait("out-of-memory", "Stalled", "OOMKilled")["message"]
    assert "OOMKilled" in lab.wait("out-of-memory", "Failed", "RunsFailed")["message"]
    assert "OOMKilled" in {event["reason"] for event in lab.events("out-of-memory")}
    assert "without reporting" in lab.wait("no-outcome", "Failed", "RunsFailed")["message"]
    assert [ending.status for ending in lab.ended_entries("no-outcome")] == ["lost"] * 4


def test_a_pod_that_overfills_its_disk_uses_up_retries_and_the_cause_is_named(lab):
    lab.scripted_study("full", {"*": "fill-disk"}, pods={"ephemeralStorage": "32Mi"}, retries={"failures": 0})
    status = lab.wait("full", "Failed", "RunsFailed")
    assert "EphemeralStorageExceeded" in status["message"]
    assert "Raise pods.ephemeralStorage" in status["message"]
    assert (status["runs"][0]["failures"], status["runs"][0]["disruptions"]) == (1, 0)


def test_a_group_starts_again_for_free_when_the_kubelet_refuses_one_pod(lab):
    """No node matches, so the pods wait. One is then bound to the node all the same, whose kubelet refuses it."""
    lab.scripted_study("refused", suspend=True, retries={"failures": 0})
    lab.wait("refused", "Suspended")
    fix = resume_with(lab, "refused", {"count": 2, "nodeSelector": {"pool": "absent"}})
    eventually(lambda: len(lab.all_pods_seen("refused")) == 2, "both pods")
    name = lab.all_pods_seen("refused")[1]["metadata"]["name"]
    node = lab.api.request("GET", "/api/v1/nodes")["items"][0]["metadata"]["name"]
    binding = {"metadata": {"name": name}, "target": {"kind": "Node", "name": node}}
    lab.api.request("POST", f"{POD.path(lab.namespace, name)}/binding", binding)
    (ended,) = eventually(lambda: lab.ended_entries("refused"), "the group to end")
    assert ended.status == "interrupted"
    assert "NodeAffinity" in ended.error
    lab.edit("refused", pods=fix)
    assert lab.wait("refused")["runs"][0]["failures"] == 0


def test_a_workload_that_a_queue_holds_is_waiting_and_not_late(lab):
    """The test plays Kueue's part: it suspends a workload that has its label."""
    pods = {"labels": {names.KUEUE_QUEUE: "team"}, "cpu": 5000, "startDeadlineSeconds": 20}
    lab.scripted_study("queued", suspend=True)
    lab.wait("queued", "Suspended")
    resume_with(lab, "queued", pods)
    (workload,) = eventually(lambda: lab.workloads("queued"))
    assert workload["metadata"]["labels"][names.KUEUE_QUEUE] == "team"
    lab.hold(workload)
    time.sleep(30)
    status = lab.study("queued")["status"]
    assert (status["phase"], status["counts"]["waiting"], status["counts"]["running"]) == ("Pending", 1, 0)
    run = status["runs"][0]
    assert (run["state"], run["message"]) == ("Waiting", "The workload waits in the queue team.")
    assert not lab.ended_entries("queued")
    lab.kubectl("delete", "study", "queued")


def test_a_preempted_workload_keeps_its_place_and_its_next_pod_waits_for_the_checkpoint(lab):
    """The queue admits it again while its pod still saves."""
    pods = {"labels": {names.KUEUE_QUEUE: "team"}, "env": {"SAVE_SECONDS": "6"}}
    lab.scripted_study("preempted", {"*": "hold"}, pods=pods, retries={"failures": 0})
    (first,) = lab.running("preempted")
    eventually(lambda: lab.log(first), "the program to be ready for signals")
    (workload,) = lab.workloads("preempted")
    lab.hold(workload)
    eventually(lambda: "deletionTimestamp" in lab.all_pods_seen("preempted")[0]["metadata"], pause=0.1)
    time.sleep(1)
    lab.hold(workload, held=False)
    (second,) = lab.running("preempted", other_than=[first])
    saved_at = finished_at(lab.all_pods_seen("preempted")[0])
    assert parse_timestamp(second["metadata"]["creationTimestamp"]) >= saved_at
    if lab.backend != "tfjob":  # Kubeflow fails the job if it sees the old pod exit once the job is admitted
        assert [each["metadata"]["uid"] for each in lab.workloads("preempted")] == [workload["metadata"]["uid"]]
        assert not lab.ended_entries("preempted")
    lab.signal(second, "USR1")
    assert lab.wait("preempted")["runs"][0]["failures"] == 0


def test_the_real_trainer_loses_nothing_to_deletion_eviction_suspension_or_preemption_and_survives_a_kill(lab):
    output = lab.slow_study("disrupted", delay=0.1, retries={"failures": 0})["spec"]["output"]
    store, pods = RunStore(f"{output}/runs/seed0"), lab.running("disrupted")

    def suspend(_):
        lab.edit("disrupted", suspend=True)
        assert lab.wait("disrupted", "Suspended")["runs"][0]["step"] == store.checkpoints()[-1].step
        assert not lab.workloads("disrupted")
        lab.edit("disrupted", suspend=False)

    def preempt(pod):
        (workload,) = lab.workloads("disrupted")
        lab.hold(workload)
        eventually(lambda: not lab.api.get(POD, lab.namespace, pod["metadata"]["name"]), "the pod to go")
        lab.hold(workload, held=False)

    saved = 0
    for disrupt in (lab.delete, lab.evict, suspend, preempt):
        seen = lab.step(pods[-1], beyond=saved)
        disrupt(pods[-1])
        pods += lab.running("disrupted", other_than=pods)
        (old,) = [
            pod for pod in lab.all_pods_seen("disrupted") if pod["metadata"]["uid"] == pods[-2]["metadata"]["uid"]
        ]
        saved = outcome_of(old).step
        assert exit_code(old) == 143
        assert seen <= saved in [checkpoint.step for checkpoint in store.checkpoints()]
    lab.step(pods[-1], beyond=saved)
    lab.signal(pods[-1], "KILL")
    pods += lab.running("disrupted", other_than=pods)
    lab.speed_up(pods[-1])
    run = lab.wait("disrupted")["runs"][0]
    assert (run["step"], run["failures"]) == (6400, 0)
    steps = [row["step"] for row in store.metrics()]
    assert steps == sorted(set(steps))


def test_the_real_trainer_is_retried_for_a_crash_but_not_for_a_missing_task(lab):
    search = {"parameters": {"environment.args.broken": [False, True]}}
    lab.slow_study("crashing", delay=0, search=search, train={"steps": 64}, retries={"failures": 1})
    lab.slow_study("missing-task", train={"task": "NoSuchTask-v0"})
    assert "NoSuchTask-v0" in lab.wait("missing-task", "Failed", "RunsFailed")["message"]
    assert len(lab.all_pods_seen("missing-task")) == 1
    status = lab.wait("crashing", "Failed", "RunsFailed")
    assert "the wheel came off" in status["message"]
    assert sorted((run["state"], run["failures"]) for run in status["runs"]) == [("Failed", 2), ("Succeeded", 0)]


def test_a_frozen_trainer_is_restarted(lab):
    lab.slow_study("frozen", delay=0.1, pods={"stallSeconds": 60, "graceSeconds": 5})
    pods = lab.running("frozen")
    lab.step(pods[0])
    lab.signal(pods[0], "STOP")
    eventually(lambda: lab.ended_entries("frozen"), "the stall to be noticed", seconds=240, pause=2)
    lab.speed_up(lab.running("frozen", other_than=pods)[0])
    lab.wait("frozen")
    assert lab.ended_entries("frozen")[0].error.startswith("NoProgress")
