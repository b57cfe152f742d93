"""Train with Stable-Baselines3, SBX or sb3-contrib's RecurrentPPO, and print the step after each update.

Usage: baselines.py sb3|sbx|recurrent one-thread|two-threads|subprocesses TRAIN_BLOCK_JSON
"""

import json
import sys
from typing import Any

import ale_py  # noqa: F401
import gymnasium
import pybullet_envs_gymnasium  # noqa: F401
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize


class PrintStep(BaseCallback):
    """Prints the step after each update, for the benchmark to time."""

    def _on_rollout_start(self) -> None:
        if self.num_timesteps:
            print(json.dumps({"step": self.num_timesteps}), flush=True)

    def _on_step(self) -> bool:
        return True


class PrintEveryBlock(PrintStep):
    """SAC's rollouts are one step long, so this prints as often as seedpod's SAC updates."""

    def _on_rollout_start(self) -> None:
        if self.num_timesteps % 256 == 0:
            super()._on_rollout_start()


class SeedpodEncoder(BaseFeaturesExtractor):
    """The layers that seedpod gives an 84 x 84 image."""

    def __init__(self, observation_space: gymnasium.spaces.Box) -> None:
        super().__init__(observation_space, features_dim=128)
        layers: list[torch.nn.Module] = []
        for convolution in ((4, 16, 8, 4), (16, 32, 4, 2), (32, 32, 3, 1)):  # channels in and out, kernel, stride
            layers += [torch.nn.Conv2d(*convolution), torch.nn.ReLU()]
        self.layers = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(1568, 128), torch.nn.ReLU())

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.layers(images)


def make_environments(train: dict[str, Any], options: dict[str, Any]) -> Any:
    task, count = train["task"], train["environment"]["count"]
    if not task.startswith("ALE/"):
        return VecNormalize(make_vec_env(task, count, seed=0, **options))
    return VecFrameStack(make_atari_env(task, count, seed=0, env_kwargs={"frameskip": 1}, **options), 4)


def make_sac(library: str, environments: VecNormalize, train: dict[str, Any]) -> Any:
    """The library's SAC, with the settings of a seedpod `train` block and seedpod's 3-step returns."""
    sac = train["sac"]
    settings = {
        "learning_rate": sac["learningRate"],
        "batch_size": sac["batchSize"],
        "gamma": sac["discount"],
        "gradient_steps": round(environments.num_envs * sac["updatesPerStep"]),
        "learning_starts": 64,
        "n_steps": 3,
        "policy_kwargs": {"net_arch": {"pi": train["network"]["policyLayers"], "qf": train["network"]["valueLayers"]}},
        "seed": 0,
    }
    if library == "sbx":
        import sbx

        return sbx.SAC("MlpPolicy", environments, policy_delay=2, **settings)
    from stable_baselines3 import SAC

    return SAC("MlpPolicy", environments, **settings)  # it has no policy delay


def make_ppo(library: str, environments: VecNormalize, train: dict[str, Any]) -> Any:
    """The library's PPO, with the settings of a seedpod `train` block."""
    network = train["network"]
    ppo = train["ppo"]
    relu = network["activation"] == "relu"
    policy: dict[str, Any] = {"net_arch": {"pi": network["policyLayers"], "vf": network["valueLayers"]}}
    settings = {
        "n_steps": ppo["rolloutSteps"],
        "batch_size": ppo["minibatchSize"],
        "n_epochs": ppo["epochs"],
        "learning_rate": ppo["learningRate"],
        "gamma": ppo["discount"],
        "gae_lambda": ppo["gaeLambda"],
        "policy_kwargs": policy,
        "seed": 0,
    }
    if library == "sbx":  # it has no state-dependent noise, which spares it some work
        import flax.linen
        import sbx

        policy["activation_fn"] = flax.linen.relu if relu else flax.linen.tanh
        return sbx.PPO("MlpPolicy", environments, **settings)
    policy["activation_fn"] = torch.nn.ReLU if relu else torch.nn.Tanh
    if network["noise"] == "stateDependent":
        settings |= {"use_sde": True, "sde_sample_freq": network["noiseInterval"]}
        policy["log_std_init"] = -2.5
    if library == "recurrent":
        from sb3_contrib import RecurrentPPO

        policy["lstm_hidden_size"] = network["memorySize"]
        return RecurrentPPO("MlpLstmPolicy", environments, **settings)
    from stable_baselines3 import PPO

    if train["task"].startswith("ALE/"):
        policy |= {"features_extractor_class": SeedpodEncoder, "share_features_extractor": False}
        return PPO("CnnPolicy", environments, **settings)
    return PPO("MlpPolicy", environments, **settings)


def main() -> None:
    library, setup, train_json = sys.argv[1:]
    train = json.loads(train_json)
    options = {}
    if setup == "subprocesses":
        # Forking is safe before any thread pool has started, and saves 16 imports of PyTorch.
        options = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    if setup != "two-threads":
        torch.set_num_threads(1)
    environments = make_environments(train, options)
    if train.get("algorithm") == "sac":
        make_sac(library, environments, train).learn(train["steps"], callback=PrintEveryBlock())
    else:
        make_ppo(library, environments, train).learn(train["steps"], callback=PrintStep())


if __name__ == "__main__":
    main()
