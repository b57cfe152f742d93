"""How a search grows: it may gain values, settings, tasks and algorithms, and loses none."""

from collections.abc import Mapping
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.planner.space import Dimension, NumericRange, SearchSpace, contains
from seedpod_core.planner.train_blocks import TrainBlocks, reads_setting
from seedpod_core.spec.settings import setting_at


def is_part_of(old: Dimension, new: Dimension) -> bool:
    """Whether `new` has every value of `old`."""
    if not isinstance(old, NumericRange):
        return all(contains(new, value) for value in old)
    if isinstance(new, NumericRange):
        return new.low <= old.low and old.high <= new.high and (old.integer or not new.integer)
    return old.integer and all(value in new for value in range(int(old.low), int(old.high) + 1))


def with_newly_searched(
    parameters: Mapping[str, Any], old_blocks: TrainBlocks, old: SearchSpace, new: SearchSpace
) -> dict[str, Any]:
    """An earlier configuration's parameters, with the value that it has had of each setting that is now searched.

    An argument that was left to the environment's own default stays out, since seedpod cannot know that value.
    """
    block = old_blocks.block(parameters)
    algorithm = parameters.get("algorithm", old_blocks.algorithms[0])
    block |= {"task": old_blocks.tasks[0], "algorithm": algorithm}
    completed = dict(parameters)
    for key, dimension in new.dimensions.items():
        if key in old.dimensions or not reads_setting(algorithm, key):
            continue
        try:
            value = setting_at(block, key)
        except (KeyError, InputError):  # the latter is a wrapper that it did not have
            if contains(dimension, None) and "args." not in key.lower():  # a block leaves out some keys that are None
                completed[key] = None
            continue
        if not isinstance(value, Mapping):
            completed[key] = value
        elif contains(dimension, {}):  # a searched map is merged in, so this one changes nothing
            completed[key] = {}
    return dict(sorted(completed.items()))
