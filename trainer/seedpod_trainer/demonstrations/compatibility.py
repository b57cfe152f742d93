"""Whether a dataset's spaces are a task's."""

from typing import Any

import numpy as np

from seedpod_core.errors import InputError
from seedpod_core.policy.actions import UNBOUNDED, ActionLayout
from seedpod_core.policy.observations import Leaf, ObservationLayout, is_image
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.environments.spaces import action_layout, observation_layout


def require_same_spaces(name: str, observation_space: Any, action_space: Any, task: str, team: Team) -> None:
    """Compare all that a policy depends on. That leaves out the bounds of observations, and the precision of floats."""
    try:
        observations = _describe_observations(observation_layout(observation_space))
        actions = _describe_actions(action_layout(action_space))
    except InputError:  # spaces that no task can have
        observations = str(observation_space)
        actions = str(action_space)
    task_observations = _describe_observations(team.observations)
    task_actions = _describe_actions(team.actions)
    if observations != task_observations or actions != task_actions:
        raise InputError(
            f"demonstrations.data: the spaces of {name} are not those of {task}.\n"
            f"  The dataset has observations {observations} and actions {actions}.\n"
            f"  The task has observations {task_observations} and actions {task_actions}.\n"
            "Record the dataset on this task, with the same environment.args and environment.wrappers."
        )


def _describe_observations(layout: ObservationLayout) -> str:
    if not layout.leaves[0].path:
        return _describe_leaf(layout.leaves[0])
    entries = [f"{'.'.join(map(str, leaf.path))}: {_describe_leaf(leaf)}" for leaf in layout.leaves]
    return "{" + ", ".join(entries) + "}"


def _describe_leaf(leaf: Leaf) -> str:
    if leaf.sizes and leaf.starts:
        return _describe_choices(leaf.shape, leaf.sizes, leaf.starts)
    return f"Box({tuple(leaf.shape)}, uint8)" if is_image(leaf.part) else f"Box({tuple(leaf.shape)})"


def _describe_actions(layout: ActionLayout) -> str:
    if layout.parts is not None:
        entries = [f"{'.'.join(map(str, leaf.path))}: {_describe_actions(leaf.layout)}" for leaf in layout.leaves]
        return "{" + ", ".join(entries) + "}"
    if layout.sizes and layout.starts:
        return _describe_choices(layout.shape, layout.sizes, layout.starts)
    return f"Box({_describe_bounds(layout.low)}, {_describe_bounds(layout.high)}, {tuple(layout.shape)})"


def _describe_choices(shape: list[int], sizes: list[int], starts: list[int]) -> str:
    start = f", start={np.reshape(starts, shape).tolist()}" if any(starts) else ""
    kind = "MultiDiscrete" if shape else "Discrete"
    return f"{kind}({np.reshape(sizes, shape).tolist()}{start})"


def _describe_bounds(bounds: list[float] | None) -> str:
    values = [bound if abs(bound) < UNBOUNDED else np.sign(bound) * np.inf for bound in bounds or ()]
    texts = [str(np.float32(value)) for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"
