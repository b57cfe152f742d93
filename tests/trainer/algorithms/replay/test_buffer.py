import numpy as np
import pytest

from tests.trainer.algorithms.replay.filled import filled

COUNTER = "tests.toys:Counter"  # it shows 0, 1, 2, 3, pays what it shows, and ends at 3


def drawn(buffer, steps):
    """Each distinct transition, as (observation, reward, discount, next observation)."""
    sample = buffer.sample(3000, np.random.default_rng(0), 0.5, steps)
    columns = [
        sample.observation["vector"][:, 0],
        sample.reward,
        sample.discount,
        sample.next_observation["vector"][:, 0],
    ]
    return set(map(tuple, np.transpose(columns).tolist()))


@pytest.mark.parametrize("rollouts", [[12], [1] * 12, [2, 5, 4, 1]])
@pytest.mark.parametrize(("ending", "bootstraps"), [("terminated", 0), ("truncated", 1)])
def test_returns_stop_at_an_ending_and_bootstrap_only_at_a_time_limit(rollouts, ending, bootstraps):
    buffer, _, _ = filled(COUNTER, rollouts, endings=[ending])
    assert drawn(buffer, 1) == {(0, 1, 0.5, 1), (1, 2, 0.5, 2), (2, 3, 0.5 * bootstraps, 3)}
    assert drawn(buffer, 2) == {(0, 1 + 1, 0.25, 2), (1, 2 + 1.5, 0.25 * bootstraps, 3), (2, 3, 0.5 * bootstraps, 3)}


def test_each_observation_is_kept_once():
    buffer, _, _ = filled(COUNTER, [2, 5, 4, 1])
    assert len(buffer) == 3 * 4 * 4  # three environments, with four episodes of four observations each


def test_a_return_stops_at_the_newest_step():
    buffer, _, _ = filled(COUNTER, [2], length=100)
    assert drawn(buffer, 5) == {(0, 2, 0.25, 2), (1, 2, 0.5, 2)}


def test_a_full_buffer_keeps_only_the_newest_steps():
    buffer, _, _ = filled(COUNTER, [7, 2, 1], size=9, length=100)
    assert drawn(buffer, 2) == {(8, 9 + 5, 0.25, 10), (9, 10, 0.5, 10)}


def test_a_restart_never_joins_two_episodes():
    before, setup, (rollout,) = filled(COUNTER, [2], length=100)
    after = type(before)(setup, 100)
    after.rows.load(0, before.rows.read(0, before.rows.end))
    after.add(rollout)
    assert drawn(after, 5) == drawn(before, 5)


def test_a_jump_between_two_rollouts_is_not_taken_for_a_step():
    buffer, _, (rollout,) = filled(COUNTER, [2], length=100)
    expected = drawn(buffer, 5)
    buffer.add(rollout)
    assert drawn(buffer, 5) == expected


def test_absent_agents_add_nothing_and_masks_stay_with_their_observations():
    settings = {"environment.maxEpisodeSteps": 3}
    buffer, _, collected = filled("tests.toys:Rivals", [5, 6], settings=settings, delay=2, masks="info", pixels=True)
    steps = sum(trajectories.valid.sum() for trajectories in collected)
    assert steps < 11 * 6
    assert (buffer.rows.read(0, buffer.rows.end)["previous"] >= 0).sum() == steps

    sample = buffer.sample(500, np.random.default_rng(0), 0.5)
    assert {array.dtype.name for array in sample.observation.values()} == {"uint8", "float32"}
    assert np.take_along_axis(sample.mask, sample.action, 1).all()
    # Signal always forbids one option of three, at a time limit too.
    assert (sample.next_mask[sample.discount > 0].sum(axis=1) == 2).all()
