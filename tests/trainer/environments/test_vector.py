"""Vector environments: Gymnasium's in its three reset modes, EnvPool's and ale-py's."""

import gymnasium
import numpy as np
import pytest

import seedpod
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.curriculum import Curriculum
from seedpod_trainer.environments.factory import make_training_batch
from seedpod_trainer.environments.global_streams import global_generators_restored
from tests.trainer.algorithms.sac.runs import SMALL_SAC
from tests.trainer.runs import ROLLOUT, SMALL, command

TOYS = "tests.vector_toys"
CARTPOLE = "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv"
ATARI = "ale_py.vector_env:AtariVectorEnv"
TINY_FRAMES = {"img_height": 16, "img_width": 16}


def collect(task, steps, count=4, settings=None, **args):
    settings = {"workers": 0, "environment.count": count, "environment.args": args} | (settings or {})
    with seedpod.Collector(task, settings=settings) as collector:
        return collector.collect(steps)


@global_generators_restored()
def transitions(task, steps, **environment):
    """Each of four environments' first transitions and episodes, under actions that depend on the mask alone."""
    batch = make_training_batch(task, EnvironmentSpec.parse(environment), [11, 5, 8, 2], lambda: None)
    Curriculum(batch.curriculum_layers(), 0).tell(0, 77)
    batch.start([11, 5, 8, 2], auto_reset=True)
    by_slot = [[] for _ in range(4)]
    while min(map(len, by_slot)) < steps:
        before = batch.inputs["policy"]
        result = batch.step({"policy": before.mask.argmax(axis=1)})["policy"]
        led_to = batch.inputs["policy"].observation["vector"].copy()
        for ended, last in ((result.truncated, result.final), (result.terminated, result.terminal)):
            assert not (ended & ~before.present).any()
            led_to[ended] = last["vector"] if ended.any() else 0
        for slot in np.flatnonzero(before.present):
            ending = [result.reward[slot], result.terminated[slot], result.truncated[slot]]
            by_slot[slot].append([*before.observation["vector"][slot], *before.mask[slot], *ending, *led_to[slot]])
    batch.close()
    episodes = [[each.numbers for each in batch.episodes if each.environment == slot][:3] for slot in range(4)]
    return np.array([rows[:steps] for rows in by_slot]), episodes


@pytest.mark.parametrize("environment", [{}, {"frameStack": 2, "maxEpisodeSteps": 3}])
@pytest.mark.parametrize(
    ("task", "args"),
    [
        ("walks", {"mode": "NextStep"}),
        ("walks", {"mode": "SameStep"}),
        ("walks", {"mode": "Disabled"}),
        ("three_walks", {}),
    ],
)
def test_every_mode_gives_the_transitions_of_single_environments(task, args, environment):
    expected, expected_episodes = transitions(f"{TOYS}:Walk", 60, **environment)
    actual, episodes = transitions(f"{TOYS}:{task}", 60, args=args, **environment)
    np.testing.assert_array_equal(actual, expected)
    assert episodes == expected_episodes
    assert episodes[0][0].keys() == {"return", "length", "first", "progress"}
    assert episodes[0][0]["progress"] == 77


def test_copies_in_processes_of_their_own_give_them_too():
    expected = transitions(f"{TOYS}:Walk", 30)
    np.testing.assert_equal(transitions(f"{TOYS}:walks", 30, args={"processes": True}), expected)


@pytest.mark.parametrize("task", [CARTPOLE, "envpool:CartPole-v1"])
def test_the_step_after_an_ending_is_not_learned_from_and_a_time_limit_keeps_its_observation(task):
    rollout = collect(task, 80, settings={"environment.maxEpisodeSteps": 20})
    steps = rollout.trajectories["policy"]
    ended = steps.terminated | steps.truncated
    assert steps.terminated.any() and steps.truncated.any()
    np.testing.assert_array_equal(~steps.valid[1:], ended[:-1])
    assert max(episode.numbers["length"] for episode in rollout.episodes) == 20
    # The cart's next position follows from its position and speed, so no row leads to another episode's.
    position, speed = steps.observation["vector"][:-1, :, :2][steps.valid].T
    np.testing.assert_allclose(
        steps.next_observation()["vector"][steps.valid][:, 0], position + 0.02 * speed, atol=1e-5
    )


