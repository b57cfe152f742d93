"""Turn-based games: which move each reward belongs to, self-play, and scoring against an opponent."""

import itertools

import numpy as np
import onnxruntime
import pytest

import seedpod
from seedpod_core.runs import RunStore
from seedpod_core.spec.search import SearchSpec
from seedpod_core.spec.train import TrainSpec
from tests.trainer.algorithms.sac.runs import SMALL_SAC
from tests.trainer.runs import ROLLOUT, SMALL
from tests.turn_toys import Relay

RELAY = "tests.turn_toys:Relay"
TIC_TAC_TOE = "pettingzoo.classic.tictactoe.tictactoe:env"


def relay_rollouts(steps, settings):
    Relay.log.clear()
    with seedpod.Collector(RELAY, settings={"workers": 0, "environment.count": 2} | settings) as collector:
        return [each for _ in range(240 // steps) for each in collector.collect(steps).trajectories.values()]


@pytest.mark.parametrize(
    ("steps", "settings"),
    [
        (1, {}),
        (7, {}),
        (60, {"environment.policies": {"a": "one", "*": "two"}}),
        (8, {"environment.maxEpisodeSteps": 5}),
    ],
)
def test_each_move_is_learned_from_once_with_all_that_it_led_to(steps, settings):
    is_cut_short = "environment.maxEpisodeSteps" in settings
    seen = []
    for rollout in relay_rollouts(steps, settings):
        led_to = rollout.next_observation()["vector"]
        assert not (rollout.reward[~rollout.valid].any() or rollout.truncated[~rollout.valid].any())
        for row, slot in zip(*np.nonzero(rollout.valid), strict=True):
            agent, time = rollout.observation["vector"][row, slot]
            move = Relay.log[agent, time]
            seen.append((agent, time))
            assert (rollout.action[row, slot], rollout.reward[row, slot]) == (move["action"], move["reward"])
            assert rollout.terminated[row, slot] == (move["ending"] == "terminated")
            assert rollout.truncated[row, slot] or move["ending"] != "truncated"
            assert rollout.mask[row, slot].argmin() == time % 4
            next_agent, next_time = led_to[row, slot]
            assert next_agent == agent and next_time > time
            assert not any((agent, between) in Relay.log for between in range(int(time) + 1, int(next_time)))
            if not rollout.terminated[row, slot]:
                assert rollout.next_mask[row, slot].argmin() == next_time % 4
            if not (move["ending"] or is_cut_short):  # it led to the agent's next turn, which may be still to come
                assert (agent, next_time) in Relay.log or next_time % 1000 == 240 // steps * steps
    assert len(set(seen)) == len(seen)
    assert len(Relay.log) == 2 * (240 // steps * steps)
    assert len(Relay.log) - len(seen) <= 2 * 2  # the last moves of the agents that are waiting


def test_frames_are_stacked_over_an_agents_own_turns():
    pairs = 0
    for rollout in relay_rollouts(24, {"environment.frameStack": 2}):
        stacked = rollout.observation["vector"][:-1][rollout.valid]
        np.testing.assert_array_equal(rollout.next_observation()["vector"][rollout.valid][:, :2], stacked[:, 2:])
        np.testing.assert_array_equal(stacked[:, 0], stacked[:, 2])
        pairs += (stacked[:, 1] < stacked[:, 3]).sum()
    assert pairs > 200


def test_an_agent_keeps_its_memory_while_it_waits(tmp_path):
    settings = SMALL | {"network.memory": "gru", "ppo.sequenceLength": 8, "network.normalizeObservations": False}
    seedpod.train(TIC_TAC_TOE, tmp_path, steps=ROLLOUT, settings=settings)
    # The learner replays each agent's own turns from the stored state, and must find the simulators' probabilities.
    assert RunStore(tmp_path).metrics()[0]["ppo/ratioError"] < 1e-4


@pytest.fixture(scope="module", params=[SMALL, SMALL_SAC], ids=["ppo", "sac"])
def trained(request, tmp_path_factory):
    run = tmp_path_factory.mktemp("game")
    settings = request.param | {"evaluation.episodes": 200}
    seedpod.train(TIC_TAC_TOE, run, steps=ROLLOUT, settings=settings)
    return run, seedpod.train(TIC_TAC_TOE, run, steps=40 * ROLLOUT, settings=settings)


def test_self_play_beats_random_moves_from_both_sides(trained):
    run, result = trained
    played = seedpod.evaluate(run, trust_code=True)
    assert played.score == result.score == pytest.approx(played.info["win"] - played.info["loss"])
    assert played.opponent == "random"
    assert played.info["win/player_1"] > 0.75  # random moves win 58% as the first player, and 29% as the second
    assert played.info["win/player_2"] > 0.5


def test_other_opponents(trained):
    run, _ = trained
    itself = seedpod.evaluate(run, episodes=4, settings={"evaluation.opponent": "self"}, trust_code=True)
    assert (itself.returns, itself.opponent) == ([0] * 4, None)
    name = "tests.turn_toys:lowest_legal"
    scripted = seedpod.evaluate(run, episodes=20, settings={"evaluation.opponent": name}, trust_code=True)
    assert (scripted.returns, scripted.opponent) == (scripted.returns[:2] * 10, name)


def test_a_game_is_rendered_and_exported(trained, tmp_path):
    run, _ = trained
    seedpod.render(run, to=tmp_path / "game.mp4", trust_code=True)
    assert (tmp_path / "game.mp4").stat().st_size > 1000
    policy = seedpod.load_policy(run)
    session = onnxruntime.InferenceSession(seedpod.export(run, tmp_path / "policy.onnx"))
    game = seedpod.make_environment(TIC_TAC_TOE)
    game.reset(seed=0)
    for agent in itertools.islice(game.agent_iter(), 5):
        seen = game.last()[0]
        move = policy.act(seen, agent=agent)
        feed = {"observation.observation": seen["observation"][None].astype(np.float32)}
        assert session.run(None, feed | {"mask": seen["action_mask"][None] == 1})[0] == move
        game.step(move)


def test_training_names_the_opponent(tmp_path, capsys):
    seedpod.train(RELAY, tmp_path, steps=ROLLOUT, settings=SMALL)
    assert "Scores are against the opponent random" in capsys.readouterr().err


def test_the_checker_finds_nothing_wrong():
    report = seedpod.check(TIC_TAC_TOE)
    assert {finding.status for finding in report.findings} == {"ok"}, report
    assert "2 agents that take turns" in report.findings[0].detail


@pytest.mark.parametrize(
    ("task", "opponent", "message"),
    [("cartpole", "self", "not a turn-based game"), (RELAY, "best", "is no opponent"), (RELAY, "no:one", "be loaded")],
)
def test_an_opponent_that_cannot_play_is_refused_before_training(task, opponent, message, tmp_path):
    with pytest.raises(seedpod.InputError, match=message):
        seedpod.train(task, tmp_path / "run", settings=SMALL | {"evaluation.opponent": opponent})


def test_the_opponent_cannot_be_searched():
    with pytest.raises(seedpod.InputError, match="different opponents"):
        SearchSpec.parse({"parameters": {"evaluation.opponent": ["random", "self"]}})


def test_the_default_opponent_is_not_stored_where_an_older_image_would_read_it():
    assert "opponent" not in TrainSpec(task="ant").plain()["evaluation"]
