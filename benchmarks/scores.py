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
from seedpod_trainer.environments.parallel_api import make_world

RESULTS = Path(__file__).parent / "results" / "scores.json"
FRESH_SEEDS = 2_000_000


def _hiding_velocities(task: str, positions: list[int], **ppo: float) -> dict[str, Any]:
    wrapper = {"name": "benchmarks.toy_tasks:Keep", "args": {"entries": positions}}
    memory = {"memory": "lstm", "memorySize": 32}
    return {"task": task, "steps": 196_608, "environment.wrappers": [wrapper], "network": memory, "ppo": ppo}


_CUE = {"task": "benchmarks.toy_tasks:Cue", "steps": 50_000, "episodes": 400, "ppo.learningRate": 2e-3}
_PLAIN_PPO = {"learningRate": 3e-4, "minibatchSize": 512, "clipRange": 0.2, "discount": 0.99, "gaeLambda": 0.9}
_PLAIN_PPO |= {"horizonGrowth": 1, "entropyWeight": 0, "noiseDecay": 1, "boundWeight": 0}
_PLAIN_ANT = {"rolloutSteps": 256, "learningRate": 3e-4, "clipRange": 0.2, "boundWeight": 0}
_UNBOUNDED_ANT = {"task": "ant", "episodes": 40, "ppo": _PLAIN_ANT}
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
    "cartpole-blind": _hiding_velocities("cartpole", [0, 2], sequenceLength=16, discount=0.99, epochs=5),
    "pendulum-blind": _hiding_velocities("pendulum", [0, 1], sequenceLength=16, learningRate=4e-4)
    | {"episodes": 50, "network.noise": "stateDependent"},
    "cue-lstm": _CUE | {"network.memory": "lstm"},
    "cue-gru": _CUE | {"network.memory": "gru"},
    "cue-feed-forward": _CUE,
    "ant-lstm": _UNBOUNDED_ANT
    | {"network": {"memory": "lstm", "memorySize": 32, "policyLayers": [128, 80], "valueLayers": [128, 80]}},
    "catch": {"task": "benchmarks.toy_tasks:Catch", "steps": 60_000, "episodes": 200, "environment.frameStack": 2}
    | {"ppo": {"epochs": 4, "rolloutSteps": 64, "learningRate": 1e-3, "entropyWeight": 0.01}},
    "spread": {"task": "mpe2.simple_spread_v4:parallel_env", "steps": 100_000, "episodes": 100, "ppo.discount": 0.9},
}


def play(world: Any, policy: "seedpod.Policy | None", seed: int) -> tuple[float, bool | None]:
    """One episode's return for each agent, and its `is_success`. With no policy, actions are random."""
    observations, _ = world.reset(seed=seed)
    if policy:
        policy.reset()
    total, over = 0.0, False
    while not over:
        actions = {
            agent: policy.act(observations[agent], agent=agent) if policy else world.action_space(agent).sample()
            for agent in world.agents
        }
        observations, rewards, terminations, truncations, infos = world.step(actions)
        total, over = total + fmean(rewards.values()), any([*terminations.values(), *truncations.values()])
    return total, next(iter(infos.values())).get("is_success")


def measure(run: Path, episodes: int) -> dict[str, Any]:
    store, policy = RunStore(run), seedpod.load_policy(run)
    spec, seeds = store.record().train, range(FRESH_SEEDS, FRESH_SEEDS + episodes)
    world = make_world(spec.task, spec.environment, None)
    returns, successes = zip(*(play(world, policy, seed) for seed in seeds), strict=True)
    rows = store.metrics()
    result = {"steps": policy.step, "episodes": episodes, "score": round(fmean(returns), 2)}
    if None not in successes:
        result["successRate"] = fmean(successes)
    if spec.task.startswith(("benchmarks", "mpe2")):  # these have no published scores to compare with
        result["randomScore"] = round(fmean(play(world, None, seed)[0] for seed in seeds), 2)
    parts = [key for key in rows[-1] if key.startswith("time/")]
    result["secondsIn"] = {key[5:]: round(sum(row.get(key, 0) for row in rows), 1) for key in parts}
    scored = [row for row in rows if "eval/score" in row]
    return result | {"curve": [[row["step"], round(row["seconds"]), round(row["eval/score"], 2)] for row in scored]}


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
        task, episodes = settings.pop("task", name), settings.pop("episodes", 10)
        for seed in options.seeds:
            run = options.runs / f"{name}-{seed}"
            seedpod.train(task, run, seed=seed, settings=settings)
            result = measure(run, episodes) | {"busy": options.busy}
            cases = json.loads(options.to.read_text()) if options.to.exists() else {}
            cases.setdefault(name, {})[str(seed)] = result
            options.to.write_text(json.dumps(cases, sort_keys=True) + "\n")
            print(f"{name}, seed {seed}: {result}", flush=True)


if __name__ == "__main__":
    main()
