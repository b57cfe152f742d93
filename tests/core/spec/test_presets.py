"""A `train` block is completed from its preset."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import resolve


@pytest.mark.parametrize("task", ["hopper", "ant"], ids=["the preset's rollout", "the default rollout"])
def test_a_long_sequence_lengthens_only_a_rollout_that_was_not_given(task):
    def rollout(memory, **ppo):
        return resolve({"task": task, "network": {"memory": memory}, "ppo": ppo}).rollout_steps

    preset = rollout("none", sequenceLength=512)
    assert rollout("lstm", sequenceLength=16) == preset < 512
    assert rollout("lstm", sequenceLength=512) == 512
    with pytest.raises(InputError, match="512 does not divide"):
        rollout("lstm", sequenceLength=512, rollout_steps=preset)
