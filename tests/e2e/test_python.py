"""The tour, the Study class and the pipeline, against the cluster."""

import json
import os
import signal
import threading

import pytest
from kfp import local

import seedpod
from seedpod import pipelines
from seedpod_operator.client import STUDY
from tests.e2e.operators import installed
from tests.sdk.notebooks import BRIEF_KUKA, assert_the_tour_was_shown, execute

pytestmark = pytest.mark.timeout(900)
BRIEF = {"environment.count": 2, "ppo.rollout_steps": 32, "evaluation.episodes": 2, "workers": 0}


@pytest.fixture(scope="module")
def operator_namespace(cluster):
    with cluster.namespace() as namespace, installed(cluster, namespace):
        yield namespace


@pytest.fixture
def pods(pod_env):
    return {"cpu": "100m", "env": pod_env}


def test_the_tour(operator_namespace, api, bucket, pods, tmp_path, monkeypatch):
    monkeypatch.setenv("SEEDPOD_NAMESPACE", operator_namespace)
    budget = {"STEPS": 256, "SEEDS": 1, "SETTINGS": BRIEF_KUKA}
    assert_the_tour_was_shown(execute("tour.ipynb", tmp_path, CLUSTER=True, OUTPUT=bucket, PODS=pods, **budget))
    assert seedpod.Study.open(f"{bucket}/kuka").results().status == "complete"
    assert api.get(STUDY, operator_namespace, "kuka") is None


def test_an_interrupted_wait_leaves_the_study_running_and_the_pipeline_attaches_to_it(
    operator_namespace, api, bucket, pods, tmp_path
):
    study = seedpod.Study("piped", "cartpole", steps=64, settings=BRIEF, pods=pods, output=bucket, suspend=True)
    study.submit(namespace=operator_namespace)
    interrupter = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        interrupter.start()
        study.wait()
    seedpod.Study.connect("piped", namespace=operator_namespace).resume()
    before = api.get(STUDY, operator_namespace, "piped")["metadata"]

    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(tmp_path))
    text = seedpod.Study.connect("piped", namespace=operator_namespace).yaml()
    pipelines.study_pipeline("python-with-seedpod")(study=text, namespace=operator_namespace)

    after = api.get(STUDY, operator_namespace, "piped")["metadata"]
    assert (after["uid"], after["generation"]) == (before["uid"], before["generation"])
    (step,) = tmp_path.glob("*/report-study")
    artifacts = json.loads((step / "executor_output.json").read_text())["artifacts"]
    metrics = artifacts["metrics"]["artifacts"][0]["metadata"]
    score = study.results().best_run.score
    assert (metrics["iqm"], metrics["seed-0"]) == (score, score)
    assert "<video" in (step / "report").read_text()
    assert "piped: Succeeded" in study._repr_html_()
    assert "step 64" in study.logs()
