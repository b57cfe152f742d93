"""Reading a Minari dataset as the trajectories that the collector would have made of its episodes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from seedpod_core.datasets import METADATA_FILE, dataset_folder, split_pin
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.actions import ActionLayout, part_at
from seedpod_core.policy.observations import MASK_KEY, Arrays, ObservationLayout, mask_in
from seedpod_core.quota import require_memory
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.demonstrations.compatibility import require_same_spaces
from seedpod_trainer.demonstrations.library import import_minari
from seedpod_trainer.environments.batch import Heartbeat, Team


def read_demonstrations(spec: TrainSpec, run_url: str, team: Team, heartbeat: Heartbeat) -> list[Trajectories]:
    """Each episode of the run's dataset, as trajectories of one slot."""
    assert spec.demonstrations
    minari = import_minari()
    name, _ = split_pin(spec.demonstrations.data)
    episodes = []
    with dataset_folder(spec.demonstrations.data, run_url) as folder:
        with _reporting_damage(name, METADATA_FILE):
            _require_stored_spaces(folder)
            dataset = minari.MinariDataset(folder)
            needed_bytes = 2 * int(dataset.total_steps) * _bytes_per_step(team.observations)  # learning makes a copy
        require_same_spaces(name, dataset.observation_space, dataset.action_space, spec.task, team)
        require_memory(needed_bytes, "demonstrations.data", "the dataset")
        for index in range(dataset.total_episodes):
            heartbeat()
            with _reporting_damage(name, f"episode {index}"):
                episode = dataset[index]
                if len(episode.rewards):
                    episodes.append(_as_trajectories(episode, team))
    if not episodes:
        raise InputError(f"demonstrations.data: {name} is empty. Record at least one episode into it.")
    return episodes


@contextmanager
def _reporting_damage(name: str, where: str) -> Iterator[None]:
    try:
        yield
    except SeedpodError:
        raise
    except ImportError as error:  # the library of another storage format
        raise InputError(f"demonstrations.data: cannot read {name}: {error}") from None
    except Exception as error:  # Minari and HDF5 raise all kinds, assertions included
        reason = str(error) if isinstance(error, ValueError | OSError) else repr(error)
        raise InputError(
            f"demonstrations.data: {name} is damaged, in {where}: {reason}. Restore it from a copy, or record it again."
        ) from None


def _require_stored_spaces(folder: Path) -> None:
    """Without them Minari would make the environment that the dataset names, and so run code of its author's choice."""
    metadata = json.loads((folder / METADATA_FILE).read_bytes())
    for key in ("observation_space", "action_space"):
        if key not in metadata:
            raise ValueError(f"it has no {key}")


def _bytes_per_step(layout: ObservationLayout) -> int:
    return layout.frames * sum(array.nbytes for array in layout.blank(1).values())


def _as_trajectories(episode: Any, team: Team) -> Trajectories:
    """An episode of T steps has T + 1 observations. Unless its last step is a termination, it counts as cut off."""
    reward = np.asarray(episode.rewards, np.float64).reshape(-1, 1)
    steps = len(reward)
    if not np.isfinite(reward).all():
        raise ValueError("a reward is NaN or infinite")
    raw_observations = _unstack(episode.observations)
    actions = len(_unstack(episode.actions))
    if len(raw_observations) != steps + 1 or actions != steps:
        raise ValueError(
            f"it has {steps} rewards, {actions} actions and {len(raw_observations)} observations, but "
            "needs an action for each reward, and one more observation"
        )
    is_last = (np.arange(steps) == steps - 1)[:, None]
    terminates = bool(episode.terminations[-1])
    observation = _encode_observations(team.observations, raw_observations, terminates)
    last = {part: array[-1] for part, array in observation.items()}
    no_rows = {part: array[:0] for part, array in last.items()}
    action = _raw_actions(team.actions, episode.actions, steps)
    masks = _masks(team.actions, raw_observations, episode.infos or {})
    _require_allowed(team.actions, action, masks)
    return Trajectories(
        observation=observation,
        action=action[:, None],
        log_probability=np.zeros((steps, 1), np.float32),  # the demonstrator's distribution is unknown
        distribution=np.zeros((steps, 1, 0), np.float32),
        mask=masks[:-1, None],
        reward=reward,
        terminated=is_last & terminates,
        truncated=is_last & (not terminates),
        valid=np.ones((steps, 1), bool),
        state=np.zeros((steps, 1, 0), np.float32),
        final=no_rows if terminates else last,
        terminal=last if terminates else no_rows,
        next_mask=masks[1:, None],
    )


