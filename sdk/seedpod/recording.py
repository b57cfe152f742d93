"""`seedpod.record`: a run's episodes as a Minari dataset, for other runs to learn from."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.store import Location

FIRST_RECORDING_SEED = 3_000_000  # far from the evaluation's, or a clone would be scored on the episodes that it saw


@dataclass(frozen=True)
class Recording:
    """A dataset of `episodes` with `steps` in all, by the checkpoint at `step`. `mean` is their mean return."""

    folder: str
    episodes: int
    steps: int
    mean: float
    step: int


def record(
    run: Location,
    to: str | os.PathLike[str],
    *,
    episodes: int = 50,
    checkpoint: str | int = "latest",
    trust_code: bool = False,
) -> Recording:
    """Play deterministic episodes, and write them as a Minari dataset into the new folder `to`.

    Where several agents share the policy, each agent's part in an episode is one episode of the dataset.
    """
    from seedpod_trainer.demonstrations.recording import play_episodes
    from seedpod_trainer.demonstrations.writing import write_dataset
    from seedpod_trainer.evaluation.stored_run import playable

    if episodes < 1:
        raise InputError(f"episodes: {episodes} is too few. Give 1 or more.")
    if "://" in os.fspath(to):
        raise InputError(f"--to: {to} is a URL, but Minari writes only to a folder on this machine.")
    folder = Path(to).expanduser().resolve()
    store = RunStore(run)
    with playable(store, checkpoint, trust_code) as (_, snapshot):
        if len(snapshot.actors) > 1:
            names = ", ".join(snapshot.actors)
            raise InputError(f"{store.url} has several policies ({names}), but a Minari dataset can hold only one's.")
        spec = store.record().train  # with the environment of training, whose rewards a learner needs
        seeds = range(FIRST_RECORDING_SEED, FIRST_RECORDING_SEED + episodes)
        description = f"{spec.task}, played by a policy that seedpod trained for {snapshot.step:,} steps."
        written = write_dataset(folder, play_episodes(spec, snapshot, seeds), description)
    steps = sum(episode.steps for episode in written)
    mean = fmean(episode.total_reward for episode in written)
    return Recording(str(folder), len(written), steps, mean, snapshot.step)
