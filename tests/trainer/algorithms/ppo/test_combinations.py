"""Memory, pixels, masks and several agents, two at a time and all at once."""

from itertools import combinations

import imageio_ffmpeg
import pytest

import seedpod
from seedpod_core.runs import RunStore
from tests.toys import Rivals, Signal
from tests.trainer.runs import ROLLOUT, train

FEATURES = ("memory", "pixels", "masks", "agents")


def play_alone(policy, env, seed):
    observation, info = env.reset(seed=seed)
    over = False
    while not over:
        observation, reward, over, _, info = env.step(policy.act(observation, info.get("action_mask")))
    return reward


def play_together(policy, env, seed):
    observations, infos = env.reset(seed=seed)
    total = 0
    while env.agents:
        actions = {
            agent: policy.act(observations[agent], infos[agent].get("action_mask"), agent) for agent in env.agents
        }
        observations, rewards, _, _, infos = env.step(actions)
        total += sum(rewards.values())
    return total / 2


@pytest.mark.parametrize("features", [*combinations(FEATURES, 2), FEATURES], ids="+".join)
def test_they_learn_resume_evaluate_render_and_load(tmp_path, features):
    memory, pixels, masks, agents = (feature in features for feature in FEATURES)
    args = {"delay": 2 * memory, "pixels": pixels, "masks": masks and ("key" if pixels else "info")}
    settings = {"evaluation.episodes": 30, "ppo.schedule": "constant", "ppo.entropyWeight": 0.01}
    if pixels:
        settings |= {"ppo.learningRate": 1.5e-3}  # at the usual rate, the CNN can lose what it has learned
    if memory:
        settings |= {"network.memory": "gru" if pixels else "lstm", "network.memorySize": 16, "ppo.sequenceLength": 4}
    if agents:
        settings |= {"environment.policies": {"red_*": "red", "blue_*": "blue"}}
    toy, play = (Rivals, play_together) if agents else (Signal, play_alone)

    train(toy.__name__, tmp_path, 20, settings, **args)
    result = train(toy.__name__, tmp_path, 24, settings, **args)
    assert (result.resumed_from, result.score) == (20 * ROLLOUT, 1)
    rows = RunStore(tmp_path).metrics()
    assert max(value for row in rows for key, value in row.items() if key.endswith("ratioError")) < 1e-4

    assert seedpod.evaluate(tmp_path, trust_code=True).mean == 1
    (video,) = seedpod.render(tmp_path, trust_code=True)
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 2 + 2 * memory + agents

    policy = seedpod.load_policy(tmp_path)
    for seed in range(1, 20):
        policy.reset()
        assert play(policy, toy(**args), seed) == 1


def test_a_mask_overrules_the_policy_and_an_empty_one_is_an_error(tmp_path):
    train("Signal", tmp_path, 8)
    policy, (observation, _) = seedpod.load_policy(tmp_path), Signal().reset(seed=0)
    assert [policy.act(observation, mask) for mask in ([1, 0, 0], [0, 1, 0], [0, 0, 1])] == [5, 6, 7]
    with pytest.raises(ValueError, match="allows no action"):
        policy.act(observation, [0, 0, 0])


def test_pettingzoos_own_environment_trains_with_one_shared_policy(tmp_path):
    settings = {"environment.count": 2, "ppo.rolloutSteps": 30, "evaluation.episodes": 1}
    seedpod.train("mpe2.simple_spread_v4:parallel_env", tmp_path, steps=120, workers=0, settings=settings)
    assert seedpod.load_policy(tmp_path).snapshot.agents == {f"agent_{n}": "policy" for n in range(3)}
    assert RunStore(tmp_path).metrics()[-1]["eval/length"] == 25
