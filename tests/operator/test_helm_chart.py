"""The chart, rendered by the real Helm. It must install what the kustomize manifests do."""

import json
import os
import subprocess
from pathlib import Path
from typing import get_args

import pytest
import yaml

from seedpod_core import __version__
from seedpod_core.spec.backend_names import BackendName
from seedpod_operator.builders.settings import Settings
from tests.programs import program

MANIFESTS = Path(__file__).parents[2] / "manifests"
CHART = MANIFESTS / "helm" / "seedpod"
KEEP = {"helm.sh/resource-policy": "keep"}


def output_of(name, *arguments, input=None):
    return subprocess.run([program(name), *arguments], input=input, capture_output=True, text=True, check=True).stdout


def by_kind_and_name(text):
    objects = {(item["kind"], item["metadata"]["name"]): item for item in yaml.load_all(text, yaml.CSafeLoader) if item}
    for container in objects["Deployment", "seedpod-operator"]["spec"]["template"]["spec"]["containers"]:
        container["env"].sort(key=lambda variable: variable["name"])
    return objects


def rendered(namespace="seedpod-system", chart=CHART, **values):
    arguments = ["template", "seedpod", chart, "--namespace", namespace, "--values", "-"]
    return by_kind_and_name(output_of("helm", *arguments, input=json.dumps(values)))


def test_the_chart_for_all_namespaces_equals_the_manifests_but_keeps_its_crds():
    expected = by_kind_and_name(output_of("kubectl", "kustomize", MANIFESTS))
    del expected["Namespace", "seedpod-system"]  # Helm needs it first, to keep the release in
    for name in ("studies.seedpod.dev", "renders.seedpod.dev"):
        expected["CustomResourceDefinition", name]["metadata"]["annotations"] = KEEP
    assert rendered() == expected


def test_the_chart_for_one_namespace_equals_the_manifests_and_has_nothing_cluster_wide(tmp_path):
    overlay = {"namespace": "123", "resources": [os.path.relpath(MANIFESTS / "single-namespace", tmp_path.resolve())]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    objects = rendered("123", clusterWide=False, crds={"install": False})
    assert {item["metadata"]["namespace"] for item in objects.values()} == {"123"}
    assert objects == by_kind_and_name(output_of("kubectl", "kustomize", tmp_path))


def test_a_packaged_chart_is_whole_and_has_this_version(tmp_path):
    output_of("helm", "lint", "--strict", CHART)
    output_of("helm", "package", CHART, "--destination", tmp_path)
    assert rendered(chart=tmp_path / f"seedpod-{__version__}.tgz") == rendered()


def test_every_value_reaches_its_place():
    placement = {"nodeSelector": {"a": "true"}, "tolerations": [{"operator": "Exists"}], "priorityClassName": "no"}
    objects = rendered(
        images={"registry": "example.test/lab/", "tag": "7", "pullSecrets": ["1"]},
        replicas=2,
        backend="job",
        env={"SEEDPOD_RUN_AS_USER": 0, "SEEDPOD_RESYNC_SECONDS": 1000000, "NOTE": 'a: "b"}\n$(HOME)'},
        resources={"limits": {"memory": "1Gi"}},
        metrics={"serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}}},
        **placement,
    )
    deployment = objects["Deployment", "seedpod-operator"]["spec"]
    pod = deployment["template"]["spec"]
    (container,) = pod["containers"]
    variables = {variable["name"]: variable["value"] for variable in container["env"]}
    settings = Settings.from_environment(variables)
    assert (deployment["replicas"], pod["imagePullSecrets"]) == (2, [{"name": "1"}])
    assert {field: pod[field] for field in placement} == placement
    assert container["image"] == "example.test/lab/seedpod-operator:7"
    assert container["resources"]["limits"] == {"memory": "1Gi"}
    assert (settings.trainer_image, settings.backend) == ("example.test/lab/seedpod-trainer:7", "job")
    assert (variables["SEEDPOD_RUN_AS_USER"], variables["SEEDPOD_RESYNC_SECONDS"]) == ("0", "1000000")
    assert variables["NOTE"] == 'a: "b"}\n$$(HOME)'

    monitor, service = objects["ServiceMonitor", "seedpod-operator"], objects["Service", "seedpod-operator-metrics"]
    assert monitor["metadata"]["labels"] == {"release": "prometheus"}
    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert monitor["spec"]["endpoints"] == [{"port": service["spec"]["ports"][0]["name"]}]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 2}, "replica"),
        ({"replicas": "two"}, "replicas"),
        ({"backend": "slurm"}, "backend"),
        ({"images": {"tag": "a b"}}, "tag"),
        ({"env": {"SEEDPOD_NAMESPACE": "team"}}, "clusterWide sets the scope"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    with pytest.raises(subprocess.CalledProcessError) as caught:
        rendered(**values)
    assert named in caught.value.stderr


def test_the_schema_offers_every_backend():
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert set(schema["properties"]["backend"]["enum"]) == {"auto", *get_args(BackendName)}
