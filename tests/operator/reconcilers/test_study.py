"""Whole studies through the reconciler, cut short or overtaken at every write in turn."""

from itertools import count

import pytest

from seedpod_core.planner import Ended, fold
from seedpod_core.study_output import StudyOutput
from seedpod_operator.backends.job import JOB
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import CONFIG_MAP
from seedpod_operator.ledger import config_maps
from seedpod_operator.workloads.children import CachedChildren
from tests.operator.failing_api import Killed
from tests.operator.simulated_cluster import SimulatedCluster


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(config_maps, "_FULL_PAGE", 200)


@pytest.mark.parametrize("fault", ["killed", "unanswered", "overtaken"])
def test_no_run_is_started_twice_or_forgotten_whichever_write_is_the_last(tmp_path, fault):
    for write in count(1):
        cluster = SimulatedCluster(tmp_path / str(write))

        def inject_fault(cluster=cluster, write=write):
            if cluster.api.writes != write:
                return
            if fault != "overtaken":
                raise Killed if fault == "killed" else ApiError(0, "the answer was lost")
            cluster.reconcile(cluster.new_operator())

        cluster.api.after_write = inject_fault
        assert cluster.finish()["progress"] == "2/2"
        assert cluster.trained() == ["seed0", "seed1"]
        entries = config_maps.read_entries(cluster.api, cluster.study)
        assert StudyOutput(cluster.folder / "out").load() == entries
        assert [entry.run for entry in entries if isinstance(entry, Ended)] == ["seed0", "seed1"]
        if cluster.api.writes < write:
            break
    assert write > 15


def test_an_operator_with_a_stale_cache_repeats_nothing_and_deletes_nothing_that_is_needed(tmp_path):
    cluster = SimulatedCluster(tmp_path, seeds=3)
    current = cluster.new_operator()
    lagging = cluster.new_operator()
    caches = [CachedChildren()] * 2
    for _ in range(8):
        cluster.reconcile(current)
        cluster.run_jobs()
        caches.append(cluster.cached_children())
        cluster.reconcile(lagging, caches[-3])
    assert cluster.finish()["phase"] == "Succeeded"
    assert cluster.trained() == ["seed0", "seed1", "seed2"]


def test_a_failed_video_costs_a_study_nothing_else_and_is_the_only_one_tried_again(tmp_path):
    cluster = SimulatedCluster(tmp_path, render={})
    cluster.broken_videos = {"seed1": {"error": "no camera"}}
    status = cluster.finish()
    assert status["phase"] == "Succeeded"
    assert status["message"] == "2 of 2 runs trained to the end. The video of seed1 failed: no camera"
    assert [each["reason"] for each in status["conditions"] if each["type"] == "Complete"] == ["RenderFailed"]

    cluster.broken_videos = {}
    edited = cluster.study
    edited["spec"]["retries"] = {"failures": 7}
    edited["metadata"]["generation"] += 1
    cluster.api.put(edited)
    assert cluster.finish()["message"] == "2 of 2 runs trained to the end."
    assert cluster.render_orders == [["seed0", "seed1"], ["seed1"]]


def test_a_finished_study_is_left_alone(tmp_path):
    cluster = SimulatedCluster(tmp_path, render={})
    cluster.finish()
    writes = cluster.api.writes
    cluster.api.now += 3600
    assert cluster.reconcile(cluster.new_operator()) is None
    assert cluster.api.writes == writes


@pytest.mark.parametrize("lost", [0, -1])
def test_a_lost_page_of_the_ledger_is_restored_from_the_output(tmp_path, lost):
    cluster = SimulatedCluster(tmp_path)
    operator = cluster.new_operator()
    cluster.finish(operator)
    del cluster.api.objects["ConfigMap", cluster.api.list(CONFIG_MAP, "n")[lost]["metadata"]["name"]]
    cluster.reconcile(cluster.new_operator())
    assert cluster.finish()["phase"] == "Succeeded"
    assert cluster.trained() == ["seed0", "seed1"]
    assert fold(config_maps.read_entries(cluster.api, cluster.study)).finished


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-5], lambda text: text + text, lambda text: text.partition("\n")[2]]
)
def test_a_damaged_page_of_the_ledger_is_named_and_deleting_it_restores_the_study(tmp_path, damage):
    cluster = SimulatedCluster(tmp_path)
    cluster.finish()
    name = cluster.api.list(CONFIG_MAP, "n")[0]["metadata"]["name"]
    data = cluster.api.objects["ConfigMap", name]["data"]
    data["00000.jsonl"] = damage(data["00000.jsonl"])
    operator = cluster.new_operator()
    assert cluster.reconcile(operator) == cluster.api.now + 30
    status = cluster.study["status"]
    assert status["phase"] == "Invalid"
    assert "LedgerDamaged" in [condition["reason"] for condition in status["conditions"]]
    assert f"The ConfigMap {name} is damaged. Line" in status["message"]
    del cluster.api.objects["ConfigMap", name]
    assert cluster.finish(operator)["phase"] == "Succeeded"
    assert cluster.trained() == ["seed0", "seed1"]


def test_a_refused_workload_is_reported_and_meets_the_start_deadline(tmp_path, monkeypatch):
    cluster = SimulatedCluster(tmp_path, pods={"startDeadlineSeconds": 60})
    operator = cluster.new_operator()
    create = cluster.api.create

    def refuse(body, kind=None):
        if body["kind"] == "Job":
            raise ApiError(403, "exceeded quota: few, requested: count/jobs.batch=1")
        return create(body)

    monkeypatch.setattr(cluster.api, "create", refuse)
    assert cluster.reconcile(operator) == cluster.api.now + 5
    assert (cluster.study["status"]["phase"], cluster.study["status"]["conditions"][1]["reason"]) == (
        "Stalled",
        "QuotaExceeded",
    )
    cluster.api.now += 61
    status = cluster.finish(operator)
    assert status["phase"] == "Failed"
    assert "startDeadlineSeconds (60)" in status["message"]
    assert "exceeded quota" in status["message"]


def test_a_group_does_not_run_without_its_network_policy(tmp_path, monkeypatch):
    cluster = SimulatedCluster(tmp_path, pods={"count": 2})
    operator = cluster.new_operator()
    create = cluster.api.create

    def refuse(body, kind=None):
        if body["kind"] == "NetworkPolicy":
            raise ApiError(403, "networkpolicies is forbidden")
        return create(body)

    monkeypatch.setattr(cluster.api, "create", refuse)
    for _ in range(3):
        cluster.reconcile(operator)
        cluster.run_jobs()
    assert not cluster.trained()
    assert "networkpolicies is forbidden" in cluster.study["status"]["message"]


def test_a_study_that_no_pod_could_be_given_is_invalid(tmp_path):
    cluster = SimulatedCluster(tmp_path, train={"task": "cartpole", "environment": {"args": {"map": "x" * 2**17}}})
    assert cluster.finish()["phase"] == "Invalid"
    assert not cluster.api.list(JOB, "n")
