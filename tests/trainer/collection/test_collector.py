import re
import subprocess
import sys

import numpy as np
import pytest

import seedpod
from seedpod_core.policy.actions import ActionLayout
from seedpod_trainer.collection.trajectories import Rollout
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from tests.toys import SPACES


def collect(task, steps, settings=None, **args):
    settings = {"workers": 0, "environment.count": 1, "environment.args": args} | (settings or {})
    with seedpod.Collector(task, settings=settings) as collector:
        return collector.collect(steps)


def test_no_transition_crosses_a_reset_and_a_cut_keeps_its_last_observation():
    rollout = collect("tests.toys:Counter", 7)
    seen = rollout.trajectories["policy"]
    assert seen.observation["vector"].ravel().tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert seen.reward.ravel().tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert np.flatnonzero(seen.terminated).tolist() == [2]
    assert np.flatnonzero(seen.truncated).tolist() == [5]
    assert seen.final["vector"].tolist() == [[3]]
    assert [episode.numbers for episode in rollout.episodes] == [{"return": 6, "length": 3}] * 2


def test_stacked_frames_never_mix_episodes():
    seen = collect("tests.toys:Counter", 4, {"environment.frameStack": 2}, endings=["truncated"]).trajectories["policy"]
    assert seen.observation["vector"][:, 0].tolist() == [[0, 0], [0, 1], [1, 2], [0, 0], [0, 1]]
    assert seen.final["vector"].tolist() == [[2, 3]]


def test_the_stored_action_is_the_sampled_one():
    assert np.abs(collect("tests.toys:Counter", 200).trajectories["policy"].action).max() > 1


def test_a_curriculum_is_reached_inside_pettingzoos_wrappers(monkeypatch):
    told = []
    hook = "mpe2.simple_spread.simple_spread.raw_env.on_training_progress"
    monkeypatch.setattr(hook, lambda self, step, steps: told.append(steps), raising=False)
    collect("mpe2.simple_spread_v4:parallel_env", 1, {"steps": 77})
    assert told == [77, 77]


@pytest.mark.parametrize(
    ("task", "limit"), [("Pendulum-v1", 7), ("Pendulum-v1", 210), ("tests.trainer.tasks.old_toys:made_by_gym", 8)]
)
def test_the_time_limit_replaces_the_tasks_own(task, limit):
    seen = collect(task, limit, {"environment.maxEpisodeSteps": limit}).trajectories["policy"]
    assert np.flatnonzero(seen.truncated).tolist() == [limit - 1]


def test_a_built_in_task_gives_the_trajectories_of_the_public_one():
    settings = {"environment.count": 2, "environment.maxEpisodeSteps": 6, "environment.frameStack": 2}
    public = settings | {"environment.wrappers": [{"name": "gymnasium:Wrapper"}]}  # a wrapper needs the public task
    ours, theirs = (collect("hopper", 14, one).trajectories["policy"] for one in (settings, public))
    assert ours.truncated.any()
    np.testing.assert_array_equal(ours.truncated, theirs.truncated)
    np.testing.assert_allclose(ours.observation["vector"], theirs.observation["vector"], atol=1e-3)
    np.testing.assert_allclose(ours.final["vector"], theirs.final["vector"], atol=1e-3)
    np.testing.assert_allclose(ours.reward, theirs.reward, atol=1e-3)


def test_experience_does_not_depend_on_the_number_of_workers():
    settings = {"environment.count": 3, "environment.maxEpisodeSteps": 5, "network.noise": "stateDependent"}
    one, two = (collect("Pendulum-v1", 12, settings | {"workers": n}).trajectories["policy"] for n in (0, 2))
    np.testing.assert_allclose(one.action, two.action, atol=1e-5)
    np.testing.assert_allclose(one.final["vector"], two.final["vector"], atol=1e-5)
    assert len({float(first) for first in one.action[0, :, 0]}) == 3


def test_agents_have_their_own_slots_and_the_absent_have_no_memory():
    settings = {"network.memory": "gru", "ppo.sequenceLength": 1}
    rollout = collect("tests.toys:Rivals", 6, settings, delay=1, masks="info")
    seen = Rollout.from_bytes(rollout.to_bytes()).trajectories["policy"]
    assert seen.valid.T.tolist() == [[True, True, False] * 2, [False, True, True] * 2]
    assert seen.terminated.T.tolist() == [[False, True, False] * 2, [False, False, True] * 2]
    assert seen.state.any(axis=2).T.tolist() == [[False, True, False] * 2, [False, False, True] * 2]
    assert np.take_along_axis(seen.mask, seen.action, 2).all()
    assert not seen.mask[seen.valid].all()


def test_encoding_ignores_the_order_of_keys_and_keeps_images_as_bytes():
    layout, observation = observation_layout(SPACES["nested"]), SPACES["nested"].sample()
    one, other = layout.encode([observation]), layout.encode([dict(reversed(observation.items()))])
    assert {part: (array.shape, array.dtype.name) for part, array in one.items()} == {
        "vector": ((1, 4 + 5 + 1 + 3 + 4), "float32"),
        "image2": ((1, 10, 12, 3), "uint8"),
    }
    np.testing.assert_array_equal(one["vector"], other["vector"])
    assert one["vector"][0, 4:9].nonzero()[0].tolist() == (observation["a"]["dials"] - [1, 2]).tolist()


def test_box_actions_span_their_bounds():
    decoded = action_layout(SPACES["lopsided"]).decode(np.float32([[-1, -1, 1], [0, 9, -9], [7, -7, 7]]))
    assert decoded.tolist() == [[0, 5, -3], [50, 15, -13], [100, 5, -3]]


def test_a_mask_may_come_whole_or_choice_by_choice():
    layout = ActionLayout([2], "int64", sizes=[2, 3], starts=[0, 0])
    assert layout.flat_mask(([1, 0], [0, 1, 1])).tolist() == layout.flat_mask([1, 0, 0, 1, 1]).tolist()
    with pytest.raises(ValueError, match="allows no action"):
        layout.flat_mask([1, 1, 0, 0, 0])


@pytest.mark.parametrize(
    ("settings", "args", "message"),
    [
        ({}, {"observations": "sequence"}, r"Sequence\(.* at seen is not supported"),
        ({}, {"actions": "text"}, r"action space Text\("),
        ({}, {"actions": "nested"}, r"action space Dict\("),
        ({"environment.valueOnly": ["zz"]}, {"observations": "nested"}, "no key 'zz'. Its keys: a.bits"),
        ({"environment.policies": {"red": "x"}}, {}, "no entry matches the agent"),
        ({"environment.wrappers": [{"name": "tests.toys:Bonsu"}]}, {}, "wrappers: tests.toys:Bonsu cannot be loaded"),
        ({"environment.wrappers": [{"name": "tests.toys:Bonus"}]}, {}, "refused its arguments.*amount"),
    ],
)
def test_what_cannot_be_trained_is_refused_by_name(settings, args, message):
    with pytest.raises(seedpod.InputError, match=message):
        collect("tests.toys:AnySpace", 1, settings, **args)


def test_the_example_gathers_trajectories_without_tensorflow():
    program = "import runpy, sys; runpy.run_path('examples/collect.py'); print('tensorflow' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    episodes, transitions = map(int, re.match(r"(\d+) episodes, and (\d+) transitions", output).groups())
    assert (episodes + transitions, output.split()[-1]) == (800, "False")
