import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic.alias_generators import to_snake

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import PRESETS, resolve
from seedpod_core.spec.settings import canonical_key, differences, flatten, with_settings
from seedpod_core.spec.study import StudyResource
from seedpod_core.spec.suggestions import keys_of
from seedpod_core.spec.train import TrainSpec
from tests.core.spec.test_files import DATA, JSON

DEFAULTS = flatten(TrainSpec(task="x").plain())
TENSORFLOW_AGENTS = {
    "num_agents": "environment.count",
    "update_every": "ppo.rolloutSteps",
    "update_epochs": "ppo.epochs",
    "discount": "ppo.discount",
    "learning_rate": "ppo.learningRate",
    "policy_layers": "network.policyLayers",
    "value_layers": "network.valueLayers",
    "kl_target": "ppo.klTarget",
    "kl_cutoff_factor": "ppo.klCutoffFactor",
    "kl_cutoff_coef": "ppo.klCutoffWeight",
    "kl_init_penalty": "ppo.klInitialPenalty",
    "init_logstd": "network.initialLogStd",
    "max_length": "environment.maxEpisodeSteps",
    "eval_episodes": "evaluation.episodes",
}


@pytest.mark.parametrize(("old", "new"), TENSORFLOW_AGENTS.items())
def test_a_name_of_tensorflow_agents_is_answered_with_the_new_one(old, new):
    assert new in DEFAULTS
    with pytest.raises(InputError, match=rf"{old}: unknown key\. Did you mean {new}\?"):
        resolve(with_settings({"task": "ant"}, {old: 1}))


def test_a_long_sequence_lengthens_only_a_rollout_that_was_not_given():
    def rollout(memory, **ppo):
        return resolve({"task": "ant", "network": {"memory": memory}, "ppo": ppo}).ppo.rollout_steps

    preset = rollout("none", sequenceLength=512)
    assert rollout("lstm", sequenceLength=16) == preset < 512
    assert rollout("lstm", sequenceLength=512) == 512
    with pytest.raises(InputError, match="512 does not divide"):
        rollout("lstm", sequenceLength=512, rollout_steps=preset)


def test_a_spec_error_survives_the_way_between_processes():
    with pytest.raises(InputError) as caught:
        TrainSpec.parse({"task": "x", "steps": 0})
    assert str(pickle.loads(pickle.dumps(caught.value))) == "steps: expected at least 1, but got 0."


def test_keys_inside_free_form_values_stay_as_written():
    block = with_settings({}, {"environment": {"frame_stack": 2, "args": {"file.name": {"max_speed": 1}}}})
    assert block == {"environment": {"frameStack": 2, "args": {"file.name": {"max_speed": 1}}}}


@given(st.integers(1, 10**12))
def test_spellings_of_a_whole_number(steps):
    spellings = [steps, float(steps), str(steps), f"{steps:_}", f"{steps:.12e}", f"{steps // 1000}.{steps % 1000:03}k"]
    assert {TrainSpec.parse({"task": "x", "steps": spelling}).steps for spelling in spellings} == {steps}


@settings(deadline=None)
@given(
    st.sampled_from(list(PRESETS)),
    st.dictionaries(
        st.sampled_from(sorted(DEFAULTS.keys() - {"task"})), st.integers(1, 8) | st.floats(0, 1), max_size=2
    ),
)
def test_a_setting_changes_itself_alone_and_a_frozen_spec_stays_as_it_is(task, chosen):
    try:
        spec = resolve(with_settings({"task": task}, {to_snake(key): value for key, value in chosen.items()}))
    except InputError as error:
        assert any(key in str(error) for key in chosen)
        return
    assert differences(resolve({"task": task}), spec).keys() <= chosen.keys()
    assert {key: flatten(spec.plain())[key] for key in chosen} == chosen
    assert resolve(json.loads(json.dumps(spec.plain()))) == spec


def test_every_key_can_be_written_in_snake_case():
    assert [canonical_key(to_snake(key)) for key in DEFAULTS] == list(DEFAULTS)


@settings(deadline=None, max_examples=300)
@given(st.sampled_from(list(keys_of(StudyResource))), JSON)
def test_any_value_at_any_key_is_taken_or_refused_by_name(key, value):
    data = json.loads(json.dumps(DATA))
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
