"""Train each case over seeds, and score every final policy on fresh episodes of the public environment.

    python -m benchmarks.scores ant kuka --seeds 1 2 3

Each run is added to results/scores.json. Runs are kept under --runs, so a stopped benchmark resumes.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import Any

import seedpod
from seedpod_core.runs import RunStore
from seedpod_core.spec.files import parse_assignments
from seedpod_trainer.environments.parallel_api import make_parallel_env

RESULTS = Path(__file__).parent / "results" / "scores.json"
FIRST_EPISODE_SEED = 2_000_000
DEFAULT_EPISODES = 10


def _without_velocities(task: str, positions: list[int], **ppo: float) -> dict[str, Any]:
    """A case in which an LSTM sees only these entries of the task's observation."""
    return {
        "task": task,
        "steps": 196_608,
        "environment.wrappers": [{"name": "benchmarks.toy_tasks:KeepEntries", "args": {"entries": positions}}],
        "network": {"memory": "lstm", "memorySize": 32},
        "ppo": ppo,
    }


def _sac(task: str, steps: int, episodes: int) -> dict[str, Any]:
    """A case with SAC's defaults."""
    return {"task": task, "algorithm": "sac", "steps": steps, "episodes": episodes}


def _untuned(task: str, steps: int, episodes: int = 20) -> dict[str, Any]:
    """A case in which only the steps are given."""
    return {"task": task, "steps": steps, "episodes": episodes}


# No default was tried on these before it was chosen. benchmarks/peers/defaults.py trains them too.
HELD_OUT = {
    "frozen-lake": _untuned("FrozenLake-v1", 100_000, episodes=500),
    "reacher-v5": _untuned("Reacher-v5", 100_000, episodes=100),
    "double-pendulum": _untuned("InvertedDoublePendulumBulletEnv-v0", 100_000),
}
_PUSH = _sac("panda_gym:PandaPush-v3", 500_000, episodes=100)
_CUE = {"task": "benchmarks.toy_tasks:RecallCue", "steps": 50_000, "episodes": 400, "ppo.learningRate": 2e-3}
_PLAIN_PPO = {
    "rolloutSteps": 256,
    "learningRate": 3e-4,
    "minibatchSize": 512,
    "clipRange": 0.2,
    "discount": 0.99,
    "gaeLambda": 0.9,
    "horizonGrowth": 1,
    "entropyWeight": 0,
    "noiseDecay": 1,
    "boundWeight": 0,
    "overlap": False,
}
_UNBOUNDED_ANT = {
    "task": "ant",
    "episodes": 40,
    "ppo": _PLAIN_PPO | {"discount": 0.98, "noiseDecay": 5},
}
_ANT_LSTM_NETWORK = {"memory": "lstm", "memorySize": 32, "policyLayers": [128, 80], "valueLayers": [128, 80]}
_BLIND_PENDULUM = _without_velocities("pendulum", [0, 1], sequenceLength=16, learningRate=4e-4)
# A case is a preset's name, or one of these: a task, its settings, and how many episodes to score.
CASES: dict[str, dict[str, Any]] = {
    "ant": {"episodes": 40},
    "ant-unbounded": _UNBOUNDED_ANT,
    "humanoid": {"episodes": 100},
    "kuka": {"episodes": 100},
    "halfcheetah": {"episodes": 40},
    "hopper": {"episodes": 40},
    "hopper-1M": {"task": "hopper", "steps": 1_000_000, "ppo": _PLAIN_PPO},
    "pendulum": {"episodes": 50},
    "pendulum-2017": {"episodes": 50},
    "cartpole-blind": _without_velocities("cartpole", [0, 2], sequenceLength=16, discount=0.99, epochs=5),
    "pendulum-blind": _BLIND_PENDULUM | {"episodes": 50, "network.noise": "stateDependent"},
    "cue-lstm": _CUE | {"network.memory": "lstm"},
    "cue-gru": _CUE | {"network.memory": "gru"},
    "cue-feed-forward": _CUE,
    "ant-lstm": _UNBOUNDED_ANT | {"network": _ANT_LSTM_NETWORK},
    "catch": {
        "task": "benchmarks.toy_tasks:CatchBall",
        "steps": 60_000,
        "episodes": 200,
        "environment.frameStack": 2,
        "ppo": {"epochs": 4, "rolloutSteps": 64, "learningRate": 1e-3, "entropyWeight": 0.01},
    },
    "spread": {"task": "mpe2.simple_spread_v4:parallel_env", "steps": 100_000, "episodes": 100, "ppo.discount": 0.9},
    "cartpole": {"episodes": 50},
    "acrobot": {"episodes": 50},
    "reacher": {"episodes": 100},
    "racecar": {"episodes": 20},
    "lander": _untuned("LunarLander-v3", 500_000, episodes=50),
    "lander-continuous": _untuned("LunarLanderContinuous-v3", 500_000, episodes=50),
    "bipedal-walker": _untuned("BipedalWalker-v3", 2_000_000),
    "hopper-v5": _untuned("Hopper-v5", 1_000_000),
    "walker2d-v5": _untuned("Walker2d-v5", 1_000_000),
    "halfcheetah-v5": _untuned("HalfCheetah-v5", 1_000_000, episodes=10),
    "ant-v5": _untuned("Ant-v5", 1_000_000),
    "puck": _untuned("notebooks.puck:Puck-v0", 60_000, episodes=100),
    **HELD_OUT,
    "pong": {"task": "ALE/Pong-v5", "episodes": 30},
    "breakout": {"task": "ALE/Breakout-v5", "episodes": 30},
    "breakout-lstm": {"task": "ALE/Breakout-v5", "episodes": 30, "network.memory": "lstm"},
    "sac-pendulum": _sac("pendulum", 30_000, episodes=50),
    "sac-cartpole": _sac("cartpole", 100_000, episodes=50),
    "sac-lander": _sac("LunarLanderContinuous-v3", 300_000, episodes=50),
    "sac-ant": _sac("ant", 1_000_000, episodes=20),
    "sac-halfcheetah": _sac("HalfCheetah-v5", 1_000_000, episodes=20),
    "sac-halfcheetah-0.99": _sac("HalfCheetah-v5", 1_000_000, episodes=20) | {"sac.discount": 0.99},
    "sac-reach": _sac("panda_gym:PandaReach-v3", 30_000, episodes=100),
    "sac-push": _PUSH,
    "sac-push-no-hindsight": _PUSH | {"sac.hindsight": False, "steps": 300_000},
}


