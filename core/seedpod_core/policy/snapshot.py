"""Everything that acting needs. This is the one thing that is broadcast, saved, exported and loaded."""

from dataclasses import asdict, dataclass
from typing import Any

from seedpod_core.policy.actions import ActionLayout
from seedpod_core.policy.actor import Actor, Normalizer, PolicyDesign
from seedpod_core.policy.archive import add_prefix, pack, strip_prefix, unpack
from seedpod_core.policy.background import Background
from seedpod_core.policy.graph import Graph, Node
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.network import Layer, Network
from seedpod_core.policy.observations import Arrays, Leaf, ObservationLayout, is_image

SNAPSHOT_FILE = "policy.npz"
# Format 2 adds the bounds of images, 3 adds Dict and Tuple actions, 4 adds a user's encoder, and 5 adds the
# backgrounds of images. A snapshot gets the lowest that can hold it.
SNAPSHOT_FORMAT = 5


def _lowest_format(actor: Actor) -> int:
    design = actor.design
    if any(map(is_image, actor.normalizers)):
        return 5
    if design.network.custom:
        return 4
    if design.actions.parts is not None:
        return 3
    return 2 if any(leaf.low for leaf in design.observations.leaves) else 1


def _design_to_json(design: PolicyDesign) -> dict[str, Any]:
    data = asdict(design) | {"actions": design.actions.to_json()}
    if not design.tanh_means:
        del data["tanh_means"]
    if not design.network.custom:
        del data["network"]["custom"]
    for leaf in data["observations"]["leaves"]:
        del leaf["bounds"]
        if leaf["low"] is None:
            del leaf["low"], leaf["high"]
    return data


def _design_from_json(data: dict[str, Any]) -> PolicyDesign:
    """The inverse of `_design_to_json`."""
    leaves = [Leaf(**leaf) for leaf in data["observations"]["leaves"]]
    observations = ObservationLayout(leaves, data["observations"]["frames"])
    stored = data["network"]
    network = Network(
        encoders={part: [Layer(**layer) for layer in layers] for part, layers in stored["encoders"].items()},
        memory=Layer(**stored["memory"]) if stored["memory"] else None,
        hidden=[Layer(**layer) for layer in stored["hidden"]],
        head=Layer(**stored["head"]),
        custom=Graph([Node(**node) for node in stored["custom"]["nodes"]]) if "custom" in stored else None,
    )
    actions = ActionLayout.from_json(data["actions"])
    return PolicyDesign(observations, actions, network, data["distribution"], data.get("tanh_means", False))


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
            policies[name] = {"design": _design_to_json(actor.design), "samples": counts}
            arrays |= add_prefix(f"{index}/weights", actor.weights)
            for part, moments in actor.normalizers.items():
                statistics = {name: array for name, array in asdict(moments).items() if name != "count"}
                arrays |= add_prefix(f"{index}/{part}", statistics)
        version = max((_lowest_format(actor) for actor in self.actors.values()), default=1)
        header = {"format": version, "step": self.step, "agents": self.agents, "policies": policies}
        return pack(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        header, arrays = unpack(data)
        if header["format"] > SNAPSHOT_FORMAT:
            raise ValueError(f"this policy has format {header['format']}, which needs a newer seedpod")
        actors = {}
        for index, (name, policy) in enumerate(header["policies"].items()):
            normalizers: dict[str, Normalizer] = {}
            for part, count in policy["samples"].items():
                kind = Background if is_image(part) else RunningMoments
                normalizers[part] = kind(count, **strip_prefix(f"{index}/{part}", arrays))
            weights = strip_prefix(f"{index}/weights", arrays)
            actors[name] = Actor(_design_from_json(policy["design"]), weights, normalizers)
        return cls(header["step"], actors, header["agents"])
