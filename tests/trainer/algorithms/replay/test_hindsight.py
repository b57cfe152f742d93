import numpy as np
import pytest

from seedpod_core.errors import InputError
from seedpod_trainer.algorithms.replay.hindsight import FinishedEpisodes, open_hindsight
from tests.trainer.algorithms.replay.filled import filled

TOYS = "tests.trainer.algorithms.goal_toys"
ACHIEVED, DESIRED = slice(0, 4), slice(4, 8)  # keys are encoded in sorted order


def relabelled(toy="BitFlip", steps=1, rollouts=(37, 50), settings=None, **args):
    buffer, setup, _ = filled(f"{TOYS}:{toy}", rollouts, settings=settings, **args)
    return open_hindsight(setup, buffer.rows).sample(4000, np.random.default_rng(0), 0.5, steps)


@pytest.mark.parametrize("ends_at_goal", [True, False])
def test_reward_and_termination_follow_the_new_goal(ends_at_goal):
    sample = relabelled(ends_at_goal=ends_at_goal)
    before, after = sample.observation["vector"], sample.next_observation["vector"]
    reached = (after[:, ACHIEVED] == after[:, DESIRED]).all(axis=1)
    assert (before[:, DESIRED] == after[:, DESIRED]).all()
    assert 0.4 < reached.mean() < 0.7  # at random, under a tenth of the steps reach their goal
    assert (sample.reward == reached - 1).all()
    assert ((sample.discount == 0) == (reached & ends_at_goal)).all()


def test_a_return_of_several_steps_stops_where_the_new_goal_is_reached():
    sample = relabelled(steps=3)
    after = sample.next_observation["vector"]
    reached = (after[:, ACHIEVED] == after[:, DESIRED]).all(axis=1)
    assert ((sample.discount == 0) == reached).all()
    assert set(sample.reward[reached]) == {0, -1, -1.5}


def test_the_environments_own_compute_terminated_decides():
    sample = relabelled("SaysWhenItEnds", ends_at_goal=False)
    after = sample.next_observation["vector"]
    ended = sample.discount == 0
    assert (after[ended, ACHIEVED.start] == after[ended, DESIRED.start]).all()
    assert (sample.reward[ended] == -1).any()


def test_every_stacked_frame_gets_the_new_goal():
    frames = relabelled(settings={"environment.frameStack": 2}).next_observation["vector"].reshape(-1, 2, 12)
    assert (frames[:, 0, DESIRED] == frames[:, 1, DESIRED]).all()
    assert (frames[:, 1, ACHIEVED] == frames[:, 1, DESIRED]).all(axis=1).mean() > 0.4


def test_an_unfinished_episode_is_not_relabelled():
    assert (relabelled(rollouts=[5], bits=40).reward == -1).all()


def test_goals_come_from_the_same_episodes_future_after_the_ring_has_wrapped():
    buffer, _, _ = filled(f"{TOYS}:BitFlip", [], size=50)
    _, _, collected = filled(f"{TOYS}:BitFlip", [3] * 30)
    rows, episodes = buffer.rows, FinishedEpisodes(buffer.rows)
    for trajectories in collected:
        start = rows.end
        buffer.add(trajectories)
        episodes.add(np.arange(start, rows.end))
    present = np.arange(rows.start, rows.end)
    finished = set(rows.get("episode", present[rows.get("ended", present)]))
    for row in present:
        episode = rows.get("episode", row)
        later = {other for other in present if other >= row and rows.get("episode", other) == episode}
        futures = set(episodes.draw_future(np.full(200, row), np.random.default_rng(0)))
        assert futures == (later if episode in finished else {-1})


def test_a_reward_that_compute_reward_does_not_give_draws_a_warning(caplog):
    relabelled()
    assert not caplog.text
    relabelled(bonus=0.5)
    assert "but compute_reward gives" in caplog.text


def test_a_compute_reward_that_takes_no_batch_is_refused():
    with pytest.raises(InputError, match=r"compute_reward .* gave shape \(\) for \d+ goals"):
        relabelled("OneGoalAtATime")


def test_hindsight_is_off_when_told_or_without_goals_and_cannot_be_forced():
    buffer, setup, _ = filled(f"{TOYS}:BitFlip", [], settings={"sac.hindsight": False})
    assert open_hindsight(setup, buffer.rows) is None
    buffer, setup, _ = filled("tests.toys:Aim", [])
    assert open_hindsight(setup, buffer.rows) is None
    buffer, setup, _ = filled("tests.toys:Aim", [], settings={"sac.hindsight": True})
    with pytest.raises(InputError, match="not a goal environment, because its observation"):
        open_hindsight(setup, buffer.rows)
