"""What the operator would create, and the files that install it."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.render import RenderSpec
from seedpod_core.spec.study import StudyResource
from seedpod_operator import crds
from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import TemplateError, Templates
from seedpod_operator.reconcilers.preview import manifests

MANIFESTS = Path(__file__).parents[3] / "manifests"
TEMPLATES = Templates()


def study(name="s", **spec):
    spec = {"output": "gs://b/s", "train": {"task": "cartpole"}, **spec}
    return StudyResource.parse({"metadata": {"name": name}, "spec": spec})


def variables(pod):
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}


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
    assert [names.is_chief(replica["template"]) for replica in replicas.values()] == [True, False]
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
    (job,) = manifests(study(pods={"labels": {names.QUEUE: "team", "cost": "rl"}}), "job")
    assert job["metadata"]["labels"][names.QUEUE] == "team"
    assert job["spec"]["template"]["metadata"]["labels"].keys() & {names.QUEUE, "cost"} == {"cost"}


@settings(max_examples=60, deadline=None)
@given(st.text())
@example("a\n  hostNetwork: true\n{{ 7 * 7 }} \u2028\x85\x7f \U0001f331 '\"\\ # *x")
def test_any_text_passes_through_a_template_unchanged(text):
    pod = TEMPLATES.render("pod", labels={}, annotations={"note": text}, spec={"args": [text]})
    assert (pod["metadata"]["annotations"]["note"], pod["spec"]) == (text, {"args": [text]})


@settings(max_examples=100, deadline=None)
@given(st.text("a9.-", min_size=1, max_size=253), st.text(max_size=80))
@example("9" * 253, "r" * 80)
def test_names_are_legal_and_distinct(owner, what):
    name = names.child_name(owner, "uid", what)
    assert re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", f"{name}-worker-255")
    assert len({name, names.child_name(owner + "a", "uid", what), names.child_name(owner, "other", what)}) == 3
    assert re.fullmatch(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?", names.label_value(owner + what))


def test_a_replaced_template_cannot_lose_the_operators_labels_and_a_broken_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SEEDPOD_TEMPLATES", str(tmp_path))
    (tmp_path / "pod.yaml.j2").write_text("metadata: {labels: {site: a}}\nspec: {{ spec }}")
    (job,) = manifests(study(), "job")
    assert job["spec"]["template"]["metadata"]["labels"].keys() >= {"site", names.RUN, names.WORKLOAD}
    (tmp_path / "pod.yaml.j2").write_text("spec: {{ sepc }}")
    with pytest.raises(TemplateError, match=r"pod\.yaml\.j2.*sepc"):
        manifests(study(), "job")


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        (PodsSpec, {"cpu": "two"}, "Write cores as 2"),
        (PodsSpec, {"cpu": 2, "cpuLimit": "500m"}, "below cpu"),
        (PodsSpec, {"memory": 3}, "Give a unit"),
        (PodsSpec, {"labels": {"a": "two words"}}, "not a label value"),
        (PodsSpec, {"labels": {names.RUN: "x"}}, "set by the operator"),
        (PodsSpec, {"env": {"TF_CONFIG": "{}"}}, "set by the operator"),
        (PodsSpec, {"volumes": [{"mountPath": "/tmp"}]}, "another mountPath"),
        (PodsSpec, {"volumes": [{"mountPath": "/a", "claim": "c", "secret": "s"}]}, "only one of"),
        (RenderSpec, {}, "give study, or runs"),
        (RenderSpec, {"runs": ["seed0"]}, "give study too"),
    ],
)
def test_bad_settings_are_named(model, given, words):
    with pytest.raises(InputError, match=words):
        model.parse(given)


def test_the_operators_settings_come_from_variables():
    assert Settings.from_environment({"SEEDPOD_BACKEND": "job", "SEEDPOD_NAMESPACE": ""}) == Settings(backend="job")
    with pytest.raises(InputError, match="backend"):
        Settings.from_environment({"SEEDPOD_BACKEND": "pod"})


@pytest.mark.parametrize("file", ["studies.yaml", "renders.yaml"])
def test_the_committed_crds_are_current(file):
    expected = crds.as_text(crds.definitions()[file])
    assert (MANIFESTS / "crds" / file).read_text() == expected, "run python -m seedpod_operator.crds manifests/crds"


def test_the_deployment_names_this_versions_trainer_image():
    deployment = yaml.safe_load((MANIFESTS / "operator" / "deployment.yaml").read_text())
    assert variables(deployment["spec"]["template"])["SEEDPOD_TRAINER_IMAGE"] == Settings().trainer_image
