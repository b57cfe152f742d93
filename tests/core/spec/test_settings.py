"""Settings by their dotted keys."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic.alias_generators import to_snake

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import PRESETS, resolve
from seedpod_core.spec.settings import canonical_key, differences, flatten, with_settings
from seedpod_core.spec.train import TrainSpec

DEFAULTS = flatten(TrainSpec(task="x").plain())


def test_keys_inside_free_form_values_stay_as_written():
    block = with_settings({}, {"environment": {"frame_stack": 2, "args": {"file.name": {"max_speed": 1}}}})
    assert block == {"environment": {"frameStack": 2, "args": {"file.name": {"max_speed": 1}}}}


@settings(deadline=None)
@given(
    st.sampled_from(list(PRESETS)),
    st.dictionaries(
        st.sampled_from(sorted(DEFAULTS.keys() - {"task"})), st.integers(1, 8) | st.floats(0, 1), max_size=2
    ),
)
def test_a_setting_changes_nothing_else_and_a_resolved_spec_resolves_to_itself(task, chosen):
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
