"""What every backend's manifest must do, whatever its kind."""

import json
import re

import pytest

from seedpod_core.spec.study import StudyResource
from seedpod_operator.backends.registry import BACKENDS, is_chief
from seedpod_operator.builders import names
from seedpod_operator.reconcilers.preview import manifests
from tests.operator.objects import variables

pytestmark = pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)


def children(backend, count):
    spec = {"output": "gs://b/s", "train": {"task": "cartpole"}, "pods": {"count": count}}
    return manifests(StudyResource.parse({"metadata": {"name": "long" * 20}, "spec": spec}), backend.name)


def workload(backend, count):
    (found,) = [child for child in children(backend, count) if child["kind"] == backend.kind.name]
    return found


def pod_templates(value):
    if isinstance(value, dict) and "containers" in value.get("spec", {}):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [template for each in inner for template in pod_templates(each)]


@pytest.mark.parametrize("count", [1, 3])
def test_its_pods_can_be_found_and_are_left_to_the_operator_to_restart(backend, count):
    made = workload(backend, count)
    assert made["apiVersion"] == backend.kind.api_version
    assert not backend.is_held(made)
    templates = pod_templates(made)
    assert templates
    assert re.findall(r'"restartPolicy": "(\w+)"', json.dumps(made)) == ["Never"] * len(templates)
    for template in templates:
        assert template["metadata"]["labels"][names.WORKLOAD] == made["metadata"]["name"]
        assert "SEEDPOD_ORDER" in variables(template)


def test_a_lone_pod_is_the_chief_and_needs_nothing_else(backend):
    (made,) = children(backend, 1)
    (template,) = pod_templates(made)
    assert is_chief(template)
    assert "TF_CONFIG" not in variables(template)


def test_peers_have_legal_host_names_under_their_service(backend):
    services = [child["metadata"]["name"] for child in children(backend, 256) if child["kind"] == "Service"]
    assert len(services) == backend.needs_service
    for service in services:
        (template,) = pod_templates(workload(backend, 256))
        config = json.loads(variables(template)["TF_CONFIG"].replace("$(SEEDPOD_INDEX)", "0"))
        hosts = [address.removesuffix(f".{service}:{names.COLLECTIVE_PORT}") for address in config["cluster"]["worker"]]
        assert len(set(hosts)) == 256
        assert all(len(host) <= 63 and "." not in host for host in hosts)
        assert template["spec"]["subdomain"] == service


def test_it_does_not_own_the_pod_of_an_earlier_workload(backend):
    made = workload(backend, 1)
    (pod,) = pod_templates(made)
    made["metadata"]["uid"] = "new"
    made["metadata"]["creationTimestamp"] = "2030-01-01T00:00:01Z"
    pod["metadata"] |= {"ownerReferences": [{"uid": "old"}], "creationTimestamp": "2030-01-01T00:00:00Z"}
    assert not backend.owns(made, pod)
