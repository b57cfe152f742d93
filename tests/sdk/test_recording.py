import json
import sys

import minari
import numpy as np
import pytest

import seedpod
from seedpod.cli.main import app
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.snapshot import SNAPSHOT_FILE
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.workers.pool import evaluation_seeds
from seedpod_trainer.demonstrations.reading import read_demonstrations
from seedpod_trainer.environments.parallel_api import make_parallel_env
from seedpod_trainer.environments.teams import form_teams
from tests.toys import SPACES, Signal


def untrained_run(folder, task, settings=None, **args):
    """A stored run with its first weights, which takes no TensorFlow. Returns its spec and its teams."""
    spec = resolve(with_settings({"task": task, "environment": {"args": args}}, settings or {}))
    teams = form_teams(make_parallel_env(spec.task, spec.environment, None), spec.environment)
    store = RunStore(folder)
    store.create(spec)
    attempt = store.begin_attempt(spec, 0, {})
    snapshot = take_snapshot(make_algorithms(spec, teams), teams, 64)
    attempt.save_checkpoint(64, {SNAPSHOT_FILE: snapshot.to_bytes()}, 0.0, True, [])
    attempt.close(None)
    return spec, teams


def test_minari_opens_the_recording_and_its_seeds_replay_it(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "jax", None)
    args = {"delay": 2, "pixels": True, "masks": "info"}
    untrained_run(tmp_path / "run", "tests.toys:Signal", {"environment.frameStack": 2}, **args)
    command = ["record", str(tmp_path / "run"), "--to", str(tmp_path / "lab/cue-v3"), "--episodes", "3", "--json"]
    with pytest.raises(InputError, match="--trust-code"):
        app(command, standalone_mode=False)
    app([*command, "--trust-code"], standalone_mode=False)
    printed = json.loads(capfd.readouterr().out)

    dataset = minari.load_dataset("lab/cue-v3")
    assert (dataset.id, dataset.total_episodes, dataset.total_steps) == ("lab/cue-v3", 3, 9)
    mean = np.mean([episode.rewards.sum() for episode in dataset])
    assert printed == {"folder": str(tmp_path / "lab/cue-v3"), "episodes": 3, "steps": 9, "mean": mean, "step": 64}
    env, policy = Signal(**args), seedpod.load_policy(tmp_path / "run")
    assert (dataset.observation_space, dataset.action_space) == (env.observation_space, env.action_space)
    for episode, metadata in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        assert metadata["seed"] not in evaluation_seeds(100_000)
        observation, info = env.reset(seed=metadata["seed"])
        policy.reset()
        for time, action in enumerate(episode.actions):
            np.testing.assert_array_equal(episode.observations["cue"][time], observation["cue"])
            np.testing.assert_array_equal(episode.infos["action_mask"][time], info["action_mask"])
            assert action == policy.act(observation, mask=info["action_mask"])
            observation, reward, terminated, _, info = env.step(action)
            assert (episode.rewards[time], episode.terminations[time]) == (reward, terminated)


@pytest.mark.parametrize(
    ("toy", "args", "lengths"),
    [
        *[("AnySpace", {"observations": "nested", "actions": name}, [3]) for name in ("lopsided", "dials", "bits")],
        ("Rivals", {"delay": 1, "masks": "key"}, [2, 2]),
    ],
)
def test_any_spaces_and_each_agent_are_recorded_and_read_back(tmp_path, toy, args, lengths):
    spec, teams = untrained_run(tmp_path / "run", f"tests.toys:{toy}", {"environment.maxEpisodeSteps": 3}, **args)
    recording = seedpod.record(tmp_path / "run", tmp_path / "my data", episodes=1, trust_code=True)
    dataset = minari.MinariDataset(tmp_path / "my data/data")
    assert dataset.spec.dataset_id == "my_data-v0"
    spec = resolve(spec.plain() | {"demonstrations": {"data": recording.folder}})
    episodes = read_demonstrations(spec, "nowhere", teams["policy"], lambda: None)
    assert [len(episode.reward) for episode in episodes] == lengths
    assert [episode.truncated[-1, 0] for episode in episodes] == [toy == "AnySpace"] * len(lengths)
    np.testing.assert_allclose(teams["policy"].actions.decode(episodes[0].action[:, 0]), dataset[0].actions, rtol=1e-6)
    if toy == "AnySpace":
        assert dataset.observation_space == SPACES["nested"]


def test_a_recording_is_whole_or_absent_and_replaces_nothing(tmp_path):
    untrained_run(tmp_path / "run", "tests.toys:Faulty", fault="raise")
    with pytest.raises(SeedpodError, match="the gearbox is stuck"):
        seedpod.record(tmp_path / "run", tmp_path / "data", trust_code=True)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    for taken in (tmp_path / "run", tmp_path / "run/run.json"):
        with pytest.raises(InputError, match="exists, and a recording replaces nothing"):
            seedpod.record(tmp_path / "run", taken, trust_code=True)
    with pytest.raises(InputError, match="too few"):
        seedpod.record(tmp_path / "run", tmp_path / "data", episodes=0)


def test_a_run_with_several_policies_is_refused(tmp_path):
    untrained_run(tmp_path / "run", "tests.toys:Rivals", {"environment.policies": {"red_*": "red", "blue_*": "blue"}})
    with pytest.raises(InputError, match="several policies"):
        seedpod.record(tmp_path / "run", tmp_path / "data", trust_code=True)
