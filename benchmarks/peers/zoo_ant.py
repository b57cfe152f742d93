"""Time Stable-Baselines3, with the RL Zoo's recipe, until Ant scores 2,500.

Runs in the peers' environment, on one thread. The clock is its CPU time, which is never more than its wall time and
does not count waiting for a busy machine. It includes start-up, and stops while a checkpoint is scored.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
import pybullet_envs_gymnasium  # noqa: F401
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

TASK = "AntBulletEnv-v0"
SCORE_TO_REACH = 2500
CHECKPOINT_STEPS = 98_304
EVALUATION_SEEDS = range(1000, 1010)


class ScoreCheckpoints(BaseCallback):
    """Saves and scores a checkpoint at each interval, and stops training once one reaches the score."""

    def __init__(self, folder: str, result: Path) -> None:
        super().__init__()
        self.folder = folder
        self.result = result
        self.evaluation_environment = gymnasium.make(TASK)
        self.scoring_seconds = 0.0
        self.curve: list[dict[str, float]] = []

    def play_episode(self, seed: int) -> float:
        observation, _ = self.evaluation_environment.reset(seed=seed)
        episode_return = 0.0
        done = False
        while not done:
            action, _ = self.model.predict(self.training_env.normalize_obs(observation), deterministic=True)
            observation, reward, terminated, truncated, _ = self.evaluation_environment.step(action)
            episode_return += reward
            done = terminated or truncated
        return episode_return

    def _on_rollout_start(self) -> None:
        if not self.num_timesteps or self.num_timesteps % CHECKPOINT_STEPS:
            return
        self.model.save(f"{self.folder}/model")
        scoring_started = time.thread_time()
        score = float(np.mean([self.play_episode(seed) for seed in EVALUATION_SEEDS]))
        training_seconds = scoring_started - self.scoring_seconds
        self.curve.append({"step": self.num_timesteps, "seconds": round(training_seconds), "score": round(score)})
        self.scoring_seconds += time.thread_time() - scoring_started
        self.result.write_text(json.dumps({"version": stable_baselines3.__version__, "curve": self.curve}, indent=1))

    def _on_step(self) -> bool:
        return not self.curve or self.curve[-1]["score"] < SCORE_TO_REACH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    result = parser.parse_args().result
    torch.set_num_threads(1)
    model = stable_baselines3.PPO(
        "MlpPolicy",
        VecNormalize(make_vec_env(TASK, n_envs=16, seed=0), gamma=0.99),
        n_steps=512,
        batch_size=128,
        n_epochs=20,
        gamma=0.99,
        gae_lambda=0.9,
        learning_rate=3e-5,
        clip_range=0.4,
        use_sde=True,
        sde_sample_freq=4,
        policy_kwargs={
            "log_std_init": -1,
            "ortho_init": False,
            "activation_fn": torch.nn.ReLU,
            "net_arch": {"pi": [256, 256], "vf": [256, 256]},
        },
        seed=0,
    )
    with tempfile.TemporaryDirectory() as folder:
        model.learn(2_000_000, callback=ScoreCheckpoints(folder, result))


if __name__ == "__main__":
    main()
