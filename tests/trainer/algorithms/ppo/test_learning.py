from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import seedpod
from seedpod_core.policy.network import forward
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.algorithms.ppo.state import PpoState
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.networks.architecture import value_network, with_normalized_layers
from tests.toys import SPACES
from tests.trainer.runs import ROLLOUT, SMALL, numbers_of, state_of, train


def column(run, key):
    return [row[key] for row in RunStore(run).metrics() if key in row]


@pytest.mark.parametrize(("cut", "worth"), [(True, [1, 2]), (False, [0, 1])])
def test_a_time_limit_is_bootstrapped_from_the_true_final_observation(tmp_path, cut, worth):
    train("Doorstep", tmp_path, 40, {"ppo.discount": 0.5, "ppo.scaleReturns": False}, cut=cut)
    state = state_of(tmp_path).policies["policy"]
    layout = state.actor.design.observations
    network = with_normalized_layers(value_network(RunStore(tmp_path).record().train.network, layout))
    values = forward(network, state.value_weights, state.actor.normalize(layout.encode([0, 1])), np.zeros(0))[0]
    assert values.ravel() == pytest.approx(worth, abs=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"network.noise": "gaussian"},
        {"network.noise": "stateDependent"},
        {"ppo.objective": "kl", "network.tanhMean": True, "ppo.klInitialPenalty": 0.1},
    ],
    ids=lambda settings: next(iter(settings.values())),
)
def test_box_actions_are_learned_and_each_update_starts_at_a_ratio_of_one(tmp_path, settings):
    assert train("Aim", tmp_path, 50, settings).score > -0.4  # answering 0 scores -1.6
    assert max(column(tmp_path, "ppo/ratioError")) < 1e-4
    assert min(column(tmp_path, "ppo/kl")) > 0
    if "ppo.objective" in settings:
        assert len(set(column(tmp_path, "ppo/klPenalty"))) > 1


def test_the_noise_decays_by_its_factor_over_the_run(tmp_path):
    train("Aim", tmp_path, 8, {"ppo.noiseDecay": 4, "ppo.learningRate": 1e-9, "network.initialLogStd": 0})
    assert state_of(tmp_path).policies["policy"].actor.noise_scale == pytest.approx(0.25, rel=1e-4)


def test_a_bound_weight_holds_the_mean_near_its_bound(tmp_path):
    def learned_mean(weight):
        run = tmp_path / str(weight)
        settings = {
            "ppo": {"boundWeight": weight, "learningRate": 0.03, "noiseDecay": 1, "entropyWeight": 0, "overlap": False}
        }
        assert train("Throttle", run, 40, settings).score == 10
        actor = state_of(run).policies["policy"].actor
        inputs = actor.normalize(actor.design.observations.encode([0]))
        return forward(actor.design.network, actor.weights, inputs, np.zeros(0))[0].item()

    assert 1 < learned_mean(1) < 1.5 < learned_mean(0)


@pytest.mark.parametrize("memory", ["none", "lstm"])
def test_with_overlap_an_update_is_clipped_around_the_current_policy(tmp_path, memory):
    settings = {"ppo.overlap": True, "network.memory": memory, "ppo.sequenceLength": 8}
    assert train("Aim", tmp_path, 50, settings).score > -0.4
    assert max(column(tmp_path, "ppo/ratioError")) < 1e-4


def test_the_first_update_learns_from_standardised_observations(tmp_path):
    def first_weights(offset):
        shift = {"name": "tests.toys:Shifted", "args": {"offset": offset}}
        train("Aim", tmp_path / str(offset), 1, {"environment.wrappers": [shift]})
        return state_of(tmp_path / str(offset)).policies["policy"].value_weights["hidden0.w"]

    np.testing.assert_allclose(first_weights(100), first_weights(0), atol=3e-3)


def test_the_learning_rate_adapts_unless_it_is_given_and_a_resumed_run_keeps_it(tmp_path):
    train("Aim", tmp_path, 6, {"ppo.learningRate": None, "ppo.schedule": "constant"})
    train("Aim", tmp_path, 8, {"ppo.learningRate": None, "ppo.schedule": "constant"})
    rates, divergences = np.array(column(tmp_path, "ppo/learningRate")), np.array(column(tmp_path, "ppo/kl"))
    assert len(set(rates[:6])) == 6
    assert ((rates[1:] >= rates[:-1]) == (divergences[:-1] < 0.03)).all()


def test_a_value_network_keeps_its_kind_of_layers_when_another_run_starts_from_it(tmp_path):
    train("Aim", tmp_path / "new", 1)
    train("Aim", tmp_path / "parent", 1, {"network.activation": "tanh"})
    train("Aim", tmp_path / "child", 1, {"initFrom.run": str(tmp_path / "parent")})
    kinds = [state_of(tmp_path / run).policies["policy"].normalized_value_layers for run in ("new", "parent", "child")]
    assert kinds == [True, False, False]


