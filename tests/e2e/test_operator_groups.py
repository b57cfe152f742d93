"""One run across pods, through every fault in turn. None may hang, and each restart finds the last checkpoint."""

import time

import pytest

from seedpod_core.runs import RunStore
from seedpod_operator.builders import names
from seedpod_operator.kube.kinds import NETWORK_POLICY, POD, SERVICE
from tests.e2e.clusters import eventually
from tests.e2e.labs import BACKENDS, exit_code, open_lab

pytestmark = [pytest.mark.full, pytest.mark.timeout(1500)]

CHIEF, WORKER = 0, 1
PODS = {"count": 2, "graceSeconds": 20, "env": {"SEEDPOD_PEER_TIMEOUT": "30"}}


@pytest.fixture(scope="module", params=BACKENDS)
def lab(request, cluster, pod_env):
    with open_lab(cluster, pod_env, request.param) as lab:
        yield lab


def finish(lab, name, group):
    for pod in group:
        lab.speed_up(pod)
    run = lab.wait(name)["runs"][0]
    last = {pod["metadata"]["uid"] for pod in group}
    assert [exit_code(pod) for pod in lab.all_pods_seen(name) if pod["metadata"]["uid"] in last] == [0, 0]
    assert (run["step"], run["failures"]) == (3200, 0)


def test_a_group_survives_the_loss_of_either_pod(lab):
    train = {"steps": 3200, "checkpoints": {"everySeconds": 2}, "evaluation": {"every": 3200}}
    study = lab.slow_study("group", delay=0.2, train=train, pods=PODS, retries={"failures": 0})
    store = RunStore(f"{study['spec']['output']}/runs/seed0")
    group = lab.running("group", count=2)
    old = []

    (policy,) = lab.api.list(NETWORK_POLICY, lab.namespace)
    (rule,) = policy["spec"]["ingress"]
    assert rule["from"] == [{"podSelector": policy["spec"]["podSelector"]}]
    selected = lab.api.list(POD, lab.namespace, policy["spec"]["podSelector"]["matchLabels"])
    assert {pod["metadata"]["uid"] for pod in selected} == {pod["metadata"]["uid"] for pod in group}

    saved = 0
    for number, (victim, signal) in enumerate([(WORKER, "KILL"), (CHIEF, "KILL"), (WORKER, "TERM"), (WORKER, "STOP")]):
        lab.step(group[CHIEF], beyond=saved)
        eventually(lambda saved=saved: store.checkpoints() and store.checkpoints()[-1].step > saved, "a checkpoint")
        began = time.monotonic()
        lab.signal(group[victim], signal)
        old += group
        eventually(
            lambda number=number: len(lab.ended_entries("group")) > number, "the group to end", seconds=200, pause=1
        )
        group = lab.running("group", count=2, other_than=old)
        print(f"{lab.backend}: new pods ran {time.monotonic() - began:.0f} s after SIG{signal} to pod {victim}")
        saved = store.checkpoints()[-1].step
        assert lab.step(group[CHIEF]) >= saved
    finish(lab, "group", group)
    assert [ending.status for ending in lab.ended_entries("group")] == ["interrupted"] * 4 + ["complete"]
    for kind in (NETWORK_POLICY, SERVICE):
        eventually(lambda kind=kind: not lab.api.list(kind, lab.namespace, names.OWNER), f"the {kind.name} to go")


def test_pods_that_start_a_minute_apart_find_each_other(lab):
    """A quota admits only one of the two, until it is lifted."""
    lab.slow_study("staggered", train={"steps": 3200}, pods=PODS | {"cpu": "200m"}, suspend=True)
    lab.wait("staggered", "Suspended")
    lab.kubectl("create", "quota", "one-pod", "--hard=requests.cpu=400m")
    eventually(lambda: lab.kubectl("get", "quota", "one-pod", "-o", "jsonpath={.status.used}").stdout)
    lab.edit("staggered", suspend=False)
    lab.running("staggered", count=1)
    time.sleep(60)
    assert len(lab.all_pods_seen("staggered")) == 1
    lab.kubectl("delete", "quota", "one-pod")
    group = lab.running("staggered", count=2)
    lab.step(group[CHIEF])
    finish(lab, "staggered", group)
    assert len(lab.all_pods_seen("staggered")) == 2
