"""Time SBX's SAC, with the RL Zoo's settings, until Ant scores 2,000.

Runs in the peers' environment. The clock includes start-up, and stops while a checkpoint is scored. SBX has no
state-dependent noise, so that one of the Zoo's settings is left out.
"""

import argparse
import json
import time
from pathlib import Path

STARTED = time.perf_counter()

import gymnasium  # noqa: E402
import pybullet_envs_gymnasium  # noqa: E402, F401
import sbx  # noqa: E402
from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402

TASK = "AntBulletEnv-v0"
SCORE_TO_REACH = 2000
CHECKPOINT_STEPS = 10_240
EVALUATION_SEEDS = range(1000, 1010)


class ScoreEachInterval(BaseCallback):
    """Scores the policy at each interval, and stops training once it reaches the score or runs out of time."""

    def __init__(self, result: Path, seed: int, most_seconds: float) -> None:
        super().__init__()
        self.result = result
        self.seed = seed
        self.most_seconds = most_seconds
        self.evaluation_environment = gymnasium.make(TASK)
        self.scoring_seconds = 0.0
        self.curve: list[dict[str, float]] = []

    def episode_return(self, seed: int) -> float:
        observation, _ = self.evaluation_environment.reset(seed=seed)
        rewards = []
        done = False
        while not done:
            action, _ = self.model.predict(observation, deterministic=True)
            observation, reward, terminated, truncated, _ = self.evaluation_environment.step(action)
            rewards.append(reward)
            done = terminated or truncated
        return sum(rewards)

    def _on_step(self) -> bool:
        if self.num_timesteps % CHECKPOINT_STEPS:
            return True
        scoring_started = time.perf_counter()
        seconds = scoring_started - STARTED - self.scoring_seconds
        score = sum(map(self.episode_return, EVALUATION_SEEDS)) / len(EVALUATION_SEEDS)
        self.curve.append({"step": self.num_timesteps, "seconds": round(seconds), "score": round(score)})
        figures = {"version": sbx.__version__, "seed": self.seed, "curve": self.curve}
        self.result.write_text(json.dumps(figures, indent=1) + "\n")
        self.scoring_seconds += time.perf_counter() - scoring_started
        return score < SCORE_TO_REACH and seconds < self.most_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most-seconds", type=float, default=float("inf"), help="give up after this much training")
    options = parser.parse_args()
    model = sbx.SAC(
        "MlpPolicy",
        gymnasium.make(TASK),
        learning_rate=7.3e-4,
        buffer_size=300_000,
        batch_size=256,
        gamma=0.98,
        tau=0.02,
        train_freq=8,
        gradient_steps=8,
        learning_starts=10_000,
        policy_kwargs={"net_arch": [400, 300]},
        seed=options.seed,
    )
    model.learn(1_000_000, callback=ScoreEachInterval(options.result, options.seed, options.most_seconds))


if __name__ == "__main__":
    main()
