"""What holds for every spec: numbers as people write them, and errors that name the key."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.spec.study import StudyResource
from seedpod_core.spec.suggestions import keys_of
from seedpod_core.spec.train import TrainSpec
from tests.core.spec.samples import JSON_VALUES, STUDY_DATA


def test_a_spec_error_can_be_pickled():
    with pytest.raises(InputError) as caught:
        TrainSpec.parse({"task": "x", "steps": -1})
    assert str(pickle.loads(pickle.dumps(caught.value))) == "steps: expected at least 0, but got -1."


@given(st.integers(1, 10**12))
def test_every_spelling_of_an_integer_gives_the_same_value(steps):
    spellings = [steps, float(steps), str(steps), f"{steps:_}", f"{steps:.12e}", f"{steps // 1000}.{steps % 1000:03}k"]
    assert {TrainSpec.parse({"task": "x", "steps": spelling}).steps for spelling in spellings} == {steps}


@settings(deadline=None, max_examples=300)
@given(st.sampled_from(list(keys_of(StudyResource))), JSON_VALUES)
def test_any_value_at_any_key_is_taken_or_refused_by_name(key, value):
    data = json.loads(json.dumps(STUDY_DATA))
    *blocks, last = key.split(".")
    block = data
    for name in blocks:
        block = block.setdefault(name, {})
    block[last] = value
    try:
        study = StudyResource.parse(data)
    except InputError as error:
        assert str(error).startswith(key.split(".")[0])
        assert "function-" not in str(error)
    else:
        assert StudyResource.parse(json.loads(json.dumps(study.plain()))) == study
