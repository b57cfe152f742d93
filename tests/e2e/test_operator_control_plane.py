"""Trouble with the operator itself and with the API server. Each run must still get exactly one pod."""

import itertools
import random
import time

import pytest

from seedpod_core.study_output import StudyOutput
from seedpod_operator.backends.job import JOB
from seedpod_operator.builders import names
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import CONFIG_MAP, POD
from seedpod_operator.ledger.config_maps import read_entries
from tests.e2e.clusters import eventually
from tests.e2e.fault_proxy import LocalOperator, fault_proxy
from tests.e2e.labs import condition, open_lab
from tests.e2e.operators import installed, operator_pods

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


@pytest.fixture
def lab(cluster, pod_env):
    with open_lab(cluster, pod_env, operator=False) as lab:
        yield lab


@pytest.fixture
def proxy(api, tmp_path):
    with fault_proxy(api, tmp_path) as proxy:
        yield proxy


def assert_each_ran_once(lab, name, seeds):
    assert lab.wait(name)["counts"]["succeeded"] == seeds
    runs = sorted(f"seed{seed}" for seed in range(seeds))
    assert sorted(pod["metadata"]["labels"][names.RUN] for pod in lab.all_pods_seen(name)) == runs
    assert sorted(ending.run for ending in lab.ended_entries(name)) == runs
    study = lab.study(name)
    assert StudyOutput(study["spec"]["output"]).load() == read_entries(lab.api, study)


def test_two_operators_that_are_killed_in_the_middle_of_their_writes(lab, proxy):
    """Both work at once here, as they do when they may not use Leases."""
    proxy.fault = lambda method, path: 403 if "/leases" in path else None
    rng = random.Random(0)
    kills = 0
    with LocalOperator(proxy.kubeconfig, lab.namespace) as one, LocalOperator(proxy.kubeconfig, lab.namespace) as two:
        eventually(lambda: one.get("/readyz")[0] == two.get("/readyz")[0] == 200)
        lab.scripted_study("contested", seeds=16, parallelism=3)
        for victim in itertools.islice(itertools.cycle((one, two)), 6):
            target = proxy.writes + rng.randint(5, 15)
            eventually(
                lambda target=target: proxy.writes >= target or len(lab.ended_entries("contested")) == 16, pause=0.02
            )
            if len(lab.ended_entries("contested")) < 16:
                kills += 1
            victim.kill()
            victim.start()
        assert_each_ran_once(lab, "contested", 16)
    assert kills >= 3


def test_conflicts_throttling_errors_and_dead_watches(lab, proxy):
    rng = random.Random(0)

    def fault(method, path):
        if "watch=true" in path:
            return rng.choice(["silence", "expired", 410, None])
        if method == "PUT" and rng.random() < 0.5:  # these are few
            return 409
        return rng.choice([429, 500, 401, *[None] * 12])

    proxy.fault = fault
    with LocalOperator(proxy.kubeconfig, lab.namespace, watch_seconds=2, unhealthy_seconds=20) as operator:
        lab.scripted_study("unreliable-api", seeds=8, parallelism=4)
        assert_each_ran_once(lab, "unreliable-api", 8)
        assert all(proxy.injected[each] for each in ("silence", "expired", 410, 429, 500, 401, 409)), proxy.injected

        proxy.fault = lambda *_: 503
        assert "Nothing has been heard" in eventually(lambda: (got := operator.get("/healthz"))[0] == 503 and got[1])
        proxy.fault = lambda *_: None
        eventually(lambda: operator.get("/healthz")[0] == 200 and operator.is_leader())
        metrics = operator.get("/metrics")[1]
    assert 'seedpod_studies{phase="Succeeded"} 1.0' in metrics
    assert 'seedpod_runs{state="succeeded"} 8.0' in metrics
    assert 'seedpod_watch_errors_total{kind="Pod"}' in metrics


def test_nothing_is_written_while_nothing_changes(lab, proxy):
    with LocalOperator(proxy.kubeconfig, lab.namespace, watch_seconds=1, resync_seconds=1):
        lab.scripted_study("done")
        lab.scripted_study("stuck", pods={"nodeSelector": {"absent": "node"}})
        lab.scripted_study("wrong", seeds="many")
        lab.wait("done")
        lab.wait("stuck", "Stalled")
        eventually(lambda: not lab.workloads("done", role="ledger") and lab.events("stuck") and lab.events("done"))
        time.sleep(3)
        writes, reads = proxy.writes, proxy.injected[None]
        eventually(lambda: proxy.injected[None] > reads + 200, "several more passes")
        assert proxy.writes == writes


