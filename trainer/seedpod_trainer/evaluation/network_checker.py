"""What `seedpod check` finds of `network.custom`: whether each network's model can be built and reproduced."""

from contextlib import closing

from seedpod_core.errors import SeedpodError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.collection.workers.pool import SimulatorPool
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.evaluation.env_checker import CheckReport, Finding
from seedpod_trainer.system.streams import stdout_reserved


def check_network(spec: TrainSpec, environment: CheckReport) -> Finding:
    if not environment.fit:
        return Finding("network", "skipped", "the environment comes first")
    try:
        with stdout_reserved():
            teams = _teams(spec)
            sizes = {name: _describe_encoders(spec, team) for name, team in teams.items()}
    except SeedpodError as error:
        return Finding("network", "failed", str(error))
    details = [f"{name}: {size}" if len(sizes) > 1 else size for name, size in sizes.items()]
    return Finding("network", "ok", "; ".join(details))


def _teams(spec: TrainSpec) -> dict[str, Team]:
    one_copy = spec.model_copy(update={"workers": 0, "environment": spec.environment.model_copy(update={"count": 1})})
    with closing(SimulatorPool(one_copy, 1, lambda: None)) as simulators:
        return simulators.start(range(1), 0, None)


def _describe_encoders(spec: TrainSpec, team: Team) -> str:
    from seedpod_trainer.networks.custom.encoder import CustomEncoder  # imports Keras, which takes seconds

    descriptions = []
    for network, observations in {"policy": team.observations.public(), "critic": team.observations}.items():
        encoder = CustomEncoder(spec.network, observations)
        graph = encoder.graph()
        weights = sum(array.size for array in encoder.initial_weights(graph, seed=1).values())
        descriptions.append(f"{graph.features:,} features from {weights:,} weights for the {network}")
    return ", and ".join(descriptions)
