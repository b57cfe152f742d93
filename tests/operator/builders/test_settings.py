import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.pods import PodsSpec
from seedpod_core.spec.render import RenderSpec
from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings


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
