"""The client against a real operator and real pods."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seedpod import cluster as client
from seedpod.cluster import short_lived_pod
from seedpod.cluster.pvc.store import close_transfers
from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.store import open_store
from seedpod_operator.client import STUDY
from tests.e2e.clusters import eventually, run
from tests.e2e.sites import saved

ROOT = Path(__file__).parents[2]


def statuses_by_name(checks):
    return {check["name"]: check["status"] for check in checks}


def test_a_claim_is_a_store(site):
    store = open_store(f"pvc://{site.claim}//a folder/$(HOME)/")
    large = os.urandom(5_000_000)
    store.write("runs/é/large.bin", large)
    store.child("runs").write("b/empty", b"")
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda n: store.create("claim", b"%d" % n), range(4))) == 1
    assert store.names() == ["claim", "runs/b/empty", "runs/é/large.bin"]
    assert store.child("runs").folders() == ["b", "é"]
    assert store.read_many(["runs/é/large.bin", *["runs/b/empty"] * 40]) == [large, *[b""] * 40]
    store.delete("claim")
    with pytest.raises(FileNotFoundError, match=re.escape(f"{store.url}/claim")):
        store.read("claim")
    with pytest.raises(InputError, match="plain relative path"):
        store.write("../escaped", b"")

    [first] = site.pods("errand")
    site.cluster.kubectl("delete", "pod", "-n", site.namespace, first["metadata"]["name"])
    assert store.read("runs/é/large.bin") == large
    close_transfers()
    eventually(lambda: not site.pods("errand"), "the transfer pod to go")
    with pytest.raises(InputError, match=f"no claim 'other' in the namespace {site.namespace}"):
        open_store("pvc://other/x").names()


def test_a_new_claim_gets_time_to_bind(site, monkeypatch):
    if not site.cluster.node_script:
        pytest.skip("a StorageClass binds claims in its own time")
    monkeypatch.setattr(short_lived_pod, "_GRACE_SECONDS", 0)
    with site.cluster.claim(site.namespace, "late", bound=False), ThreadPoolExecutor(1) as pool:
        with monkeypatch.context() as impatient:
            impatient.setattr(short_lived_pod, "_BINDING_SECONDS", 2)
            with pytest.raises(InputError, match=r"unbound.*check that it binds"):
                open_store("pvc://late/x").names()
        eventually(lambda: not site.pods("errand"), "the first pod to go")
        names = pool.submit(lambda: open_store("pvc://late/x").names())
        with pytest.raises(TimeoutError):
            names.result(timeout=3)
        site.cluster.add_volume(f"{site.namespace}-late")
        assert names.result() == []
        close_transfers()
        eventually(lambda: not site.pods("errand"), "the transfer pod to go")


def test_submitting_again_reattaches_and_edits_are_checked(site, bucket):
    study = site.study("edits", bucket, suspend=True, search={"parameters": {"ppo.learningRate": [1e-4, 1]}})
    with ThreadPoolExecutor(3) as pool:
        actions = sorted(pool.map(lambda _: client.submit(study).action, range(3)))
    assert actions == ["created", "unchanged", "unchanged"]

    del study["spec"]["suspend"]
    study["spec"]["seeds"] = 2
    assert client.submit(study).action == "updated"
    assert (client.get("edits").spec.seeds, client.get("edits").spec.suspend) == (2, True)
    eventually(lambda: client.status("edits").phase == "Suspended", "the operator")
    assert "edits" in [state.name for state in client.studies()]
    asked = {"_SEEDPOD_COMPLETE": "complete_bash", "COMP_WORDS": "seedpod logs ed", "COMP_CWORD": "2"}
    assert run([sys.executable, "-m", "seedpod"], env=os.environ | asked).stdout.split() == ["edits"]

    with pytest.raises(InputError, match="output"):
        client.submit(study, out=f"{bucket}/elsewhere")
    study["spec"]["train"]["network"] = {"memory": "gru"}
    with pytest.raises(InputError, match=r"train\.network\.memory was 'none'"):
        client.submit(study)
    with pytest.raises(InputError, match="Did you mean edits"):
        client.status("edit")
    assert client.delete("edits") == bucket
    assert site.cluster.api.get(STUDY, site.namespace, "edits") is None


def test_from_inside_a_pod_the_shipped_role_is_enough(site):
    answer = json.loads(site.as_notebook(["seedpod", "doctor", "--json", "--out", f"pvc://{site.claim}/probe"]))
    expected = dict.fromkeys(["cluster", "resources", "operator", "permissions"], "ok") | {"claim": "warning"}
    assert statuses_by_name(answer["checks"]) == expected | {"output from a pod": "ok", "output from here": "ok"}
    assert site.namespace in answer["checks"][0]["detail"]


@pytest.mark.full
def test_a_notebook_pod_runs_a_study_in_its_own_namespace(site, bucket):
    spec = site.study("inside", bucket)["spec"]
    program = f"""
