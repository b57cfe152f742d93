"""What a user's model is given: the space, and the values, in each form of a policy."""

import runpy

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import seedpod
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.archive import unpack
from seedpod_core.policy.graph_operations import run_graph
from seedpod_core.policy.moments import RunningMoments
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.networks.architecture import policy_design, value_network
from seedpod_trainer.networks.initializers import initial_weights
from tests.sdk.exports.test_export import onnx_feed, stored
from tests.trainer.networks.custom import encoders

SPACE = spaces.Dict(
    action_mask=spaces.MultiBinary(2),
    board=spaces.Box(1, np.uint8([2, 7]).repeat(80).reshape(2, 8, 10), dtype=np.uint8),
    counts=spaces.Box(-40, 300, (2,), np.int32),
    floats=spaces.Box(-90, 90, (2, 2), np.float64),
    rest=spaces.Tuple([spaces.Discrete(3, start=2), spaces.MultiDiscrete([2, 4, 4]), spaces.MultiBinary(3)]),
    secret=spaces.Discrete(4),
)
CUSTOM = {"name": f"{encoders.__name__}:everything"}


def actor_for(frames, **network):
    layout = observation_layout(SPACE, ["secret"], frames)
    design = policy_design(
        NetworkSpec(custom=CUSTOM, policy_layers=[8], memory_size=4, **network),
        layout,
        action_layout(spaces.Box(-9, 9, (2,))),
    )
    size = layout.shapes()["vector"]
    normalizers = {"vector": RunningMoments(9, np.full(size, 10.0), np.full(size, 100.0))}
    return Actor(design, initial_weights(design.network, 1.0, np.random.default_rng(0)), normalizers)


def episode(steps):
    SPACE.seed(0)
    return [SPACE.sample() for _ in range(steps)]


def test_the_space_describes_what_arrives():
    actor_for(frames=1)
    seen = encoders.seen_spaces[-1]
    assert list(seen) == ["board", "counts", "floats", "rest"]
    assert seen["board"] == spaces.Box(1, np.full((8, 10, 2), [2, 7], np.uint8), dtype=np.uint8)
    assert (seen["counts"], seen["floats"]) == (SPACE["counts"], spaces.Box(-5, 5, (2, 2)))
    assert seen["rest"] == spaces.Tuple([spaces.Discrete(3), SPACE["rest"][1], spaces.Box(0, 1, (3,), np.int8)])

    spec = NetworkSpec(custom=CUSTOM, normalize_observations=False)
    value_network(spec, observation_layout(SPACE, ["secret"], frames=3))
    seen = encoders.seen_spaces[-1]
    assert (seen["secret"], seen["floats"]) == (spaces.MultiDiscrete([4] * 3), spaces.Box(-90, 90, (3, 2, 2)))
    assert seen["board"].shape == (8, 10, 6)


@pytest.mark.parametrize("frames", [1, 3])
def test_floats_arrive_normalised_and_whole_numbers_as_they_were(frames):
    actor = actor_for(frames)
    layout = actor.design.observations.public()
    observations = episode(frames)
    stacked = None
    for observation in observations:
        stacked = layout.stack(stacked, layout.encode([observation]))
    expected = [
        np.concatenate([np.moveaxis(each["board"], 0, -1) for each in observations], -1),
        [each["counts"] for each in observations],
        [((each["floats"] - 10) / 10).clip(-5, 5) for each in observations],
        [each["rest"][0] - 2 for each in observations],
        [each["rest"][1] for each in observations],
        [each["rest"][2] for each in observations],
    ]
    features = run_graph(actor.design.network.custom, actor.weights, actor.normalize(stacked))
    np.testing.assert_allclose(features[0], np.concatenate([np.ravel(each) for each in expected]), atol=1e-5)


def test_exports_act_as_the_policy_does_with_memory_and_stacked_frames(tmp_path):
    actor = actor_for(frames=2, memory="gru", activation="relu")
    actor.weights["head.w"] /= 100
    snapshot = Snapshot(1, {"policy": actor}, {"agent": "policy"})
    run = stored(tmp_path, snapshot)
    script = runpy.run_path(str(seedpod.export(run, tmp_path / "policy.py")))["load_policy"]()
    session = onnxruntime.InferenceSession(seedpod.export(run, tmp_path / "policy.onnx"))
    policy, state = Policy(snapshot), None
    for observation in episode(4):
        del observation["action_mask"], observation["secret"]
        expected = policy.act(observation)
        assert 0 < abs(expected).max() < 9
        action, state = session.run(None, onnx_feed(session, [(observation, None)], state))
        np.testing.assert_allclose(action[0], expected, atol=1e-4)
        np.testing.assert_array_equal(script.act(observation), expected)


def test_only_a_snapshot_with_an_encoder_has_the_newer_format():
    actor = actor_for(frames=1)
    data = Snapshot(1, {"policy": actor}, {}).to_bytes()
    assert unpack(data)[0]["format"] == 4
    assert Snapshot.from_bytes(data).actors["policy"].design == actor.design

    design = policy_design(NetworkSpec(), observation_layout(SPACE["floats"]), actor.design.actions)
    header, _ = unpack(Snapshot(1, {"policy": Actor(design, {}, {})}, {}).to_bytes())
    assert header["format"] == 1
    assert "custom" not in str(header) and "bounds" not in str(header)
