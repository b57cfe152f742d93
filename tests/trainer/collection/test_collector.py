import re
import subprocess
import sys

import numpy as np
import pytest

import seedpod
from seedpod_trainer.collection.trajectories import Rollout


def collect(task, steps, settings=None, **args):
    settings = {"workers": 0, "environment.count": 1, "environment.args": args} | (settings or {})
    with seedpod.Collector(task, settings=settings) as collector:
        return collector.collect(steps)


def test_no_transition_crosses_a_reset_and_a_truncation_keeps_its_last_observation():
    rollout = collect("tests.toys:Counter", 7)
    trajectories = rollout.trajectories["policy"]
    assert trajectories.observation["vector"].ravel().tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert trajectories.reward.ravel().tolist() == [1, 2, 3, 1, 2, 3, 1]
    assert np.flatnonzero(trajectories.terminated).tolist() == [2]
    assert np.flatnonzero(trajectories.truncated).tolist() == [5]
    assert trajectories.final["vector"].tolist() == [[3]]
    assert [episode.numbers for episode in rollout.episodes] == [{"return": 6, "length": 3}] * 2


def test_stacked_frames_never_mix_episodes():
    trajectories = collect("tests.toys:Counter", 4, {"environment.frameStack": 2}, endings=["truncated"]).trajectories[
        "policy"
    ]
    assert trajectories.observation["vector"][:, 0].tolist() == [[0, 0], [0, 1], [1, 2], [0, 0], [0, 1]]
    assert trajectories.final["vector"].tolist() == [[2, 3]]


def test_the_stored_action_is_the_sampled_one():
    assert np.abs(collect("tests.toys:Counter", 200).trajectories["policy"].action).max() > 1


def test_the_progress_hook_is_called_inside_pettingzoos_wrappers(monkeypatch):
    calls = []
    hook = "mpe2.simple_spread.simple_spread.raw_env.on_training_progress"
    monkeypatch.setattr(hook, lambda self, step, steps: calls.append(steps), raising=False)
    collect("mpe2.simple_spread_v4:parallel_env", 1, {"steps": 77})
    assert calls == [77, 77]


@pytest.mark.parametrize(
    ("task", "limit"), [("Pendulum-v1", 7), ("Pendulum-v1", 210), ("tests.trainer.tasks.old_toys:made_by_gym", 8)]
)
def test_the_time_limit_replaces_the_tasks_own(task, limit):
    trajectories = collect(task, limit, {"environment.maxEpisodeSteps": limit}).trajectories["policy"]
    assert np.flatnonzero(trajectories.truncated).tolist() == [limit - 1]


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


def test_agents_have_their_own_slots_and_absent_agents_have_no_recurrent_state():
    settings = {"network.memory": "gru", "ppo.sequenceLength": 1}
    rollout = collect("tests.toys:Rivals", 6, settings, delay=1, masks="info")
    trajectories = Rollout.from_bytes(rollout.to_bytes()).trajectories["policy"]
    assert trajectories.valid.T.tolist() == [[True, True, False] * 2, [False, True, True] * 2]
    assert trajectories.terminated.T.tolist() == [[False, True, False] * 2, [False, False, True] * 2]
    assert trajectories.state.any(axis=2).T.tolist() == [[False, True, False] * 2, [False, False, True] * 2]
    assert np.take_along_axis(trajectories.mask, trajectories.action, 2).all()
    assert not trajectories.mask[trajectories.valid].all()


@pytest.mark.parametrize(
    ("settings", "args", "message"),
    [
        ({}, {"observations": "sequence"}, r"Sequence\(.* at seen is not supported"),
        ({}, {"actions": "text"}, r"action space Text\("),
        ({"environment.valueOnly": ["zz"]}, {"observations": "nested"}, "no key 'zz'. Its keys: a.bits"),
        ({"environment.policies": {"red": "x"}}, {}, "no entry matches the agent"),
        ({"environment.wrappers": [{"name": "tests.toys:Bonsu"}]}, {}, "wrappers: tests.toys:Bonsu cannot be loaded"),
        ({"environment.wrappers": [{"name": "tests.toys:Bonus"}]}, {}, "refused its arguments.*amount"),
    ],
)
def test_unsupported_spaces_and_settings_are_refused_by_name(settings, args, message):
    with pytest.raises(seedpod.InputError, match=message):
        collect("tests.toys:AnySpace", 1, settings, **args)


def test_the_example_gathers_trajectories_without_tensorflow():
    program = "import runpy, sys; runpy.run_path('examples/collect.py'); print('tensorflow' in sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    episodes, transitions = map(int, re.match(r"(\d+) episodes, and (\d+) transitions", output).groups())
    assert (episodes + transitions, output.split()[-1]) == (800, "False")
