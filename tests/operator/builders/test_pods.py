"""The size and placement of each role's pod."""

import pytest

from seedpod_core.orders import RenderOrder
from seedpod_core.planner import study_warnings
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders.pod_builder import PodBuilder
from seedpod_operator.builders.pods import pod_spec, small_pod_settings
from seedpod_operator.builders.settings import Settings
from tests.operator.simulated_cluster import TEMPLATES

GPU_NODES = {"cloud.google.com/gke-accelerator": "nvidia-l4", "cloud.google.com/compute-class": "Accelerator"}


def pods_that_do_not_train(pods):
    builder = PodBuilder(pods, Settings(), TEMPLATES)
    return [
        builder.ledger_spec("gs://b/s", [], []),
        builder.render_spec(RenderOrder(runs=[]), []),
        builder.tensorboard_spec("gs://b/s"),
        pod_spec(small_pod_settings(pods), "image", ["doctor"]),
    ]


def test_a_pod_without_a_gpu_selects_none():
    pods = PodsSpec(gpu=1, node_selector=GPU_NODES)
    assert pod_spec(pods, "image", ["train"])["nodeSelector"] == GPU_NODES
    for spec in pods_that_do_not_train(pods):
        assert not spec.keys() & {"nodeSelector", "tolerations"}
        assert "nvidia.com/gpu" not in spec["containers"][0]["resources"]["limits"]


def test_a_pod_without_a_gpu_may_still_be_pinned_to_a_node_that_has_one():
    node = {"kubernetes.io/hostname": "gpu-7"}
    for spec in pods_that_do_not_train(PodsSpec(gpu=1, node_selector=GPU_NODES | node)):
        assert spec["nodeSelector"] == node
        assert spec["tolerations"] == [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]


def test_a_study_without_gpus_keeps_its_whole_selector():
    selector = {"gpu": "none"}
    assert [spec["nodeSelector"] for spec in pods_that_do_not_train(PodsSpec(node_selector=selector))] == [selector] * 4


def test_disk_is_requested_and_limited_for_the_pods_that_write_to_it():
    pods = PodsSpec(ephemeral_storage="4Gi")
    specs = [pod_spec(pods, "image", ["train"]), *pods_that_do_not_train(pods)]
    for bound in ("requests", "limits"):
        disks = [spec["containers"][0]["resources"][bound].get("ephemeral-storage") for spec in specs]
        assert disks == ["4Gi", None, "4Gi", "4Gi", None]


@pytest.mark.parametrize(
    ("gpu", "device", "words"), [(2, "cpu", "idle"), (1, "cpu", "idle"), (2, "gpu", "first GPU"), (1, "gpu", None)]
)
def test_gpus_that_would_idle_draw_a_warning(gpu, device, words):
    spec = StudySpec.parse({"train": {"task": "cartpole", "device": device}, "pods": {"gpu": gpu}})
    assert [words in warning for warning in study_warnings(spec)] == ([True] if words else [])
