"""Presets, which are tuned `train` blocks for known tasks, and how a user's block is completed from them."""

from collections.abc import Mapping
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.spec.algorithm_checks import check_algorithm_settings
from seedpod_core.spec.settings import merge
from seedpod_core.spec.train import TrainSpec

_WALKER: dict[str, Any] = {
    "steps": 2_000_000,
    "environment": {"count": 16},
    "network": {"policyLayers": [200, 100], "valueLayers": [200, 100], "activation": "relu", "noise": "stateDependent"},
}

# TensorFlow Agents' settings (Hafner et al. 2017). It updated every 30 episodes, which is 200 steps of 30 pendulums.
_AGENTS_2017 = {
    "steps": 2_000_000,
    "environment": {"count": 30},
    "network": {
        "policyLayers": [200, 100],
        "valueLayers": [200, 100],
        "activation": "relu",
        "tanhMean": True,
        "noise": "gaussian",
        "initialLogStd": -1,
    },
    "ppo": {
        "objective": "kl",
        "rolloutSteps": 200,
        "epochs": 25,
        "minibatchSize": 6000,
        "learningRate": 1e-4,
        "schedule": "constant",
        "discount": 0.995,
        "gaeLambda": 1.0,
        "entropyWeight": 0,
        "boundWeight": 0,
        "noiseDecay": 1,
        "overlap": False,
    },
}

# What SAC and a user's algorithm start from, on every task.
_OFF_POLICY: dict[str, Any] = {
    "environment": {"count": 8},
    "network": {"activation": "relu", "policyLayers": [128, 128], "valueLayers": [128, 128]},
}

ATARI_PREFIX = "ALE/"
_ATARI: dict[str, Any] = {
    "steps": 5_000_000,
    "environment": {"frameStack": 4},
    "network": {"policyLayers": [128], "valueLayers": [128]},
    "ppo": {"epochs": 2, "minibatchSize": 128, "entropyWeight": 0.01, "rewardLimit": 1},
    "evaluation": {"episodes": 5},
}

