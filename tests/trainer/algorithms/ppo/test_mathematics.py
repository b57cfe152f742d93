import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from seedpod_core.policy.moments import RunningMoments
from seedpod_core.spec.algorithms import PpoSpec
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.algorithms.ppo import advantages, losses, minibatches, proximal, schedules
from seedpod_trainer.algorithms.returns import running_returns
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.networks import distributions
from seedpod_trainer.networks.architecture import policy_design
from seedpod_trainer.networks.initializers import initial_policy_weights
from seedpod_trainer.networks.runtime import tf


def column(*values):
    return np.array(values)[:, None]


def test_advantages_match_a_worked_example():
    # Step 1 really ends an episode, and step 3 is cut off where the final observation is worth 8.
    value = column(1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    continues, truncated = column(True, False, True, False, True), column(False, False, False, True, False)
    following = advantages.next_values(value, np.array([8.0]), continues, truncated)
    assert following.ravel().tolist() == [2, 0, 4, 8, 6]
    result = advantages.generalized_advantages(np.ones((5, 1)), value[:-1], following, continues, 0.5, 0.5)
    # The deltas are 1, -1, 0, 1 and -1.
    assert result.ravel().tolist() == [1 + 0.25 * -1, -1, 0 + 0.25 * 1, 1, -1]


def test_running_returns_start_anew_with_each_episode():
    returns, carried = running_returns(np.ones((3, 1)), column(True, False, True), np.array([2.0]), 0.5)
    assert returns.ravel().tolist() == [2, 2, 1]
    assert carried.tolist() == [1]


@settings(deadline=None, max_examples=60)
@given(st.lists(st.lists(st.floats(-1e4, 1e4), max_size=8), min_size=1, max_size=6).filter(any), st.floats(0, 1e7))
def test_the_normaliser_counts_every_sample_alike(batches, offset):
    moments = RunningMoments.empty()
    for batch in batches:
        moments = moments.updated(np.array(batch) + offset)
    everything = np.concatenate(batches) + offset
    assert moments.count == len(everything)
    assert moments.mean == pytest.approx(everything.mean(), abs=1e-6)
    assert moments.variance == pytest.approx(everything.var(), rel=1e-6, abs=1e-6)
    assert np.abs(moments.normalize(everything.astype(np.float32))).max() <= 5


@settings(deadline=None, max_examples=60)
@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 5), st.integers(1, 9))
def test_minibatches_hold_each_sequence_once_however_slots_are_split(first, second, chunks, count):
    slots = first + second
    count = min(count, slots * chunks)

    def dealt(own):
        order, real = minibatches.deal(np.random.default_rng(0), own, slots, chunks, count, 2)
        return [{(n // len(own), own[n % len(own)]) for n in row[kept]} for row, kept in zip(order, real, strict=True)]

    whole = dealt(range(slots))
    assert whole == [a | b for a, b in zip(dealt(range(first)), dealt(range(first, slots)), strict=True)]
    assert sum(map(len, whole[:count])) == len(set().union(*whole[:count])) == slots * chunks
    assert max(map(len, whole)) - min(map(len, whole)) <= 1


def test_the_clipped_objective_stops_rewarding_a_ratio_that_has_moved_enough():
    ratio, advantage = tf.constant([1.5, 0.5, 1.5, 0.5, 1.1]), tf.constant([1.0, 1.0, -1.0, -1.0, 2.0])
    assert losses.clipped_surrogate(ratio, advantage, 0.2).numpy() == pytest.approx([-1.2, -0.5, 1.5, 0.8, -2.2])


def test_a_mean_is_penalised_only_beyond_a_bound_that_exists():
    box = spaces.Box(np.float32([2, 0, -np.inf]), np.float32([6, np.inf, np.inf]))
    mean = tf.constant([[0.9, 50, -50], [-3, 0, 0], [1.5, -2, 0]])
    assert losses.bounds_penalty(mean, *action_layout(box).raw_bounds).numpy() == pytest.approx([0, 4, 0.25 + 1])


def test_the_kl_penalty_gains_its_cut_off_and_adapts():
    slopes = losses.kl_penalty_slope(tf.constant([0.015, 0.03]), 1.0, 0.02, 1000.0)
    assert slopes.numpy() == pytest.approx([1, 1 + 2 * 1000 * 0.01], rel=1e-5)
    assert [schedules.adapted_penalty(3, kl, 0.01) for kl in (0.014, 0.01, 0.006)] == [4.5, 3, 2]


@pytest.mark.parametrize(("schedule", "share"), [("constant", 1), ("linear", 2 / 3), ("cosine", 0.75)])
def test_schedules_a_third_of_the_way(schedule, share):
    rates = schedules.learning_rates(PpoSpec(learning_rate=2, schedule=schedule), 1 / 3, rate_factor=7)
    assert rates == pytest.approx((2 * share, 2 * share))


def test_only_a_learning_rate_that_is_not_given_adapts():
    factors = [schedules.adapted_rate_factor(PpoSpec(), 0.5, 1, kl) for kl in (0, 0.015, 0.03, 9)]
    assert factors == pytest.approx([4**0.2, 1, 0.5**0.2, 4**-0.2])
    assert schedules.adapted_rate_factor(PpoSpec(), 0.5, 5, 0) == 5
    assert schedules.adapted_rate_factor(PpoSpec(learning_rate=1e-3), 0.5, 1, 9) == 1
    assert schedules.adapted_rate_factor(PpoSpec(objective="kl"), 0.5, 1, 9) == 1


def test_only_a_discount_that_is_not_given_rises():
    assert [schedules.discount(PpoSpec(), progress) for progress in (0, 1)] == pytest.approx([0.99, 0.996])
    assert schedules.discount(PpoSpec(discount=0.99), 1) == 0.99


def test_lambda_falls_with_the_number_of_actions_unless_it_is_given():
    assert [schedules.gae_lambda(PpoSpec(), actions) for actions in (0, 2, 8, 99)] == pytest.approx(
        [0.95, 0.95, 0.9, 0.8]
    )
    assert schedules.gae_lambda(PpoSpec(gae_lambda=0), 8) == 0


def test_only_continuous_actions_get_an_entropy_bonus_unless_it_is_given():
    weights = [schedules.entropy_weight(PpoSpec(), actions) for actions in (0, 1, 3, 6)]
    assert weights == pytest.approx([0, 0.01, 0.01, 0.005])
    assert schedules.entropy_weight(PpoSpec(entropy_weight=0), 3) == 0


@pytest.mark.parametrize(
    ("network", "actions", "std"),
    [
        ({}, 2, 0.607),
        ({}, 16, 0.25),
        ({"initialLogStd": 0}, 16, 1),
        pytest.param({"noise": "gaussian", "initialLogStd": None}, 16, 0.607, id="as the first release stored it"),
    ],
)
def test_the_initial_noise_is_the_same_after_the_settings_were_stored(network, actions, std):
    stored = TrainSpec.parse({"task": "any", "network": network}).plain()
    spec = TrainSpec.parse(stored).network
    box = spaces.Box(-1, 1, (actions,))
    design = policy_design(spec, observation_layout(box, [], 1), action_layout(box))
    weights = initial_policy_weights(spec, design, np.random.default_rng(0))
    assert np.exp(weights["log_std"]) == pytest.approx(std, abs=1e-3)


def test_a_stale_action_counts_by_how_much_likelier_it_is_now_up_to_a_limit():
    weights = proximal.importance_weights(np.log([0.1, 0.3, 0.9]), np.log([0.2, 0.2, 0.2]))
    assert weights == pytest.approx([0.5, 1.5, 2])


def test_distributions_against_scipy():
    normal = distributions.normal_terms(*map(tf.constant, ([[0.5]], [[2.0]], [[0.0, 1.0]], [[1.5]])))
    old, new = stats.norm(0, 1), stats.norm(0.5, 2)
    divergence = old.expect(lambda x: old.logpdf(x) - new.logpdf(x))
    assert np.ravel(normal[:3]) == pytest.approx([new.logpdf(1.5), new.entropy(), divergence], rel=1e-5)

    before, after = np.float32([0.2, 0.3, 0.5]), np.float32([0.6, 0.3, 0.1])
    choice = distributions.categorical_terms(tf.constant(np.log([after]) + 3), np.log([before]), tf.constant([2]))
    expected = [np.log(0.1), stats.entropy(after), stats.entropy(before, after)]
    assert np.ravel(choice[:3]) == pytest.approx(expected, rel=1e-5)