def test_what_happens_while_the_operator_is_down(lab):
    with LocalOperator(lab.cluster.kubeconfig, lab.namespace) as operator:
        deleted_uid = lab.scripted_study("deleted", {"*": "hold"})["metadata"]["uid"]
        lab.scripted_study("surviving", {"*": "hold"})
        lab.running("deleted")
        (pod,) = lab.running("surviving")
        operator.kill()
        lab.signal(pod, "USR1")
        lab.kubectl("delete", "study", "deleted", "--timeout=60s")
        for kind in (JOB, POD, CONFIG_MAP):
            eventually(lambda kind=kind: not lab.api.list(kind, lab.namespace, {names.OWNER: deleted_uid}), kind.plural)
        operator.start()
        assert_each_ran_once(lab, "surviving", 1)

        lab.kubectl("delete", "configmaps,jobs", "-l", f"{names.STUDY}=surviving")
        lab.edit("surviving", seeds=2, pods={"env": {"SCRIPT": "{}"}})
        assert_each_ran_once(lab, "surviving", 2)


def test_edits_that_apply_and_one_that_only_the_operator_can_refuse(lab):
    with LocalOperator(lab.cluster.kubeconfig, lab.namespace):
        lab.scripted_study("growing", {"*": "hold"}, seeds=2, parallelism=1)
        lab.running("growing", "seed0")
        assert len(lab.workloads("growing")) == 1
        lab.edit("growing", seeds=3, parallelism=3)
        pods = [pod for seed in range(3) for pod in lab.running("growing", f"seed{seed}")]

        lab.edit("growing", seeds=[1, 2])
        refusal = eventually(lambda: condition(lab.study("growing"), "Accepted"))
        assert (refusal["status"], refusal["reason"]) == ("False", "InvalidSpec")
        assert "seeds no longer has 0" in refusal["message"]

        lab.edit("growing", seeds=3, pods={"env": {"SCRIPT": "{}"}})
        for pod in pods:
            lab.signal(pod, "USR1")
        assert_each_ran_once(lab, "growing", 3)
        lab.edit("growing", train={"steps": 5000})
        assert [run["step"] for run in lab.wait("growing")["runs"]] == [5000] * 3


def test_the_api_server_restarts(lab, cluster):
    def answers():
        try:
            return lab.study("steady")
        except ApiError:
            return None

    with installed(cluster, lab.namespace):
        lab.scripted_study("steady", {"seed0": "hold"}, seeds=3, parallelism=1)
        (pod,) = lab.running("steady")
        cluster.script("restart-api")
        eventually(answers, "the API server")
        lab.signal(pod, "USR1")
        assert_each_ran_once(lab, "steady", 3)
        assert operator_pods(cluster, lab.namespace)[0]["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_rotated_token(lab, cluster):
    """The kubelet takes an hour to rotate a token. Here it comes from a Secret, and the old one is revoked."""

    def rotate(holder):
        lab.kubectl("create", "secret", "generic", holder)
        bound = ["--bound-object-kind=Secret", f"--bound-object-name={holder}"]
        token = lab.kubectl("create", "token", "seedpod-operator", *bound).stdout.strip()
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}}
        lab.kubectl("apply", "-f", "-", input=secret | {"stringData": {"token": token, "namespace": lab.namespace}})

    sources = [{"secret": {"name": "token"}}, {"configMap": {"name": "kube-root-ca.crt"}}]
    mount = {"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    spec = {"automountServiceAccountToken": False, "volumes": [{"name": "token", "projected": {"sources": sources}}]}
    patch = {"spec": {"template": {"spec": spec | {"containers": [{"name": "operator", "volumeMounts": [mount]}]}}}}
    with installed(cluster, lab.namespace, unhealthy_seconds=600):
        rotate("first")
        lab.kubectl("patch", "deployment", "seedpod-operator", "--patch-file=/dev/stdin", input=patch)
        lab.kubectl("rollout", "status", "deployment/seedpod-operator", "--timeout=180s")
        (before,) = operator_pods(cluster, lab.namespace)
        lab.kubectl("delete", "secret", "first")
        eventually(lambda: any("Unauthorized" in line for line in lab.log(before)), "the old token to be refused")
        rotate("second")
        lab.scripted_study("renewed")
        assert_each_ran_once(lab, "renewed", 1)
        (after,) = operator_pods(cluster, lab.namespace)
        assert (after["metadata"]["uid"], after["status"]["containerStatuses"][0]["restartCount"]) == (
            before["metadata"]["uid"],
            0,
        )