@pytest.mark.parametrize(
    ("task", "args"),
    [
        (ATARI, {"game": "pong", "max_num_frames_per_episode": 100, "autoreset_mode": "NextStep"}),
        (ATARI, {"game": "pong", "max_num_frames_per_episode": 100, "autoreset_mode": "SameStep"}),
        ("envpool:Pong-v5", {"max_episode_steps": 20}),
    ],
)
def test_atari_ends_on_the_frames_that_follow_its_last_observation(task, args):
    steps = collect(task, 30, count=2, **args, **TINY_FRAMES).trajectories["policy"]
    assert steps.truncated.sum() >= 2
    before = steps.observation["image0"][:-1][steps.truncated]
    np.testing.assert_array_equal(steps.final["image0"][..., :3], before[..., 1:])


@pytest.mark.parametrize(
    ("task", "settings"), [("envpool:CartPole-v1", SMALL), (CARTPOLE, SMALL_SAC)], ids=["ppo", "sac"]
)
def test_a_run_resumes_learns_and_is_played(task, settings, tmp_path):
    run = tmp_path / "run"
    settings = settings | {"environment.maxEpisodeSteps": 100}
    seedpod.train(task, run, steps=ROLLOUT, settings=settings)
    result = seedpod.train(task, run, steps=40 * ROLLOUT, settings=settings)
    assert result.score > 70
    trust = {"trust_code": task == CARTPOLE}  # EnvPool's tasks are no code of the run's author
    assert seedpod.evaluate(run, **trust).score == result.score
    seedpod.render(run, to=tmp_path / "video.mp4", **trust)
    assert (tmp_path / "video.mp4").stat().st_size > 1000
    env, policy = seedpod.make_environment(task), seedpod.load_policy(run)
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        observation, _, terminated, _, _ = env.step(policy.act(observation))
        assert not terminated


def test_structured_actions_reach_each_copy():
    steps = collect(f"{TOYS}:grippers", 10).trajectories["policy"]
    np.testing.assert_allclose(steps.reward, steps.action[..., 0].clip(-1, 1) + 10 * steps.action[..., 1], atol=1e-5)


def test_an_id_that_is_registered_only_as_a_vector_environment():
    gymnasium.register("OnlyVector-v0", vector_entry_point=CARTPOLE, max_episode_steps=5)
    assert {episode.numbers["length"] for episode in collect("OnlyVector-v0", 12).episodes} == {5}
    del gymnasium.registry["OnlyVector-v0"]


def test_an_ordinary_environment_keeps_its_own_meaning_of_num_envs():
    assert (collect(f"{TOYS}:one_with_a_count", 3).trajectories["policy"].reward == 7).all()


def test_vector_wrappers_are_applied():
    wrappers = [{"name": "gymnasium.wrappers.vector:ClipReward", "args": {"max_reward": 0.25}}]
    assert collect(CARTPOLE, 3, settings={"environment.wrappers": wrappers}).trajectories["policy"].reward.max() == 0.25


def test_threads_are_limited_or_warned_of(caplog):
    collect(f"{TOYS}:counting_threads", 1, settings={"workers": 2})
    assert "threads in each" not in caplog.text
    collect(f"{TOYS}:threaded", 1, settings={"workers": 2})
    assert "starts 2 threads in each simulator process" in caplog.text


def test_one_that_cannot_render_says_so_before_training(caplog):
    collect(CARTPOLE, 1)
    assert not caplog.text
    settings = {"environment.args": {"game": "pong"} | TINY_FRAMES, "environment.count": 1, "workers": 0}
    with seedpod.Collector(ATARI, settings=settings):
        assert "cannot render, so it will train, but make no videos" in caplog.text


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (ATARI, {"environment.args": {"game": "pong"}, "environment.maxEpisodeSteps": 9}, "resets its copies itself"),
        (CARTPOLE, {"environment.wrappers": [{"name": "gymnasium.wrappers:ClipAction"}]}, "wraps a single environment"),
    ],
)
def test_what_cannot_work_is_refused(task, settings, message):
    with pytest.raises(seedpod.InputError, match=message):
        collect(task, 1, count=1, settings=settings)


def test_the_checker_survives_envpools_mujoco_which_exits_if_it_cannot_render():
    process = command("check", "envpool:Hopper-v4")
    assert "envpool:Hopper-v4 is fit to train" in process.communicate()[0]


@pytest.mark.parametrize("task", [CARTPOLE, "envpool:CartPole-v1"])
def test_the_checker_finds_nothing_wrong(task):
    report = seedpod.check(task)
    assert {finding.status for finding in report.findings} == {"ok"}, report
    assert "reset mode NEXT_STEP" in repr(report)
