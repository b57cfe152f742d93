"""Train Stable-Baselines3's PPO with its own defaults, and score it on the episodes that benchmarks/scores.py uses.

Usage: defaults.py RESULT_FILE TASK STEPS EPISODES SEED...
"""

import json
import sys
from pathlib import Path
from statistics import fmean

import gymnasium
import pybullet_envs_gymnasium  # noqa: F401
import torch
from stable_baselines3 import PPO

FIRST_EPISODE_SEED = 2_000_000


def play_episode(model: PPO, environment: gymnasium.Env, seed: int) -> float:
    observation, _ = environment.reset(seed=seed)
    total = 0.0
    ended = False
    while not ended:
        action, _ = model.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _ = environment.step(action if action.ndim else action.item())
        total += float(reward)
        ended = terminated or truncated
    return total


def main() -> None:
    path, task = Path(sys.argv[1]), sys.argv[2]
    steps, episodes, *seeds = map(int, sys.argv[3:])
    torch.set_num_threads(1)
    for seed in seeds:
        model = PPO("MlpPolicy", task, seed=seed).learn(steps)
        environment = gymnasium.make(task)
        score = fmean(play_episode(model, environment, FIRST_EPISODE_SEED + index) for index in range(episodes))
        results = json.loads(path.read_text()) if path.exists() else {}
        results.setdefault(task, {})[str(seed)] = {"steps": steps, "episodes": episodes, "score": round(score, 2)}
        path.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
