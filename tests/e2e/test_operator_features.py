"""Renders, TensorBoard, volumes, credentials, templates and the cluster-wide install."""

import json
from importlib.resources import files

import pytest

from seedpod_core.runs import RunStore
from seedpod_operator.builders import names
from seedpod_operator.kube.kinds import DEPLOYMENT, RENDER, SERVICE
from tests.e2e.clusters import eventually
from tests.e2e.labs import open_lab
from tests.e2e.operators import MANIFESTS, installed, overlay

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def lab(cluster, pod_env):
    with open_lab(cluster, pod_env) as lab:
        yield lab


def render(lab, name, **spec):
    metadata = {"name": name, "namespace": lab.namespace}
    lab.api.create({"apiVersion": RENDER.api_version, "kind": "Render", "metadata": metadata, "spec": spec})


def test_videos_at_intervals_and_on_request_while_training_goes_on(lab):
    render(lab, "early", study="rendered", runs=["seed9"])
    assert "no Study 'rendered'" in lab.wait("early", "Stalled", "NothingToRender", resource=RENDER)["message"]
    study = lab.slow_study("rendered", delay=0.2, train={"evaluation": {"every": 3200}}, render={"every": 3200})
    url = f"{study['spec']['output']}/runs/seed0"
    first = lab.running("rendered")
    lab.speed_up(first[0])
    (second,) = lab.running("rendered", other_than=first)
    eventually(RunStore(url).renders, "the video at half-way", seconds=280)
    render(lab, "meanwhile", study="rendered", checkpoint=3200, episodes=2)
    assert lab.wait("meanwhile", resource=RENDER)["runs"] == ["seed0"]
    assert lab.run("rendered")["state"] == "Running"
    lab.speed_up(second)
    lab.wait("rendered")
    assert len(RunStore(url).renders()) >= 2
    assert "seed9" in lab.wait("early", "Failed", "InvalidSpec", resource=RENDER)["message"]

    render(lab, "untrusted", runs=[url], pods=study["spec"]["pods"])
    assert "trust" in lab.wait("untrusted", "Failed", "RenderFailed", resource=RENDER)["message"]


def test_a_study_on_a_claim_with_its_tensorboard(lab, cluster):
    with cluster.claim(lab.namespace) as claim:
        lab.slow_study("kept", delay=0, output=f"pvc://{claim}/a b", train={"steps": 64}, render={}, tensorboard=True)
        service = lab.wait("kept")["tensorboard"]
        (deployment,) = lab.api.list(DEPLOYMENT, lab.namespace, {names.STUDY: "kept"})
        lab.kubectl("rollout", "status", f"deployment/{deployment['metadata']['name']}", "--timeout=200s")
        page = f"{SERVICE.path(lab.namespace)}/{service}:6006/proxy/data/plugin"
        for plugin in ("scalars", "images"):
            eventually(lambda plugin=plugin: any(lab.api.request("GET", f"{page}/{plugin}/tags").values()), plugin)
        lab.edit("kept", tensorboard=False)
        for kind in (DEPLOYMENT, SERVICE):
            eventually(lambda kind=kind: not lab.api.list(kind, lab.namespace, {names.STUDY: "kept"}), kind.plural)


def test_pod_settings_reach_the_pod(lab):
    lab.kubectl("create", "serviceaccount", "trainer")
    lab.kubectl("create", "secret", "generic", "keys", "--from-literal=KEY=not a real key")
    pods = {"serviceAccountName": "trainer", "credentialsSecret": "keys", "credentialsKey": "KEY", "runAsUser": 4321}
    pods |= {"envSecrets": ["keys"], "imagePullSecrets": ["registry"], "nodeSelector": {"kubernetes.io/os": "linux"}}
    pods |= {"tolerations": [{"key": "spot", "operator": "Exists"}], "cpu": "20m", "cpuLimit": 1}
    lab.scripted_study("configured", {"*": "hold"}, pods=pods)
    (pod,) = lab.running("configured")
    environment = json.loads(eventually(lambda: lab.log(pod))[0])["environment"]
    command = f"id -u; cat {environment['GOOGLE_APPLICATION_CREDENTIALS']}"
    assert lab.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", command).stdout == "4321\nnot a real key"
    assert environment["KEY"] == "not a real key"
    assert (pod["spec"]["serviceAccountName"], pod["spec"]["tolerations"][0]["key"]) == ("trainer", "spot")
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "1", "memory": "64Mi"}

    lab.scripted_study("accelerated", pods={"gpu": 1})
    assert "nvidia.com/gpu" in lab.wait("accelerated", "Stalled", "Unschedulable")["message"]


def test_an_administrator_replaces_a_template(cluster, pod_env):
    template = (files("seedpod_operator.builders") / "templates" / "pod.yaml.j2").read_text()
    template += '{% if role == "train" %}\n  hostAliases: [{ip: 127.0.0.9, hostnames: [licence]}]\n{% endif %}\n'
    with open_lab(cluster, pod_env, operator=False) as lab:
        metadata = {"name": "seedpod-templates", "namespace": lab.namespace}
        lab.api.create({"kind": "ConfigMap", "metadata": metadata, "data": {"pod.yaml.j2": template}})
        with installed(cluster, lab.namespace):
            lab.scripted_study("templated")
            lab.wait("templated")
        assert lab.all_pods_seen("templated")[0]["spec"]["hostAliases"][0]["hostnames"] == ["licence"]
        assert "hostAliases" not in lab.all_pods_seen("templated", role="ledger")[0]["spec"]


def test_the_cluster_wide_install_serves_any_namespace_and_keeps_studies_of_one_name_apart(cluster, pod_env, bucket):
    if cluster.kubectl("get", "namespace", "seedpod-system", check=False).returncode == 0:
        pytest.skip("this cluster has an operator of its own")
    with open_lab(cluster, pod_env, operator=False) as one, open_lab(cluster, pod_env, operator=False) as other:
        manifests = overlay(cluster, MANIFESTS, backend="job")
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=manifests)
        try:
            one.scripted_study("same-name", output=bucket)
            one.wait("same-name")
            other.scripted_study("same-name", output=bucket)
            assert "another namespace" in other.wait("same-name", "Failed", "OutputRefused")["message"]
        finally:
            roles = "clusterrole/seedpod-operator clusterrole/seedpod-edit clusterrole/seedpod-view"
            cluster.kubectl("delete", "namespace/seedpod-system", "clusterrolebinding/seedpod-operator", *roles.split())
