"""Small SAC runs."""

import seedpod
from seedpod_core.runs import RunStore
from seedpod_trainer.run.checkpoint_files import CheckpointContents

ROLLOUT = 256
SMALL_SAC = {
    "algorithm": "sac",
    "workers": 0,
    "sac.warmupSteps": 0,
    "sac.batchSize": 64,
    "sac.learningRate": 3e-3,
    "network.policyLayers": [32],
    "network.valueLayers": [32, 32],
    "evaluation.every": 10**9,
}


def train_sac(toy, out, updates, settings=None, **args):
    task = toy if ":" in toy else f"tests.toys:{toy}"
    settings = SMALL_SAC | {"environment.args": args} | (settings or {})
    return seedpod.train(task, out, steps=updates * ROLLOUT, settings=settings)


def contents_of(run, checkpoint="latest"):
    return CheckpointContents.from_files(RunStore(run).load(checkpoint)[1])
