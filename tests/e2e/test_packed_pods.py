"""Runs that share a pod, with the real trainer."""

import pytest

from seedpod import cluster as client
from seedpod_core.runs import RunStore
from seedpod_operator.workloads.packs import runs_of
from seedpod_operator.workloads.pod_state import container_state
from tests.e2e.clusters import eventually
from tests.e2e.labs import open_lab

pytestmark = pytest.mark.timeout(600)


def test_a_crash_fails_one_run_and_a_killed_pod_resumes_only_the_unfinished(cluster, pod_env):
    environments = [{"broken": True, "delay": 0}, {"delay": 0}, {"delay": 0.2}, {"delay": 0.0001}]
    search = {"parameters": {"environment.args": environments}}
    train = {"steps": 640, "checkpoints": {"everySeconds": 1}}
    with open_lab(cluster, pod_env, "jobset") as lab:
        study = lab.slow_study("packed", search=search, train=train, pods={"runsPerPod": 4}, retries={"failures": 0})

        def running_pod(number):
            pods = lab.all_pods_seen("packed")
            return len(pods) > number and container_state(pods[number], "running") and pods[number]

        first = eventually(lambda: running_pod(0), "the pod", seconds=280)
        crashing, quick, slow, last = runs_of(first)
        store = RunStore(f"{study['spec']['output']}/runs/{slow}")
        eventually(lambda: store.exists() and store.checkpoints(), "the third run to train", seconds=280, pause=1)

        live = {run.name: run for run in client.status("packed", namespace=lab.namespace).runs}
        assert (live[slow].state, live[slow].steps, live[last].state) == ("Running", 640, "Waiting")
        logs = {run: "\n".join(client.logs("packed", run, namespace=lab.namespace)) for run in (crashing, slow)}
        assert ["the wheel came off" in log for log in logs.values()] == [True, False]

        lab.signal(first, "KILL")
        second = eventually(lambda: running_pod(1), "the next pod")
        lab.speed_up(second)
        status = lab.wait("packed", "Failed", "RunsFailed")
        assert sorted(runs_of(second)) == [slow, last]
        assert len(lab.all_pods_seen("packed")) == 2
    assert "the wheel came off" in status["message"]
    ends = {run["name"]: (run["state"], run["failures"]) for run in status["runs"]}
    assert ends == {crashing: ("Failed", 1)} | dict.fromkeys([quick, slow, last], ("Succeeded", 0))
    steps = [row["step"] for row in store.metrics()]
    assert steps == sorted(set(steps))