def test_with_overlap_a_simulator_goes_on_without_a_slower_one_and_learns_the_same(tmp_path):
    settings = {"ppo.overlap": True, "evaluation.every": 2 * ROLLOUT, "environment.timeoutSeconds": 30}
    train("Laggard", tmp_path / "uneven", 5, settings | {"workers": 2}, folder=str(tmp_path))
    train("Aim", tmp_path / "even", 5, settings)
    uneven, even = (numbers_of(state_of(tmp_path / run))["weights"] for run in ("uneven", "even"))
    np.testing.assert_allclose(uneven, even, atol=1e-4)


def test_the_horizon_grows_by_its_factor_over_the_run(tmp_path):
    settings = {"ppo.discount": 0.5, "ppo.horizonGrowth": 16, "environment.maxEpisodeSteps": 2}
    train("Counter", tmp_path, 4, settings, endings=["truncated"])
    # Each episode pays 1 and then 2, so its running returns are 1 and 2 + gamma.
    discounts = 1 - 1 / np.array([2, 4, 8, 16])
    assert state_of(tmp_path).policies["policy"].returns.mean == pytest.approx((3 + discounts.mean()) / 2)


def test_the_size_of_rewards_barely_matters(tmp_path):
    scores = [train("Aim", tmp_path / str(scale), 20, scale=scale).score / scale for scale in (1, 1000, 0.001)]
    assert scores[0] > -0.8
    assert scores == pytest.approx([scores[0]] * 3, abs=0.02)


@pytest.mark.parametrize("offset", [0, 3])
def test_a_reward_limit_and_offset_reach_the_learner_and_not_the_score(tmp_path, offset):
    settings = {"ppo.rewardLimit": 0.25, "ppo.rewardOffset": offset, "ppo.discount": 0}
    assert train("Signal", tmp_path, 8, settings).score == 1
    share = np.mean(column(tmp_path, "train/return"))
    assert state_of(tmp_path).policies["policy"].returns.mean == pytest.approx(0.25 * share + offset)


def test_the_same_seed_gives_the_same_run_and_another_does_not(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train("Aim", tmp_path / name, 4, {"seed": seed, "workers": 2})
    first, again, other = (numbers_of(state_of(tmp_path / name)) for name in ("first", "again", "other"))
    np.testing.assert_equal(first, again)
    assert column(tmp_path / "first", "train/return") == column(tmp_path / "again", "train/return")
    assert not np.allclose(first["weights"], other["weights"])


@pytest.mark.parametrize(
    ("observations", "actions"), [("nested", "lopsided"), ("dials", "dials"), ("bits", "bits"), ("box", "unbounded")]
)
def test_every_kind_of_space_trains_and_plays(tmp_path, observations, actions):
    train("AnySpace", tmp_path, 2, {"environment.frameStack": 2}, observations=observations, actions=actions)
    assert max(column(tmp_path, "ppo/ratioError")) < 1e-4
    assert SPACES[actions].contains(seedpod.load_policy(tmp_path).act(SPACES[observations].sample()))


def test_memory_recalls_a_cue_where_feed_forward_guesses(tmp_path):
    settings = {"evaluation.episodes": 200, "ppo.sequenceLength": 8}
    assert train("Signal", tmp_path / "lstm", 40, settings | {"network.memory": "lstm"}, delay=4).score > 0.95
    assert train("Signal", tmp_path / "none", 40, settings, delay=4).score < 0.45


def test_absent_agents_add_nothing_to_any_loss_or_statistic():
    settings = SMALL | {"environment.args.delay": 1, "network.memory": "gru", "ppo.sequenceLength": 4}
    spec = resolve(with_settings({"task": "tests.toys:Rivals"}, settings | {"ppo.entropyWeight": 0.1}))
    simulator = Simulator(spec, lambda: None)
    teams = simulator.start(range(8), 0)
    seen = simulator.collect(take_snapshot(make_algorithms(spec, teams), teams, 0), 0, 32).trajectories["policy"]
    observation = seen.observation["vector"].copy()
    observation[:-1][~seen.valid] = 7
    spoilt = replace(
        seen,
        observation={"vector": observation},
        reward=np.where(seen.valid, seen.reward, 100),
        log_probability=np.where(seen.valid, seen.log_probability, -9),
    )

    def learn_from(trajectories):
        ppo = make_algorithms(spec, teams)["policy"]
        ppo.start_learning(Group(), range(8))
        metrics = ppo.update(trajectories, 0)
        return SimpleNamespace(step=0, policies={"policy": PpoState.decode(ppo.policy(), ppo.state())}), metrics

    clean, dirty = learn_from(seen), learn_from(spoilt)
    assert not seen.valid.all()
    np.testing.assert_equal(numbers_of(clean[0]), numbers_of(dirty[0]))
    assert clean[1] == dirty[1]


def test_a_weight_that_is_not_finite_is_never_saved(tmp_path):
    with pytest.raises(seedpod.SeedpodError, match="not finite"):
        train("Aim", tmp_path, 20, {"ppo.learningRate": 1e30, "checkpoints.every": 1})
    for checkpoint in RunStore(tmp_path).checkpoints():
        assert np.isfinite(numbers_of(state_of(tmp_path, checkpoint.step))["weights"]).all()
