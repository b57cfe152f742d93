import numpy as np
import pytest

from seedpod_core.policy.actions import ActionLayout


def test_a_mask_may_come_whole_or_choice_by_choice():
    layout = ActionLayout([2], "int64", sizes=[2, 3], starts=[0, 0])
    assert layout.flat_mask(([1, 0], [0, 1, 1])).tolist() == layout.flat_mask([1, 0, 0, 1, 1]).tolist()
    with pytest.raises(ValueError, match="allows no action"):
        layout.flat_mask([1, 1, 0, 0, 0])


SWITCH = ActionLayout([], "int64", sizes=[2], starts=[5])
SLIDER = ActionLayout([1], "float32", low=[0], high=[10])
HAND = ActionLayout.of_parts({"z": SWITCH, "a": ActionLayout.of_parts((SWITCH, SLIDER))})


def test_raw_actions_hold_numbers_then_choices_by_sorted_key():
    actions = HAND.decode(np.float32([[0.5, 1, 0], [-3, 0, 1]]))
    np.testing.assert_equal(list(actions), [{"z": 5, "a": (6, [7.5])}, {"z": 6, "a": (5, [0])}])


@pytest.mark.parametrize(
    "mask",
    [
        [0, 1, 1, 1],
        ([0, 1], [1, 1]),
        {"a": [0, 1]},  # flat, although the Tuple has two parts as well
        {"z": None, "a": (np.int8([0, 1]), None)},
    ],
)
def test_a_mask_may_have_the_structure_of_the_space(mask):
    assert HAND.flat_mask(mask).tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ({"y": [1, 1]}, "has the key 'y'"),
        ({"z": [1, 1, 1]}, r"mask\['z'\] has 3 entries"),
        ({"a": (None, [1])}, r"mask\['a'\]\[1\] was given, but Box actions cannot be masked"),
        ({"z": [0, 0]}, "allows no action"),
    ],
)
def test_a_wrong_mask_names_the_part(mask, message):
    with pytest.raises(ValueError, match=message):
        HAND.flat_mask(mask)
