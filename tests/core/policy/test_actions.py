import pytest

from seedpod_core.policy.actions import ActionLayout


def test_a_mask_may_come_whole_or_choice_by_choice():
    layout = ActionLayout([2], "int64", sizes=[2, 3], starts=[0, 0])
    assert layout.flat_mask(([1, 0], [0, 1, 1])).tolist() == layout.flat_mask([1, 0, 0, 1, 1]).tolist()
    with pytest.raises(ValueError, match="allows no action"):
        layout.flat_mask([1, 1, 0, 0, 0])