def _unstack(stacked: Any) -> list[Any]:
    """From Minari's Dict or Tuple of arrays over time, to one observation for each time."""
    if isinstance(stacked, dict):
        return [dict(zip(stacked, values, strict=True)) for values in _unstack(tuple(stacked.values()))]
    if isinstance(stacked, tuple):
        return list(zip(*map(_unstack, stacked), strict=True))
    return list(stacked)


def _encode_observations(layout: ObservationLayout, observations: list[Any], terminates: bool) -> Arrays:
    """Each part [T + 1, 1, ...], with frames stacked."""
    try:
        frames = layout.encode(observations)
    except ValueError:
        if not terminates:
            raise
        # As in training, an episode may end on NaN, and the observation before stands in.
        frames = layout.encode([*observations[:-1], observations[-2]])
    stacked: list[Arrays] = []
    for time in range(len(observations)):
        frame = {part: array[time : time + 1] for part, array in frames.items()}
        stacked.append(layout.stack(stacked[-1] if stacked else None, frame))
    return {part: np.array([each[part] for each in stacked]) for part in frames}


def _raw_actions(layout: ActionLayout, stacked: Any, steps: int) -> np.ndarray:
    """The reverse of `layout.decode`: from Minari's array over time for each leaf, to [T, dimensions]."""
    raw = np.empty((steps, layout.dimensions), np.float32 if layout.low else np.int32)
    for leaf in layout.leaves:
        actions = np.asarray(part_at(stacked, leaf.path), np.float64).reshape(steps, -1)
        raw[:, leaf.columns] = _raw_leaf(leaf.layout, actions)
    return raw


def _raw_leaf(layout: ActionLayout, actions: np.ndarray) -> np.ndarray:
    if actions.shape[1] != layout.dimensions or not np.isfinite(actions).all():
        raise ValueError(f"an action is NaN or infinite, or does not have the shape {tuple(layout.shape)}")
    if not layout.sizes:
        centre, radius, _, _ = layout.scaling
        raw = (actions - centre) / np.where(radius > 0, radius, 1)
        return np.clip(raw, *layout.raw_bounds)
    choices = actions - np.asarray(layout.starts)
    if ((choices < 0) | (choices >= layout.sizes) | (choices % 1 != 0)).any():
        raise ValueError("an action is outside its space")
    return choices


def _masks(layout: ActionLayout, observations: list[Any], infos: dict[str, Any]) -> np.ndarray:
    """[T + 1, options], from the `info` of each observation or from the observation itself."""
    if not layout.sizes:
        return np.zeros((len(observations), 0), bool)
    given = _unstack(infos[MASK_KEY]) if MASK_KEY in infos else list(map(mask_in, observations))
    if len(given) != len(observations):
        raise ValueError(f"it has {len(given)} action masks for {len(observations)} observations")
    masks = np.ones((len(given), layout.options), bool)
    if given[0] is not None:
        masks[:-1] = [layout.flat_mask(mask) for mask in given[:-1]]
        with suppress(ValueError):  # no action follows the last, so it may well allow none
            masks[-1] = layout.flat_mask(given[-1])
    return masks


def _require_allowed(layout: ActionLayout, action: np.ndarray, masks: np.ndarray) -> None:
    choices = action[:, layout.box_dimensions :].astype(np.int64)
    for index, options in enumerate(layout.groups):
        is_allowed = masks[np.arange(len(action)), options.start + choices[:, index]]
        if not is_allowed.all():
            raise ValueError(f"the action mask of step {is_allowed.argmin()} forbids the action that was taken")
