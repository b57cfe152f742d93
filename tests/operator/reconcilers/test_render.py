"""Renders through their reconciler."""

from seedpod_core.orders import RUNS_PER_RENDER
from seedpod_operator.kube.kinds import RENDER
from seedpod_operator.reconcilers.render import RenderReconciler
from tests.operator.simulated_cluster import SimulatedCluster


def add_render(cluster, **spec):
    """Returns a function that makes one pass over the new Render, and gives its status."""
    metadata = {"name": "r", "namespace": "n"}
    cluster.api.put({"apiVersion": RENDER.api_version, "kind": "Render", "metadata": metadata, "spec": spec})
    reconciler = RenderReconciler(cluster.context, "n")

    def reconcile():
        reconciler.reconcile(cluster.api.get(RENDER, "n", "r"), cluster.cached_children(), cluster.api.now)
        return cluster.api.get(RENDER, "n", "r")["status"]

    return reconcile


def test_runs_are_rendered_a_few_at_a_time(tmp_path):
    cluster = SimulatedCluster(tmp_path)
    reconcile = add_render(cluster, runs=[f"gs://bucket/runs/{index}" for index in range(RUNS_PER_RENDER + 1)])
    seen = []
    for _ in range(3):
        status = reconcile()
        seen.append((status["phase"], status["rendered"]))
        cluster.run_jobs()
    assert seen == [("Running", 0), ("Running", RUNS_PER_RENDER), ("Succeeded", RUNS_PER_RENDER + 1)]
    assert not cluster.cached_children().items


def test_a_render_waits_for_its_study_to_train(tmp_path):
    cluster = SimulatedCluster(tmp_path)
    reconcile = add_render(cluster, study="s")
    assert reconcile()["phase"] == "Stalled"
    cluster.finish()
    assert reconcile()["runs"] == ["seed0", "seed1"]


def test_a_failed_job_is_tried_once_more_after_a_pause(tmp_path):
    cluster = SimulatedCluster(tmp_path)
    reconcile = add_render(cluster, runs=["gs://bucket/runs/a"])
    reconcile()
    cluster.run_jobs(fail=True)
    assert reconcile()["phase"] == "Running"
    assert not cluster.cached_children().items
    cluster.api.now += 10
    reconcile()
    cluster.run_jobs(fail=True)
    status = reconcile()
    assert (status["phase"], status["message"]) == ("Failed", "0 of 1 runs are rendered. Crashed: boom")
