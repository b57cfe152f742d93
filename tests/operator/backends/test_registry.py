"""A backend is a module, a template, a choice in the spec and its permissions. None may be missing."""

import ast
import pkgutil
from importlib.resources import files
from pathlib import Path
from typing import get_args

import pytest
import yaml

import seedpod_operator
from seedpod_core.spec.backend_names import BackendName
from seedpod_operator import backends
from seedpod_operator.backends.registry import BACKENDS, BUILT_IN_BACKEND, preferred_backend
from seedpod_operator.kube.kinds import KINDS

MANIFESTS = Path(__file__).parents[3] / "manifests"


def group_and_plural(kind):
    return kind.api_version.rpartition("/")[0], kind.plural


def workload_permissions(file, role):
    """The role's verbs for each resource that is not one of seedpod's fixed kinds or the core group's."""
    documents = yaml.safe_load_all((MANIFESTS / file).read_text())
    (rules,) = [each["rules"] for each in documents if "rules" in each and each["metadata"]["name"] == role]
    fixed = {group_and_plural(kind) for kind in KINDS.values()}
    permissions = {}
    for rule in rules:
        (group,) = rule["apiGroups"]
        for resource in rule["resources"]:
            if group and (group, resource.partition("/")[0]) not in fixed:
                permissions[group, resource] = rule["verbs"]
    return permissions


def test_each_choice_in_the_spec_has_a_module_and_a_template():
    choices = set(get_args(BackendName))
    modules = {module.name for module in pkgutil.iter_modules(backends.__path__)}
    assert modules - {"base", "registry"} == choices
    assert {name: backend.name for name, backend in BACKENDS.items()} == {name: name for name in choices}
    for name in choices:
        assert (files("seedpod_operator.builders") / "templates" / f"{name}.yaml.j2").is_file()


@pytest.mark.parametrize(
    ("file", "role", "verbs"),
    [
        ("operator/rbac.yaml", "seedpod-operator", ["list", "watch", "create", "delete"]),
        ("user/rbac.yaml", "seedpod-user", ["get", "list"]),
    ],
)
def test_the_roles_cover_exactly_the_backends(file, role, verbs):
    expected = {group_and_plural(backend.kind): verbs for backend in BACKENDS.values()}
    assert workload_permissions(file, role) == expected


def test_auto_prefers_a_jobset_and_falls_back_to_a_job_even_where_tfjobs_are_served():
    assert preferred_backend(lambda kind: True).name == "jobset"
    assert preferred_backend(lambda kind: kind.name == "TFJob").name == "job"
    assert preferred_backend(lambda kind: False).name == "job"


def code_of(path):
    return ast.unparse(ast.parse(path.read_text()))  # without comments, which may say why a name is as it is


def test_no_other_module_of_the_operator_names_an_optional_kind():
    package = Path(seedpod_operator.__file__).parent
    optional = [name for name, backend in BACKENDS.items() if backend is not BUILT_IN_BACKEND]
    modules = [path for path in package.rglob("*.py") if path.parent.name != "backends"]
    assert modules
    assert [(path.name, name) for path in modules for name in optional if name in code_of(path).lower()] == []