def play_episode(environment: Any, policy: "seedpod.Policy | None", seed: int) -> tuple[float, bool | None]:
    """One episode's return, as the mean over agents, and its `is_success`. With no policy, actions are random.

    The environment has PettingZoo's parallel interface, also when it has one agent.
    """
    observations, _ = environment.reset(seed=seed)
    if policy:
        policy.reset()
    episode_return = 0.0
    done = False
    while not done:
        if policy:
            actions = {agent: policy.act(observations[agent], agent=agent) for agent in environment.agents}
        else:
            actions = {agent: environment.action_space(agent).sample() for agent in environment.agents}
        observations, rewards, terminations, truncations, infos = environment.step(actions)
        episode_return += fmean(rewards.values())
        done = any(terminations.values()) or any(truncations.values())
    first_info = next(iter(infos.values()))
    return episode_return, first_info.get("is_success")


def score_run(run: Path, episodes: int) -> dict[str, Any]:
    """A run's entry in the result file: its final policy's score, where its time went, and its learning curve."""
    store = RunStore(run)
    spec = store.record().train
    policy = seedpod.load_policy(run)
    environment = make_parallel_env(spec.task, spec.environment, None)
    seeds = range(FIRST_EPISODE_SEED, FIRST_EPISODE_SEED + episodes)

    played = [play_episode(environment, policy, seed) for seed in seeds]
    returns, successes = zip(*played, strict=True)
    result = {"steps": policy.step, "episodes": episodes, "score": round(fmean(returns), 2)}
    if None not in successes:
        result["successRate"] = fmean(successes)
    if spec.task.startswith(("benchmarks", "mpe2")):  # these have no published scores to compare with
        random_returns = [play_episode(environment, None, seed)[0] for seed in seeds]
        result["randomScore"] = round(fmean(random_returns), 2)

    rows = store.metrics()
    timers = [key for key in rows[-1] if key.startswith("time/")]
    result["secondsIn"] = {key.removeprefix("time/"): round(sum(row.get(key, 0) for row in rows), 1) for key in timers}
    evaluations = [row for row in rows if "eval/score" in row]
    result["curve"] = [[row["step"], round(row["seconds"]), round(row["eval/score"], 2)] for row in evaluations]
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--to", type=Path, default=RESULTS)
    parser.add_argument("--busy", action="store_true", help="the machine has other work, so the times mean little")
    options = parser.parse_args()
    for name in options.cases:
        settings = CASES.get(name, {}) | parse_assignments(options.set)
        task = settings.pop("task", name)
        episodes = settings.pop("episodes", DEFAULT_EPISODES)
        for seed in options.seeds:
            run = options.runs / f"{name}-{seed}"
            seedpod.train(task, run, seed=seed, settings=settings)
            result = score_run(run, episodes) | {"busy": options.busy}
            cases = json.loads(options.to.read_text()) if options.to.exists() else {}
            cases.setdefault(name, {})[str(seed)] = result
            options.to.write_text(json.dumps(cases, sort_keys=True) + "\n")
            print(f"{name}, seed {seed}: {result}", flush=True)


if __name__ == "__main__":
    main()