# A preset keeps the shape of its policy, or `initFrom` could not start from the runs that users have stored.
PRESETS: dict[str, dict[str, Any]] = {
    "ant": merge(
        _WALKER,
        {
            "task": "AntBulletEnv-v0",
            # More noise finds a gait sooner, but only in robots that cannot fall. Hopper would never learn to stand.
            "network": {"initialLogStd": -1.6},
            "ppo": {"discount": 0.98, "noiseDecay": 5, "boundWeight": 0.1},
        },
    ),
    "halfcheetah": merge(
        _WALKER,
        {
            "task": "HalfCheetahBulletEnv-v0",
            # Under state-dependent noise, many seeds learn a slow gait with the back shin held at its limit.
            "network": {"noise": "gaussian", "initialLogStd": -0.2},
            # Without the entropy bonus, the noise vanishes half-way, and the gait stops improving.
            "ppo": {"discount": 0.985, "horizonGrowth": 2, "entropyWeight": 0.02, "noiseDecay": 3},
        },
    ),
    # Robots that topple tend to settle for standing still. A short horizon and an entropy bonus both work against it.
    "hopper": merge(
        _WALKER,
        {
            "task": "HopperBulletEnv-v0",
            # The horizon grows, since a hopper that never looks far ahead risks a fall for a little speed.
            "ppo": {
                "discount": 0.985,
                "horizonGrowth": 4,
                "entropyWeight": 0.012,
                "noiseDecay": 3,
                # With the defaults in place of these, it scores about a tenth less.
                "rolloutSteps": 256,
                "minibatchSize": 1024,
                "learningRate": 6e-4,
                "clipRange": 0.3,
                "gaeLambda": 0.92,
                "boundWeight": 0.01,
                "overlap": False,
            },
        },
    ),
    "walker2d": merge(
        _WALKER,
        {
            "task": "Walker2DBulletEnv-v0",
            "network": {"initialLogStd": -2.2},
            "ppo": {"discount": 0.98, "entropyWeight": 0.015, "noiseDecay": 4},
        },
    ),
    "humanoid": {
        "task": "HumanoidBulletEnv-v0",
        "steps": 7_500_000,
        "environment": {"count": 16},
        "network": {
            "policyLayers": [96, 64],
            "valueLayers": [256, 128],
            "activation": "tanh",
            "noise": "gaussian",
            "initialLogStd": -1,
        },
        "ppo": {
            # With the defaults in place of these five, one seed learned to walk later and ended a little lower.
            "rolloutSteps": 256,
            "minibatchSize": 512,
            "learningRate": 3e-4,
            "gaeLambda": 0.9,
            "overlap": False,
            "discount": 0.98,
            "entropyWeight": 0.005,
            "noiseDecay": 1.5,
            "boundWeight": 0.01,
            "rewardLimit": 2.5,  # so that a dive forward pays no more than staying upright
        },
    },
    "kuka": merge(
        _WALKER,
        {
            "task": "KukaBulletEnv-v0",
            "steps": 400_000,
            "environment": {"count": 8},
            "network": {"initialLogStd": -1.4},
            # High noise and a strong bound penalty let the policy unlearn an early habit, such as spinning the wrist.
            "ppo": {
                "discount": 0.99,
                "noiseDecay": 2.5,
                "boundWeight": 0.3,
                "rewardLimit": 500,
                "rewardOffset": 3.5,
            },
        },
    ),
    "reacher": {"task": "ReacherBulletEnv-v0", "network": _WALKER["network"]},
    "racecar": {"task": "RacecarBulletEnv-v0", "steps": 20_000, "environment": {"count": 4}},
    "minitaur": {"task": "MinitaurBulletEnv-v0", "steps": 2_000_000, "environment": {"count": 4}},
    "cartpole": {"task": "CartPole-v1", "steps": 100_000},
    "pendulum": {"task": "Pendulum-v1", "steps": 100_000},
    "pendulum-2017": {"task": "Pendulum-v1", **_AGENTS_2017},
    "acrobot": {"task": "Acrobot-v1", "steps": 200_000},
}


def preset_for(task: str) -> dict[str, Any]:
    """The preset of that name, else the first one for that Gymnasium id, else Atari's, else just the task."""
    if task in PRESETS:
        return PRESETS[task]
    for preset in PRESETS.values():
        if preset["task"] == task:
            return preset
    return {"task": task, **_ATARI} if task.startswith(ATARI_PREFIX) else {"task": task}


def resolve(given: Mapping[str, Any]) -> TrainSpec:
    """The full spec of a `train` block: its own settings over its task's preset over the defaults.

    The result names the task by its id. Store it with `plain()`, and later changes to presets leave it alone.
    """
    requested = TrainSpec.parse(given)
    settings = requested.given()
    preset = _preset_with_algorithm(requested.task, requested.algorithm)
    block = {**merge(preset, settings), "task": preset["task"]}
    spec = TrainSpec.parse(block)
    check_algorithm_settings(spec, settings)
    user_set_rollout = "rolloutSteps" in settings.get("ppo", {})
    if spec.sequence_length > spec.rollout_steps and not user_set_rollout:  # the preset's is too short for a sequence
        spec = TrainSpec.parse(merge(block, {"ppo": {"rolloutSteps": spec.sequence_length}}))
    if spec.rollout_steps % spec.sequence_length:
        raise InputError(
            f"ppo.sequenceLength: {spec.ppo.sequence_length} does not divide ppo.rolloutSteps "
            f"({spec.rollout_steps}). With memory, make the rollout a whole number of sequences."
        )
    return spec


def _preset_with_algorithm(task: str, algorithm: str) -> dict[str, Any]:
    """The presets are tuned for PPO. Another algorithm takes only their task, steps and frames."""
    preset = preset_for(task)
    if algorithm == "ppo":
        return preset
    kept = {key: preset[key] for key in ("task", "steps") if key in preset}
    return merge(_OFF_POLICY, kept | ({"environment": _ATARI["environment"]} if task.startswith(ATARI_PREFIX) else {}))
