"""A goal environment: where its goals lie in an encoded observation, and its reward for any pair of them."""

from typing import Any, NamedTuple

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.observations import Arrays, ObservationLayout, is_image
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.parallel_api import wrapper_chain

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


class GoalColumns(NamedTuple):
    """One key of the observation, inside an encoded part."""

    part: str
    frames: list[slice]
    """Its columns in each stacked frame, oldest first."""
    shape: list[int]

    def read(self, observation: Arrays) -> np.ndarray:
        """Its value [N, size] in the newest frame."""
        return observation[self.part][:, self.frames[-1]]

    def overwrite(self, observation: Arrays, chosen: np.ndarray, values: np.ndarray) -> None:
        for columns in self.frames:
            observation[self.part][chosen, columns] = values


def find_goal(layout: ObservationLayout, key: str) -> GoalColumns | None:
    """None unless the observation is a Dict whose `key` is an array of numbers."""
    start: dict[str, int] = {}
    for leaf in layout.leaves:
        offset = start.get(leaf.part, 0)
        size = leaf.encoded_shape[-1]
        start[leaf.part] = offset + size
        if leaf.path == [key] and leaf.sizes is None and not is_image(leaf.part):
            stacked_width = layout.shapes()[leaf.part][-1]
            offsets = range(offset, stacked_width, stacked_width // layout.frames)
            return GoalColumns(leaf.part, [slice(each, each + size) for each in offsets], leaf.shape)
    return None


def find_method(env: Any, name: str) -> Any:
    """The outermost wrapper's method of that name, or the environment's own, or None."""
    for layer in wrapper_chain(env):
        if name in vars(layer) or hasattr(type(layer), name):
            return getattr(layer, name)
    return None


class GoalFunction:
    """An environment's `compute_reward` or `compute_terminated`, called once for a whole batch of goals."""

    def __init__(self, task: str, method: Any, shape: list[int]) -> None:
        self._task = task
        self._method = method
        self._shape = shape

    def __call__(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """Its result [N] for goals [N, size]. The `info` of a step is not kept, so each gets an empty one."""
        count = len(achieved)
        infos = np.full(count, {})
        with reporting_environment_errors(self._task):
            result = np.asarray(
                self._method(achieved.reshape(-1, *self._shape), desired.reshape(-1, *self._shape), infos)
            )
        if result.ndim == 0 and result.dtype == bool:  # as in "return False", whatever the goals
            return np.full(count, result)
        if result.size != count:
            raise InputError(
                f"sac.hindsight: {self._method.__name__} of {self._task} gave shape {result.shape} for {count} goals. "
                "It must work on a batch, as with numpy.linalg.norm(achieved - desired, axis=-1). "
                "Or set sac.hindsight: false."
            )
        return result.ravel()