import seedpod
spec = {spec!r}
seedpod.Study("inside", spec["train"].pop("task"), settings=spec.pop("train"), **spec).submit()
study = seedpod.Study.connect("inside")
print("trained:", study.wait().status, study.policy().step)
"""
    assert "trained: complete 128" in site.as_notebook(["python", "-c", program])
    assert client.get("inside", namespace=site.namespace).spec.output == bucket
    client.delete("inside")


def test_doctor_names_what_is_wrong(site, namespace, tmp_path, monkeypatch):
    checks = site.answer("doctor", saved(site.study("s", "gs://no-such-bucket/x"), tmp_path), status=1)["checks"]
    [failed] = [check for check in checks if check["status"] == "failed"]
    assert failed["name"] == "output from a pod"
    assert "no bucket no-such-bucket" in failed["detail"]

    config = json.loads(site.cluster.kubectl("config", "view", "--raw", "--minify", "--flatten", "-o", "json").stdout)
    config["users"][0]["user"] = {"token": site.cluster.kubectl("create", "token", "default", "-n", namespace).stdout}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    failed = {check.name: check for check in client.doctor(namespace=namespace) if check.status == "failed"}
    assert set(failed) == {"operator", "permissions"}
    assert "make deploy" in failed["operator"].fix
    assert "create, update, patch, delete studies" in failed["permissions"].detail
    assert "seedpod-user" in failed["permissions"].fix


@pytest.mark.full
def test_doctor_explains_a_pod_that_cannot_start(site, bucket):
    study = site.study("s", bucket, pods={"envSecrets": ["absent"], "env": site.pod_env})
    [failed] = [check for check in client.doctor(study) if check.status == "failed"]
    assert 'secret "absent" not found' in failed.detail
    eventually(lambda: not site.pods("errand"), "the pod to go")


def training_run(name, beyond=0):
    """A run whose pod has reported a step beyond that one, or None."""
    return next((run for run in client.status(name).runs if run.steps and run.step > beyond), None)


def test_a_study_is_watched_suspended_and_resumed(site, bucket, tmp_path):
    file = saved(site.study("life", bucket, {"steps": 10**9}), tmp_path)
    command = [sys.executable, "-m", "seedpod", "submit", file, "--wait"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as waiting:
        assert any(re.search(r"Running, step [\d,]+/1,000,000,000", line) for line in waiting.stderr)
        waiting.send_signal(signal.SIGINT)
        assert "The study goes on" in waiting.stderr.read()
    assert waiting.returncode == 130

    live = eventually(lambda: training_run("life"), "progress")
    assert [item["kind"] for item in client.workloads("life")] == ["Job"]
    from_pod = list(client.logs("life", live.name))
    assert from_pod
    assert not any(line.startswith("{") for line in from_pod)

    assert site.answer("suspend", "life")["suspended"]
    eventually(lambda: client.status("life").phase == "Suspended" and not site.pods("train"), "the pods to go")
    assert f"[{live.name}] {from_pod[-1]}" in site.answer("logs", "life")["lines"]
    with pytest.raises(InputError, match=f"no run 'nope'.*{live.name}"):
        list(client.logs("life", "nope"))
    saved_at = RunStore(f"{bucket}/runs/{live.name}").checkpoints()[-1].step
    assert saved_at >= live.step

    client.resume("life")
    eventually(lambda: training_run("life", beyond=saved_at), "progress after resuming")
    assert site.answer("delete", "life")["output"] == bucket
    eventually(lambda: not site.pods("train"), "the pods to go")
    assert RunStore(f"{bucket}/runs/{live.name}").checkpoints()


@pytest.mark.full
@pytest.mark.timeout(600)
def test_results_in_a_claim_are_reached_from_outside(site, tmp_path):
    output = f"pvc://{site.claim}/whole"
    client.submit(site.study("whole", output, seeds=2, tensorboard=True))
    followed = list(client.logs("whole", follow=True))
    state = site.answer("status", "whole", "--watch")
    runs = sorted(run["name"] for run in state["runs"])
    assert state["succeeded"]
    assert sorted({line[1:].partition("]")[0] for line in followed}) == runs

    def tensorboard_runs():
        with urllib.request.urlopen(f"{url}data/runs", timeout=60) as answer:
            return sorted(json.load(answer))

    with client.tensorboard("whole") as url:
        eventually(lambda: all(any(run in shown for shown in tensorboard_runs()) for run in runs), "curves")
        with ThreadPoolExecutor(6) as pool:  # as a browser does
            assert len({tuple(shown) for shown in pool.map(lambda _: tensorboard_runs(), range(30))}) == 1
        [pod] = site.pods("tensorboard")
        site.cluster.kubectl("delete", "pod", "-n", site.namespace, pod["metadata"]["name"])
        eventually(tensorboard_runs, "the next pod's curves")
    command = [sys.executable, "-m", "seedpod", "tensorboard", "whole", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as board:
        try:
            url = json.loads(board.stdout.readline())["url"]
            eventually(tensorboard_runs, "curves through the command")
        finally:
            board.terminate()

    videos = site.answer("render", "whole", "--cluster")["videos"]
    assert [video.split("/")[-3] for video in sorted(videos)] == runs
    assert b"ftyp" in open_store(output).read(videos[0].removeprefix(f"{output}/"))[:16]
    assert client.render(f"{output}/runs/{runs[0]}", checkpoint="latest") == [min(videos)]

    [config] = site.answer("report", output, cwd=tmp_path)["configs"]
    assert sorted(config["scores"]) == sorted(run["score"] for run in state["runs"])
    assert site.answer("eval", f"{output}/runs/{runs[0]}")["step"] == 128
    site.answer("render", f"{output}/runs/{runs[0]}", "--to", tmp_path / "video.mp4")
    assert (tmp_path / "video.mp4").stat().st_size > 1000
    client.delete("whole")
    close_transfers()
    eventually(lambda: not site.pods("errand"), "every transfer pod to go")


@pytest.mark.full
def test_a_failed_study_fails_the_wait_and_has_its_error_in_the_logs(site, bucket, tmp_path):
    file = saved(site.study("typo", bucket, {"task": "CartPol-v1"}), tmp_path)
    state = site.answer("submit", file, "--wait", status=1)
    assert (state["action"], state["phase"]) == ("created", "Failed")
    eventually(lambda: not site.pods("train"), "the pods to go")
    assert "CartPole-v1" in "\n".join(client.logs("typo"))


def test_the_newest_kubernetes_package_works_too(tmp_path):
    """kfp holds the package at 30.1 in the tested set, and an install without kfp gets the newest."""
    run([sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", tmp_path, "kubernetes"])
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    version = run([sys.executable, "-c", "import kubernetes; print(kubernetes.__version__)"], env=environment).stdout
    assert int(version.split(".")[0]) > 30
    chosen = "claim_is_a_store or submitting_again or doctor_names or does_not_answer or namespace_comes"
    tests = [__file__, ROOT / "tests/sdk/cli/test_cluster_commands.py"]
    assert "5 passed" in run([sys.executable, "-m", "pytest", "-q", *tests, "-k", chosen], env=environment).stdout
