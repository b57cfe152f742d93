"""Gather trajectories with the collector alone: no learner, and no TensorFlow.

    python examples/collect.py [RUN]

With a run, its policy acts. Without, an untrained one does.
"""

import sys

import seedpod

policy = seedpod.load_policy(sys.argv[1]) if len(sys.argv) > 1 else None
with seedpod.Collector("cartpole", policy, {"environment.count": 4, "seed": 1}) as collector:
    rollout = collector.collect(200)

trajectories = rollout.trajectories["policy"]
observations = trajectories.observation["vector"]  # [time, environment, entry]
changes = observations[1:] - observations[:-1]
print(f"{len(rollout.episodes)} episodes, and {trajectories.continues.sum()} transitions within them")
print("mean change of each observation:", changes[trajectories.continues].mean(axis=0))
