"""Dict and Tuple actions, from the checker through both algorithms to exports and demonstrations."""

import runpy

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from scipy import special, stats

import seedpod
from seedpod_core.policy.actions import part_at
from seedpod_core.policy.actor import LOG_STD, Actor
from seedpod_core.policy.snapshot import Snapshot
from seedpod_core.runs import RunStore
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.collection.exploration import Exploration, log_probability
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.networks.architecture import policy_design
from seedpod_trainer.networks.initializers import initial_weights
from tests.structured_toys import PickUp
from tests.trainer.algorithms.sac.runs import SMALL_SAC
from tests.trainer.runs import ROLLOUT, SMALL

TASK = "tests.structured_toys:PickUp"
SCORING = {"environment.args": {"masks": True}, "evaluation.objective": "is_success", "evaluation.episodes": 40}
SETTINGS = {"ppo": SMALL | SCORING | {"network.tanhMean": True}, "sac": SMALL_SAC | SCORING}
UPDATES = {"ppo": 60, "sac": 30}


@pytest.fixture(scope="module", params=["ppo", "sac"])
def trained(request, tmp_path_factory):
    """A run that was stopped early and resumed."""
    algorithm, run = request.param, tmp_path_factory.mktemp(request.param)
    early = seedpod.train(TASK, run, steps=ROLLOUT, settings=SETTINGS[algorithm])
    assert early.score < 0.3
    return algorithm, run, seedpod.train(TASK, run, steps=UPDATES[algorithm] * ROLLOUT, settings=SETTINGS[algorithm])


def test_a_task_that_needs_every_part_right_is_solved(trained):
    algorithm, run, result = trained
    assert result.score >= 0.9
    metrics = RunStore(run).metrics()
    if algorithm == "ppo":  # the learner's probabilities are the simulators'
        assert max(row.get("ppo/ratioError", 0) for row in metrics) < 1e-3
    else:
        assert metrics[-1]["sac/discreteTemperature"] != metrics[-1]["sac/temperature"]


def test_every_form_of_the_policy_gives_the_structure_of_the_space(trained, tmp_path):
    _, run, _ = trained
    policy = seedpod.load_policy(run)
    script = runpy.run_path(str(seedpod.export(run, tmp_path / "policy.py")))["load_policy"]()
    session = onnxruntime.InferenceSession(seedpod.export(run, tmp_path / "policy.onnx"))
    names = [output.name for output in session.get_outputs()]
    assert names == ["action.arm", "action.hand.0", "action.hand.1.force", "action.hand.1.valve"]
    paths = [("arm",), ("hand", 0), ("hand", 1, "force"), ("hand", 1, "valve")]
    for seed in range(6):
        observation, _ = PickUp().reset(seed=seed)
        tools = np.arange(3) != seed % 3
        action = policy.act(observation, {"hand": (tools, None)})
        assert tools[action["hand"][0] - 1]
        np.testing.assert_equal(script.act(observation, {"hand": (tools, None)}), action)
        feed = {f"observation.{key}": np.array([value]) for key, value in observation.items()}
        outputs = session.run(None, feed | {"mask": np.append(tools, [True, True])[None]})
        for path, (output,) in zip(paths, outputs, strict=True):
            space = part_at(PickUp.action_space, path)
            assert output.dtype == part_at(action, path).dtype == space.dtype
            assert output.shape == part_at(action, path).shape == space.shape
            np.testing.assert_allclose(output, part_at(action, path), atol=1e-4)


def test_a_recording_is_cloned(trained, tmp_path):
    algorithm, run, _ = trained
    seedpod.record(run, tmp_path / "pick-v0", episodes=60, trust_code=True)
    settings = SETTINGS[algorithm] | {"demonstrations.data": str(tmp_path / "pick-v0")}
    assert seedpod.train(TASK, tmp_path / "clone", steps=0, settings=settings).score >= 0.8


def test_the_checker_plays_legal_actions():
    report = seedpod.check(TASK, settings={"environment.args": {"masks": True}, "environment.count": 1})
    assert report.fit, report
    assert "acts in {hand: (Discrete(3, start=1), {valve: MultiBinary(1), force: Box[]})" in report.findings[0].detail


def test_a_users_algorithm_is_refused_mixed_actions(tmp_path):
    settings = {"algorithm": "examples.dqn:DQN", "workers": 0}
    with pytest.raises(seedpod.InputError, match="mix continuous and discrete parts"):
        seedpod.train(TASK, tmp_path, steps=ROLLOUT, settings=settings)


def untrained_actor(space, **network):
    design = policy_design(NetworkSpec(**network), observation_layout(spaces.Box(-1, 1, (2,))), action_layout(space))
    weights = initial_weights(design.network, 1.0, np.random.default_rng(0))
    return Actor(design, weights | {LOG_STD: np.full(design.shapes().get(LOG_STD, 0), -2, np.float32)}, {})


@pytest.mark.parametrize("noise", ["gaussian", "stateDependent"])
def test_samples_follow_the_distribution_that_is_reported(noise):
    space = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])
    actor, rows = untrained_actor(space, noise=noise), 2000
    mask = np.tile([True, False, True], (rows, 1))
    output, hidden, _ = actor.forward({"vector": np.ones((rows, 2), np.float32)}, actor.initial_state(rows), mask)
    action, distribution = Exploration([np.random.SeedSequence(0)], rows, 1, fps=30).sample(actor, output, hidden)
    mean, std, *logits = distribution[0]
    numbers, choices = action[:, 0], action[:, 1].astype(int)
    assert stats.kstest(numbers, stats.norm(mean, std).cdf).pvalue > 0.01
    assert np.bincount(choices) / rows == pytest.approx(special.softmax(logits), abs=0.03)
    expected = stats.norm(mean, std).logpdf(numbers) + special.log_softmax(logits)[choices]
    assert log_probability(actor.design, distribution, action) == pytest.approx(expected, abs=1e-4)


def test_a_snapshot_keeps_the_order_and_the_type_of_keys():
    space = spaces.Dict([(7, spaces.Discrete(2)), ("b", spaces.Tuple([])), (3, spaces.Box(0, 9, (1,), np.int32))])
    data = Snapshot(0, {"policy": untrained_actor(space)}, {"agent": "policy"}).to_bytes()
    action = seedpod.Policy(Snapshot.from_bytes(data)).act(np.zeros(2))
    assert action in space
    assert list(action) == [7, "b", 3]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Dict(), "is empty"),
        (spaces.Dict(say=spaces.Tuple([spaces.Text(3)])), r"Text\(.* at say.0 is not supported"),
        (spaces.Dict({(1, 2): spaces.Discrete(2)}), r"has the key \(1, 2\)"),
    ],
)
def test_unusable_spaces_are_refused_by_name(space, message):
    with pytest.raises(seedpod.InputError, match=message):
        action_layout(space)
