"""Renders through their reconciler."""

from types import SimpleNamespace

import pytest

from seedpod.cluster import renders
from seedpod_core.errors import SeedpodError
from seedpod_core.orders import RUNS_PER_RENDER
from seedpod_operator.builders import names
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


@pytest.mark.parametrize(("labels", "phase"), [({}, "Failed"), ({names.KUEUE_QUEUE: "team"}, "Stalled")])
def test_only_a_study_in_a_queue_is_waited_for_past_the_deadline(tmp_path, labels, phase):
    cluster = SimulatedCluster(tmp_path, pods={"labels": labels})
    reconcile = add_render(cluster, study="s")
    cluster.api.now += 24 * 3600
    assert reconcile()["phase"] == phase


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


def finish(cluster, reconcile):
    for _ in range(10):
        status = reconcile()
        cluster.run_jobs()
    return status


def test_a_failed_video_costs_the_others_nothing_and_is_the_only_one_tried_again(tmp_path):
    cluster = SimulatedCluster(tmp_path)
    cluster.broken_videos = {"1": {"error": "no camera"}, "8": {"error": "no picture", "invalid": True}}
    reconcile = add_render(cluster, runs=[f"gs://b/{index}" for index in range(10)])
    status = finish(cluster, reconcile)
    assert cluster.render_orders == [list("01234567"), ["8", "9"], ["1"]]
    assert (status["phase"], status["rendered"]) == ("Failed", 8)
    errors = {video["run"]: video["error"] for video in status["failed"]}
    assert errors == {"gs://b/1": "no camera", "gs://b/8": "no picture"}
    assert "The videos of gs://b/8, gs://b/1 failed" in status["message"]

    cluster.broken_videos = {}
    edited = cluster.api.get(RENDER, "n", "r")
    edited["metadata"]["generation"] += 1
    cluster.api.put(edited)
    status = finish(cluster, reconcile)
    assert (status["phase"], status["rendered"], cluster.render_orders[3:]) == ("Succeeded", 10, [["8", "1"]])


@pytest.mark.parametrize(("invalid", "exit_status"), [(False, 1), (True, 2)])
def test_the_client_reports_a_failed_video_as_it_does_locally(tmp_path, monkeypatch, invalid, exit_status):
    cluster = SimulatedCluster(tmp_path)
    cluster.finish()
    cluster.broken_videos = {"seed0": {"error": "no camera", "invalid": invalid}}
    finish(cluster, add_render(cluster, study="s"))
    (tmp_path / "out/runs/seed1/renders").mkdir(parents=True)
    (tmp_path / "out/runs/seed1/renders/a.mp4").touch()

    cluster.api.serves = lambda _: True
    connection = SimpleNamespace(api=cluster.api, namespace="n", study=lambda _: cluster.study)
    monkeypatch.setattr(renders, "connect", lambda *_: connection)
    monkeypatch.setattr(renders, "_create_render", lambda *_: "r")
    monkeypatch.setattr(renders, "output_of", lambda *_: tmp_path / "out")
    with pytest.raises(SeedpodError, match="The video of seed0 failed: no camera") as raised:
        renders.render("s")
    assert raised.value.exit_status == exit_status
    assert raised.value.videos == [f"{tmp_path}/out/runs/seed1/renders/a.mp4"]
