"""`--set` on a study."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.files import parse_assignments
from seedpod_core.spec.overrides import with_overrides
from seedpod_core.spec.study import StudyResource

PARAMETERS = {"ppo.learningRate": {"min": 0.1, "max": 0.2, "points": 2}}
STUDY = {"metadata": {"name": "s"}, "spec": {"train": {"task": "ant"}, "search": {"parameters": PARAMETERS}}}


def changed(*assignments):
    return with_overrides(StudyResource.parse(STUDY), parse_assignments(assignments)).spec


def test_a_key_is_of_the_spec_or_else_of_the_train_block():
    spec = changed("seeds=[3, 4]", "steps=2k", "train.ppo.clip_range=0.1", "pods.env.MY_VAR.x=a", "spec.parallelism=2")
    assert spec.train.given() == {"task": "ant", "steps": 2000, "ppo": {"clipRange": 0.1}}
    assert (spec.seeds, spec.pods.env, spec.parallelism) == ([3, 4], {"MY_VAR.x": "a"}, 2)


@pytest.mark.parametrize(
    ("assignment", "parameters"),
    [
        ("search.parameters.ppo.learning_rate=[1e-3, 1e-2]", {"ppo.learningRate": [1e-3, 1e-2]}),
        ("search.parameters.ppo.learningRate.max=1", {"ppo.learningRate": {"min": 0.1, "max": 1, "points": 2}}),
        ("search.parameters.environment.args=[{}, {a_b: 0}]", PARAMETERS | {"environment.args": [{}, {"a_b": 0}]}),
    ],
)
def test_searched_values_are_replaced_or_added(assignment, parameters):
    assert changed(assignment).search.given()["parameters"] == parameters


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("ppo.learningRate=1", "yours would be ignored"), ("ppo.epoch=1", "epochs"), ("seeds=many", "seeds")],
)
def test_a_setting_that_would_do_nothing_is_refused(assignment, message):
    with pytest.raises(InputError, match=message):
        changed(assignment)
