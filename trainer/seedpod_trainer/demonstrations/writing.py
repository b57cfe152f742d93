"""Writing episodes as a Minari dataset, which appears whole or not at all."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from seedpod_core.datasets import DATA_FOLDER, datasets_root
from seedpod_core.errors import InputError
from seedpod_core.policy.observations import MASK_KEY
from seedpod_trainer.demonstrations.library import import_minari
from seedpod_trainer.demonstrations.recording import RawEpisode
from seedpod_trainer.environments.spaces import action_layout


class WrittenEpisode(NamedTuple):
    steps: int
    total_reward: float


def write_dataset(folder: Path, episodes: Iterable[RawEpisode], description: str) -> list[WrittenEpisode]:
    """Write into a hidden folder beside `folder`, and rename it at the end. That replaces only an empty folder."""
    import_minari()
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir()) or folder == Path.cwd()):
            raise InputError(f"--to: {folder} exists, and a recording replaces nothing. Name a new folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".seedpod-record-", dir=folder.parent) as scratch:
            draft = Path(scratch, "dataset")
            draft.mkdir()
            written = _write_episodes(draft / DATA_FOLDER, episodes, _dataset_id(folder), description)
            draft.rename(folder)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}. Choose another place for it.") from None
    return written


def _write_episodes(
    data_folder: Path, episodes: Iterable[RawEpisode], dataset_id: str, description: str
) -> list[WrittenEpisode]:
    # Minari's `create_dataset_from_buffers` writes only under its own root, and its `DataCollector` needs JAX.
    from minari import __version__
    from minari.dataset.minari_storage import MinariStorage

    storage = None
    written = []
    for episode in episodes:
        if storage is None:
            # JPEG would change the pixels that the policy saw.
            storage = MinariStorage.new(
                data_folder, episode.observation_space, episode.action_space, jpeg_encoding=False
            )
            metadata = {"dataset_id": dataset_id, "minari_version": __version__, "description": description}
            storage.update_metadata(metadata)
        buffer = _episode_buffer(episode)
        storage.update_episodes([buffer])
        written.append(WrittenEpisode(len(buffer.rewards), float(sum(buffer.rewards))))
    return written


def _episode_buffer(episode: RawEpisode) -> Any:
    from minari.data_collector import EpisodeBuffer

    is_last = np.arange(len(episode.rewards)) == len(episode.rewards) - 1
    return EpisodeBuffer(
        seed=episode.seed,
        observations=_stack(episode.observation_space, episode.observations),
        actions=_stack(episode.action_space, episode.actions),
        rewards=[float(np.asarray(reward).item()) for reward in episode.rewards],
        terminations=list(is_last & episode.terminated),
        truncations=list(is_last & (not episode.terminated)),
        infos=_mask_infos(episode),
    )


def _stack(space: Any, values: list[Any]) -> Any:
    """Minari's form of a space's values over time: its Dicts and Tuples, with an array at each leaf."""
    if isinstance(space, spaces.Dict):
        return {key: _stack(inner, [value[key] for value in values]) for key, inner in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_stack(inner, [value[index] for value in values]) for index, inner in enumerate(space))
    return np.array(values, space.dtype)


def _mask_infos(episode: RawEpisode) -> dict[str, np.ndarray]:
    """The action masks that came in `info`, flat. Where a step had none, everything is allowed."""
    if all(mask is None for mask in episode.masks):
        return {}
    layout = action_layout(episode.action_space)
    masks = np.ones((len(episode.masks), layout.options), np.int8)
    for row, mask in zip(masks, episode.masks, strict=True):
        if mask is not None:
            row[:] = layout.joined_mask(mask)
    return {MASK_KEY: masks}


def _dataset_id(folder: Path) -> str:
    """An id of Minari's form, `NAMESPACE/NAME-vN`. Under Minari's root, it is the one that finds the folder."""
    root = datasets_root().resolve()
    path = folder.relative_to(root).as_posix() if root in folder.parents else folder.name
    name = re.sub(r"[^\w/-]", "_", path)
    return name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0"
