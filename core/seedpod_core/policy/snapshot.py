"""Everything that acting needs. This is the one thing that is broadcast, saved, exported and loaded."""

from dataclasses import asdict, dataclass
from typing import Any

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import Actor, PolicyDesign
from seedpod_core.policy.archive import nest, pack, under, unpack
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Layer, Network
from seedpod_core.policy.observations import Arrays, Leaf, ObservationLayout

SNAPSHOT_FILE = "policy.npz"
SNAPSHOT_FORMAT = 1


def _design_from(data: dict[str, Any]) -> PolicyDesign:
    network, observations = data["network"], data["observations"]
    return PolicyDesign(
        ObservationLayout([Leaf(**leaf) for leaf in observations["leaves"]], observations["frames"]),
        ActionLayout(**data["actions"]),
        Network(
            {part: [Layer(**layer) for layer in layers] for part, layers in network["encoders"].items()},
            network["memory"] and Layer(**network["memory"]),
            [Layer(**layer) for layer in network["hidden"]],
            Layer(**network["head"]),
        ),
        data["distribution"],
    )


@dataclass(frozen=True)
class Snapshot:
    """A run's policies by name after `step` steps, and the policy of each agent."""

    step: int
    actors: dict[str, Actor]
    agents: dict[str, str]

    def to_bytes(self) -> bytes:
        policies = {}
        arrays: Arrays = {}
        for index, (name, actor) in enumerate(self.actors.items()):
            counts = {part: moments.count for part, moments in actor.normalizers.items()}
            policies[name] = {"design": asdict(actor.design), "samples": counts}
            arrays |= nest(f"{index}/weights", actor.weights)
            for part, moments in actor.normalizers.items():
                arrays |= nest(f"{index}/{part}", {"mean": moments.mean, "variance": moments.variance})
        return pack({"format": SNAPSHOT_FORMAT, "step": self.step, "agents": self.agents, "policies": policies}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        header, arrays = unpack(data)
        if header["format"] > SNAPSHOT_FORMAT:
            raise ValueError(f"this policy has format {header['format']}, which needs a newer seedpod")
        actors = {}
        for index, (name, policy) in enumerate(header["policies"].items()):
            counts = policy["samples"].items()
            normalizers = {part: RunningMoments(count, **under(f"{index}/{part}", arrays)) for part, count in counts}
            actors[name] = Actor(_design_from(policy["design"]), under(f"{index}/weights", arrays), normalizers)
        return cls(header["step"], actors, header["agents"])
