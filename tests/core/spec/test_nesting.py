"""Dots in keys, and values made in Python, are held to the nesting limit of files."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import check_new_study, check_study
from seedpod_core.planner.train_blocks import freeze_presets
from seedpod_core.spec.nesting import check_settings_depth
from seedpod_core.spec.study import StudySpec

TOO_DEEP = "nested more than 32 levels deep"


def nested(levels, value=1):
    for _ in range(levels):
        value = {"a": value}
    return value


def searching(parameters):
    return StudySpec.parse({"train": {"task": "cartpole"}, "search": {"parameters": parameters}})


@pytest.mark.parametrize("levels", [29, 300, 5000])
@pytest.mark.parametrize(
    "parameters",
    [
        lambda n: {"environment.args" + ".a" * n: [1, 2]},
        lambda n: {"environment.args" + ".a" * n: {"min": 1, "max": 2, "points": 2}},
        lambda n: {"environment": {"args" + ".a" * 10: nested(n - 10, [1, 2])}},
        lambda n: {"environment.args" + ".a" * 10: [1, nested(n - 10)]},
    ],
)
def test_a_searched_key_is_held_to_the_limit(parameters, levels):
    check_new_study(searching(parameters(28)))
    with pytest.raises(InputError, match=TOO_DEEP):
        check_new_study(searching(parameters(levels)))


def test_a_study_that_has_begun_keeps_its_deep_key():
    spec = searching({"environment.args" + ".a" * 40: [1, 2]})
    with pytest.raises(InputError, match=TOO_DEEP):
        check_new_study(spec)
    check_study(spec)
    check_study(spec, freeze_presets(spec))


@pytest.mark.parametrize("levels", [300, 5000])
def test_a_key_that_no_study_can_have_begun_with_is_refused_at_once(levels):
    with pytest.raises(InputError, match=TOO_DEEP):
        check_study(searching({"environment.args" + ".a" * levels: [1, 2]}))


def test_settings_are_held_to_the_limit():
    holds_itself = {}
    holds_itself["environment"] = holds_itself
    check_settings_depth({"environment.args" + ".a" * 30: 1})
    for settings in (
        {"environment.args" + ".a" * 31: 1},
        {"environment": {"args" + ".a" * 5000: 1}},
        {"environment.args" + ".a" * 20: nested(20)},
        holds_itself,
    ):
        with pytest.raises(InputError, match=TOO_DEEP):
            check_settings_depth(settings)
