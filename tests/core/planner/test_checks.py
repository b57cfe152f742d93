"""Studies that are refused or warned about before they start."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import (
    check_study,
    study_warnings,
)
from tests.core.planner.simulation import rates, study

HUGE = {f"environment.args.{letter}": list(range(100)) for letter in "abcdefghij"}
RANGE = {"min": 1e-4, "max": 1e-2}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"search": {"parameters": HUGE}}, "100,000,000,000,000,000,000 runs"),
        ({"search": {"parameters": {"steps": {"min": 1, "max": 1e12}}}}, "at most 2,000"),
        ({"search": rates(0.1, 0.2, population={"intervalSteps": 1})}, "at most 2,000"),
        ({"seeds": 5, "render": {"every": 1}}, "render.every: this makes 45,000 jobs"),
        ({"seeds": 0}, "seeds: give a count or a list"),
        ({"seeds": [1, 1]}, "1 is listed twice"),
        ({"train": {"seed": 3}}, r"seeds: \[3\]"),
        ({"search": rates(0.1, "1e-1")}, "listed twice"),
        ({"search": rates(-1)}, r"search.parameters.ppo.learningRate: -1 does not fit"),
        ({"search": rates()}, "give a list of values"),
        ({"search": {"parameters": {"ppo.learninRate": [1]}}}, "learningRate"),
        ({"search": {"parameters": {"ppo.learningRate": 0.1}}}, "give a list of values"),
        ({"search": {"parameters": {"ppo.learningRate": RANGE}}}, "a grid needs `points`"),
        ({"search": {"parameters": {"ppo.learningRate": {"min": 2, "max": 1}}}}, "must be below max"),
        ({"search": {"parameters": {"ppo.discount": {"min": 0, "max": 1, "scale": "log"}}}}, "min above 0"),
        ({"search": {"parameters": {"ppo.epochs": {"min": 1.5, "max": 3}}}}, "whole number"),
        ({"search": {"parameters": {"ppo.epochs": [1], "ppo": [{}]}}}, "searched twice"),
        ({"search": {"parameters": {"task": [1, 2]}}}, "list of task names"),
        ({"search": {"parameters": {"seed": [1, 2]}}}, "the seed is not searched"),
        ({"search": rates(0.1, method="tpe")}, "needs `configurations`"),
        ({"search": rates(0.1, 0.2, halving={"graceSteps": 9000})}, "must be below train.steps"),
        ({"search": rates(0.1, population={"intervalSteps": 1000})}, "at least 2"),
        ({"search": {"parameters": {"network.memory": ["gru"]}, "population": {"intervalSteps": 9}}}, "a copy can"),
    ],
)
def test_a_wrong_study_is_refused_with_the_cause(fields, message):
    with pytest.raises(InputError, match=message):
        check_study(study(**fields))


@pytest.mark.parametrize(
    ("evaluation", "warned"), [({}, True), ({"args": {"bonus": 0}}, False), ({"objective": "success"}, False)]
)
def test_searching_environment_arguments_against_the_raw_return_draws_a_warning(evaluation, warned):
    spec = study(search={"parameters": {"environment.args.bonus": [1, 10]}}, train={"evaluation": evaluation})
    assert bool(study_warnings(spec)) == warned
    assert not study_warnings(study(search=rates(0.1, 0.2)))
