"""What the operator would create for a study."""

import json

import pytest

from seedpod_core.spec.study import StudyResource
from seedpod_operator.backends.registry import is_chief
from seedpod_operator.builders import names
from seedpod_operator.builders.templating import TemplateError
from seedpod_operator.reconcilers.preview import manifests
from tests.operator.objects import variables


def study(name="s", **spec):
    spec = {"output": "gs://b/s", "train": {"task": "cartpole"}, **spec}
    return StudyResource.parse({"metadata": {"name": name}, "spec": spec})


def test_each_run_gets_one_workload_whatever_the_parallelism():
    jobs = manifests(study(seeds=2, parallelism=1, search={"parameters": {"ppo.epochs": [1, 2]}}), "job", "image:1")
    orders = [json.loads(variables(job["spec"]["template"])["SEEDPOD_ORDER"]) for job in jobs]
    assert [(order["train"]["ppo"]["epochs"], order["train"]["seed"]) for order in orders] == [
        (1, 0),
        (1, 1),
        (2, 0),
        (2, 1),
    ]
    assert len({job["metadata"]["name"] for job in jobs}) == len({order["output"] for order in orders}) == 4
    assert jobs[0]["spec"]["template"]["spec"]["containers"][0]["image"] == "image:1"


def test_a_group_as_a_tfjob():
    policy, tfjob = manifests(study(pods={"count": 3}), "tfjob")
    replicas = tfjob["spec"]["tfReplicaSpecs"]
    assert {kind: replica["replicas"] for kind, replica in replicas.items()} == {"Chief": 1, "Worker": 2}
    assert [is_chief(replica["template"]) for replica in replicas.values()] == [True, False]
    for replica in replicas.values():
        assert policy["spec"]["podSelector"]["matchLabels"].items() <= replica["template"]["metadata"]["labels"].items()


def test_a_group_as_an_indexed_job():
    _, service, job = manifests(study(pods={"count": 2}), "job")
    pod, name = job["spec"]["template"], service["metadata"]["name"]
    config = json.loads(variables(pod)["TF_CONFIG"].replace("$(SEEDPOD_INDEX)", "1"))
    assert config["cluster"]["worker"][config["task"]["index"]] == f"{job['metadata']['name']}-1.{name}:2222"
    assert (pod["spec"]["subdomain"], service["spec"]["clusterIP"]) == (name, "None")


def test_claims_are_mounted_once_and_their_urls_become_paths():
    train = {"task": "cartpole", "initFrom": {"run": "pvc://old/a"}}
    (job,) = manifests(
        study(output="pvc://new/s", train=train, pods={"volumes": [{"mountPath": "/d", "claim": "new"}]}), "job"
    )
    pod = job["spec"]["template"]
    order = json.loads(variables(pod)["SEEDPOD_ORDER"])
    assert order["output"] == "/seedpod/claims/new/s/runs/seed0"
    assert order["train"]["initFrom"]["run"] == "/seedpod/claims/old/a"
    claims = [volume["persistentVolumeClaim"] for volume in pod["spec"]["volumes"] if "persistentVolumeClaim" in volume]
    assert claims == [{"claimName": "new"}, {"claimName": "old"}]


def test_kueue_queues_the_workload_and_not_its_pods():
    (job,) = manifests(study(pods={"labels": {names.KUEUE_QUEUE: "team", "cost": "rl"}}), "job")
    assert job["metadata"]["labels"][names.KUEUE_QUEUE] == "team"
    assert job["spec"]["template"]["metadata"]["labels"].keys() & {names.KUEUE_QUEUE, "cost"} == {"cost"}


def test_a_replaced_template_cannot_lose_the_operators_labels_and_a_broken_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SEEDPOD_TEMPLATES", str(tmp_path))
    (tmp_path / "pod.yaml.j2").write_text("metadata: {labels: {site: a}}\nspec: {{ spec }}")
    (job,) = manifests(study(), "job")
    assert job["spec"]["template"]["metadata"]["labels"].keys() >= {"site", names.RUN, names.WORKLOAD}
    (tmp_path / "pod.yaml.j2").write_text("spec: {{ sepc }}")
    with pytest.raises(TemplateError, match=r"pod\.yaml\.j2.*sepc"):
        manifests(study(), "job")
