"""The statistics of observations that all networks of one user's algorithm share."""

from collections.abc import Mapping
from typing import Any

from seedpod_core.policy.graph import RAW
from seedpod_core.policy.moments import CLIP, RunningMoments
from seedpod_trainer.collection.trajectories import Trajectories
from seedpod_trainer.networks.runtime import tf


class SharedNormalizer:
    """It mirrors `moments` in variables, so that a function that is compiled once always sees the latest."""

    def __init__(self, moments: dict[str, RunningMoments]) -> None:
        self.moments = moments
        self._affine = {part: tf.Variable(each.affine, trainable=False) for part, each in moments.items()}

    def assign(self, moments: dict[str, RunningMoments]) -> None:
        self.moments = moments
        for part, variable in self._affine.items():
            variable.assign(moments[part].affine)

    def observe(self, trajectories: Trajectories) -> None:
        observation, valid = trajectories.observation, trajectories.valid
        self.assign({part: each.updated(observation[part][:-1][valid]) for part, each in self.moments.items()})

    def normalize(self, observation: Mapping[str, Any]) -> dict[str, tf.Tensor]:
        normalized = {part: tf.cast(x, tf.float32) for part, x in observation.items()}
        for part in normalized.keys() & self._affine.keys():
            normalized[RAW + part] = normalized[part]
            shift, scale = tf.unstack(self._affine[part])
            normalized[part] = tf.clip_by_value((normalized[part] - shift) * scale, -CLIP, CLIP)
        return normalized
