"""Configurations are named by what differs between them."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import study_warnings
from tests.core.planner.simulation import Simulation, study

NOISE = {"name": "my:Noise"}


def clip(limit):
    return {"name": "gymnasium.wrappers:ClipReward", "args": {"min_reward": 0, "max_reward": limit}}


@pytest.mark.parametrize(
    ("key", "values", "names"),
    [
        ("environment.args", [{}, {"bonus": 0}, {"legs": 4, "gait": "trot"}], ["base", "bonus0", "trot-legs4"]),
        ("environment.args", [{"a": 1, "b": 1}, {"a": 1, "b": 2}], ["b1", "b2"]),
        ("environment.wrappers", [[], [clip(0.5)]], ["no-wrappers", "clipreward-mr0.5-mr0"]),
        ("environment.wrappers", [[clip(1)], [clip(2)]], ["mr1", "mr2"]),
        ("environment.wrappers", [[clip(1)], [clip(1), NOISE]], ["no-noise", "noise"]),
        ("environment.valueOnly", [[], ["contacts"]], ["no-valueonly", "contacts"]),
        ("ppo", [{}, {"epochs": 3}], ["base", "epochs3"]),
        ("network.policyLayers", [[64], [64, 64]], ["pl64", "pl64x64"]),
    ],
)
def test_names(key, values, names):
    state = Simulation(study(search={"parameters": {key: values}})).state
    assert [name[4:] for name in state.configurations] == names


def wrapped(key, **train):
    train = {"environment": {"wrappers": [NOISE, clip(1)]}, **train}
    return study(train=train, search={"parameters": {key: [2, 3]}})


@pytest.mark.parametrize("wrapper", [".1", ".ClipReward", "[1]"])
def test_a_wrappers_argument_is_searched_by_a_dotted_key(wrapper):
    state = Simulation(wrapped(f"environment.wrappers{wrapper}.args.max_reward")).state
    assert list(state.configurations) == ["c00-mr2", "c01-mr3"]
    block = state.train_blocks.block(state.configurations["c01-mr3"].parameters)
    assert block["environment"]["wrappers"] == [NOISE, clip(3)]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("environment.wrappers.2.args.x", r"no wrapper 2. Choose from 0 \(Noise\), 1 \(ClipReward\)"),
        ("environment.wrappers.Noise.std", "as in environment.wrappers.Noise.args.std"),
        ("evaluation.wrappers.0.args.x", "can only change a wrapper that is listed"),
    ],
)
def test_a_key_that_reaches_no_argument_is_refused(key, message):
    with pytest.raises(InputError, match=message):
        Simulation(wrapped(key))


def test_searching_a_wrapper_warns_until_evaluation_has_its_own():
    key = "environment.wrappers.1.args.max_reward"
    (warning,) = study_warnings(wrapped(key))
    assert "train.evaluation.wrappers" in warning
    assert study_warnings(wrapped(key, evaluation={"wrappers": []})) == []
