import json
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from examples import demonstrate as example
from seedpod_core.errors import InputError
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.demonstrations.reading import read_demonstrations
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from tests.toys import Aim, Counter, Signal
from tests.trainer.demonstrations.datasets import demonstrate, name_the_cue, play, say_the_target, write


def read(data, env, frames=1):
    team = Team(["agent"], observation_layout(env.observation_space, frames=frames), action_layout(env.action_space))
    spec = TrainSpec.parse({"task": "Toy", "demonstrations": {"data": str(data)}})
    return read_demonstrations(spec, "nowhere", team, lambda: None)


def test_episodes_get_stacked_frames_raw_actions_and_their_true_endings(tmp_path):
    env = gymnasium.wrappers.TransformObservation(Counter(), np.copy, None)
    buffers = [play(env, lambda *_: np.float32([0.05]), seed) for seed in range(2)]
    unfinished = replace(buffers[1], truncations=[False] * 3)
    ended_on_nan = replace(buffers[0], observations=np.float32([[0], [1], [2], [np.nan]]))
    data = write(tmp_path / "count-v0", env, [*buffers, unfinished, ended_on_nan])
    episodes = read(data, env, frames=2)
    assert episodes[0].observation["vector"][:, 0].tolist() == [[0, 0], [0, 1], [1, 2], [2, 3]]
    assert episodes[0].action.ravel() == pytest.approx([0.5] * 3)
    assert episodes[0].reward.ravel().tolist() == [1, 2, 3]
    endings = [(each.terminated.ravel().tolist(), each.truncated.ravel().tolist()) for each in episodes]
    last, never = [False, False, True], [False] * 3
    assert endings == [(last, never), (never, last), (never, last), (last, never)]
    assert episodes[1].final["vector"].tolist() == [[2, 3]]
    assert episodes[3].terminal["vector"].tolist() == [[2, 2]]


@pytest.mark.parametrize("masks", ["key", "info"])
def test_masks_are_read_and_an_action_that_one_forbids_is_refused(tmp_path, masks):
    env = Signal(delay=1, masks=masks)
    buffer = play(env, name_the_cue, 0)
    given = (buffer.observations if masks == "key" else buffer.infos)["action_mask"]
    (episode,) = read(write(tmp_path / "good-v0", env, [buffer]), env)
    assert episode.mask[:, 0].tolist() == given[:-1].astype(bool).tolist()
    assert episode.next_mask[:, 0].tolist() == given[1:].astype(bool).tolist()
    assert episode.action.ravel().tolist() == [env.cue] * 2

    forbidden = replace(buffer, actions=5 + given[:-1].argmin(axis=1))
    with pytest.raises(InputError, match="episode 0: the action mask of step 0 forbids"):
        read(write(tmp_path / "bad-v0", env, [forbidden]), env)


def test_a_dataset_is_found_by_its_id_and_a_missing_one_is_not_downloaded(tmp_path, monkeypatch):
    demonstrate(tmp_path / "lab" / "aim-v0", Aim(), say_the_target, 2)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for name in ("lab/aim-v0", tmp_path / "lab/aim-v0", tmp_path / "lab/aim-v0/data"):
        assert len(read(name, Aim())) == 2
    with pytest.raises(InputError, match=r"no Minari dataset 'lab/other-v0'.*Nothing is downloaded"):
        read("lab/other-v0", Aim())


def test_the_example_writes_episodes_that_reach_the_flag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.main(Path("demos/car-v0"))
    episodes = read("demos/car-v0", gymnasium.make("MountainCarContinuous-v0"))
    assert [episode.reward.sum() > 90 for episode in episodes] == [True] * 25


def test_other_spaces_are_refused_with_both_shown(tmp_path):
    env = gymnasium.make("Pendulum-v1", max_episode_steps=2)
    data = demonstrate(tmp_path / "swing-v0", env, lambda *_: np.float32([0]), 1)
    with pytest.raises(InputError) as refusal:
        read(data, Signal(pixels=True))
    assert "The dataset has observations Box((3,)) and actions Box(-2.0, 2.0, (1,))" in str(refusal.value)
    assert "{asked: Discrete(2), cue: Box((9, 9, 1), uint8)} and actions Discrete(3, start=5)" in str(refusal.value)
    with pytest.raises(InputError, match=r"task has .* Box\(-1.0, 1.0, \(1,\)\)"):
        read(data, gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [np.nan] * 4}, "episode 1: a reward is NaN"),
        ({"actions": np.full((4, 1), np.inf)}, "episode 1: an action is NaN or infinite"),
        ({"actions": np.zeros((3, 1))}, "4 rewards, 3 actions and 5 observations"),
        ({"observations": {"target": np.full((5, 1), np.nan), "hint": np.zeros((5, 1))}}, r"\['target'\] holds NaN"),
    ],
)
def test_a_wrong_episode_is_named(tmp_path, change, message):
    good = play(Aim(), say_the_target, 0)
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "aim-v0", Aim(), [good, replace(good, **change)]), Aim())


def test_empty_and_damaged_datasets_are_refused(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        read(write(tmp_path / "none-v0", Aim(), []), Aim())

    data = Path(demonstrate(tmp_path / "aim-v0", Aim(), say_the_target, 2), "data")
    episodes = data / "main_data.hdf5"
    episodes.write_bytes(episodes.read_bytes()[:3000])
    with pytest.raises(InputError, match="is damaged, in episode 0"):
        read(data, Aim())

    metadata = json.loads((data / "metadata.json").read_text())
    del metadata["action_space"]
    for text, message in ((json.dumps(metadata), "it has no action_space"), ("{", r"is damaged, in metadata\.json")):
        (data / "metadata.json").write_text(text)
        with pytest.raises(InputError, match=message):
            read(data, Aim())


def test_without_minari_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(InputError, match=r"minari is not installed.*pip install '\.\[minari\]'"):
        read("any-v0", Aim())
