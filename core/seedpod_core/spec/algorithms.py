"""The settings of each learning algorithm."""

import re
from typing import Any, Literal

from pydantic import Field, model_validator

from seedpod_core.spec.base import Integer, Model, Number
from seedpod_core.spec.suggestions import closest

DEFAULT_ALGORITHM = "ppo"
BUILT_IN_ALGORITHMS = ("ppo", "sac")
"""Each is also the key of that algorithm's block of settings."""
USER_ALGORITHM_KEY = "algorithmArgs"
ALGORITHM_KEYS = (*BUILT_IN_ALGORITHMS, USER_ALGORITHM_KEY)
"""The keys of a `train` block that only one algorithm reads."""

_FIRST_PPO_KEYS = {
    *("objective", "rolloutSteps", "epochs", "minibatchSize", "sequenceLength", "learningRate", "schedule", "discount"),
    *("gaeLambda", "clipRange", "entropyWeight", "maxGradientNorm", "scaleReturns", "klTarget", "overlap"),
}
_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def settings_key(algorithm: str) -> str:
    """The key of a `train` block that holds this algorithm's settings."""
    return algorithm if algorithm in BUILT_IN_ALGORITHMS else USER_ALGORITHM_KEY


def check_algorithm_name(name: str) -> str:
    if name in BUILT_IN_ALGORITHMS or _IMPORT_PATH.fullmatch(name):
        return name
    meant = closest(name, BUILT_IN_ALGORITHMS)
    advice = (
        f"Did you mean {meant}?" if meant else f"Write {', '.join(BUILT_IN_ALGORITHMS)}, or module:Class for your own"
    )
    raise ValueError(f"{name!r} is not an algorithm. {advice}")


class PpoSpec(Model):
    """The settings of `algorithm: ppo`."""

    objective: Literal["clip", "kl"] = "clip"
    """Clip the probability ratio, or use TensorFlow Agents' adaptive KL penalty."""
    rollout_steps: Integer | None = Field(None, ge=1, le=1_000_000)
    """Steps of each environment between updates. By default 64, or 128 with up to 16 environments."""
    epochs: Integer = Field(10, ge=1, le=1000)
    """Passes over each rollout."""
    minibatch_size: Integer = Field(256, ge=2)
    """Samples per gradient step. A rollout is cut into equal minibatches of about this size."""
    sequence_length: Integer = Field(32, ge=1, le=1024)
    """With memory, the steps that a gradient flows back through. It must divide `rolloutSteps`."""
    learning_rate: Number | None = Field(None, gt=0)
    """Adam's initial step size. By default the policy's adapts, so that each update changes it by a steady amount."""
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    """How the learning rate falls to zero over the run's `steps`."""
    discount: Number | None = Field(None, ge=0, le=1)
    """Gamma. By default it rises from 0.99 to 0.996 over the run."""
    horizon_growth: Number = Field(1.0, ge=1, le=1000)
    """The horizon, 1 / (1 - `discount`), grows by this factor over the run's `steps`."""
    gae_lambda: Number | None = Field(None, ge=0, le=1)
    """Lambda of generalised advantage estimation. By default 0.95, and less with more than two continuous actions."""
    clip_range: Number = Field(0.2, gt=0)
    """How far the probability ratio may move from 1 under the `clip` objective."""
    entropy_weight: Number | None = Field(None, ge=0)
    """The weight of the entropy bonus. By default 0.01, less with over three continuous actions, and 0 with none."""
    bound_weight: Number = Field(0.05, ge=0)
    """The weight of a penalty on Box actions whose mean is beyond their bounds, where noise cannot change them."""
    noise_decay: Number = Field(2.0, ge=1, le=1000)
    """The noise of Box actions shrinks by this factor over the run's `steps`, besides what the gradient does to it."""
    max_gradient_norm: Number = Field(0.5, gt=0)
    """Each network's gradient is scaled down to this norm."""
    scale_returns: bool = True
    """Divide rewards by the running spread of the discounted return."""
    reward_limit: Number | None = Field(None, gt=0)
    """Learn from rewards clipped to this size, so that a huge bonus does not drown the rest. Scores are not clipped."""
    reward_offset: Number = 0.0
    """Added to each reward for learning only, after `rewardLimit`. It can keep an early ending from paying."""
    kl_target: Number = Field(0.01, gt=0)
    """The KL divergence per update that the `kl` objective aims for."""
    kl_initial_penalty: Number = Field(1.0, gt=0)
    """The first weight of the KL penalty."""
    kl_cutoff_factor: Number = Field(2.0, gt=0)
    """The cut-off starts at this multiple of `klTarget`."""
    kl_cutoff_weight: Number = Field(1000.0, ge=0)
    """The weight of the squared divergence beyond the cut-off."""
    overlap: bool = True
    """Collect the next rollout during the update, so that simulators never wait. The data is then one update old."""

    @model_validator(mode="before")
    @classmethod
    def _keep_stored_settings(cls, block: Any) -> Any:
        """A stored block has every key that there was. If it lacks these, it was trained without them."""
        if isinstance(block, dict) and block.keys() >= _FIRST_PPO_KEYS:
            return {"boundWeight": 0.0, "noiseDecay": 1.0} | block
        return block


class SacSpec(Model):
    """The settings of `algorithm: sac`."""

    learning_rate: Number = Field(1e-3, gt=0)
    """Adam's initial step size, for the policy, the critics and the temperature."""
    discount: Number | None = Field(None, ge=0, lt=1)
    """Gamma. By default it rises from 0.98 to 0.995 over the run."""
    batch_size: Integer = Field(256, ge=1, le=1_000_000)
    """Transitions in each gradient step."""
    updates_per_step: Number = Field(0.25, gt=0, le=100)
    """Gradient steps of the critics for each environment step. The policy takes one for every two of these."""
    buffer_size: Integer = Field(1_000_000, ge=1, le=10**12)
    """How many of the latest observations each policy's replay buffer keeps."""
    warmup_steps: Integer = Field(5_000, ge=0)
    """Observations that the replay buffer must hold before the first gradient step."""
    hindsight: Literal["auto"] | bool = "auto"
    """Also learn from episodes as if they had aimed at a goal that they reached. `auto`: if the task has goals."""
