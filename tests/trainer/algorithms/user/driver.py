"""A user's algorithm on a real simulator, with no run around it."""

from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.run.checkpoint_files import CheckpointContents


class Driver:
    def __init__(self, algorithm, toy="Signal", settings=None, **args):
        name = algorithm if isinstance(algorithm, str) else f"{algorithm.__module__}:{algorithm.__name__}"
        small = {"environment.count": 4, "network.policyLayers": [8], "network.valueLayers": [8]}
        settings = small | {"algorithm": name, "algorithmArgs": args} | (settings or {})
        self.spec = resolve(with_settings({"task": f"tests.toys:{toy}"}, settings))
        self.simulator = Simulator(self.spec, lambda: None)
        self.teams = self.simulator.start(range(self.spec.environment.count), 0)
        self.algorithms = make_algorithms(self.spec, self.teams)
        self.adapter = self.algorithms["policy"]
        self.instance = self.adapter._instance

    def collect(self, steps=4):
        return self.simulator.collect(take_snapshot(self.algorithms, self.teams, 0), 0, steps).trajectories["policy"]

    def update(self, times=1):
        for _ in range(times):
            metrics = self.adapter.update(self.collect(), 0)
            self.adapter.state()
        return metrics

    def restore(self, other, weights_only=False):
        """From the files of a checkpoint of `other`."""
        snapshot = take_snapshot(other.algorithms, other.teams, 0)
        files = CheckpointContents(snapshot, {"policy": other.adapter.state()}, other.spec.algorithm).to_files()
        stored = CheckpointContents.from_files(files)
        self.adapter.restore(stored.snapshot.actors["policy"], stored.states["policy"], weights_only)
        return self.instance
