"""Runs with `network.custom`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import seedpod
from seedpod_core.code import archive_name, pack, select
from seedpod_core.errors import InputError
from seedpod_core.orders import SegmentOrder
from seedpod_core.planner import initial_state
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_core.spec.study import StudySpec
from seedpod_trainer.algorithms import cloning
from seedpod_trainer.algorithms.registry import make_algorithms
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.environments.spaces import action_layout, observation_layout
from seedpod_trainer.evaluation import env_checker
from seedpod_trainer.reporting.display import Display
from seedpod_trainer.run.segment import Segment
from seedpod_trainer.system.stopping import StopRequest
from tests.core.code.folders import folder_of
from tests.trainer.algorithms.sac.runs import SMALL_SAC, contents_of
from tests.trainer.algorithms.user.driver import Driver
from tests.trainer.demonstrations.datasets import demonstrate
from tests.trainer.networks.custom import encoders
from tests.trainer.runs import ROLLOUT, SMALL

ROOT = Path(__file__).parents[4]
LOOKUP = f"{encoders.__name__}:Lookup"
CUSTOM = {"network.custom.name": f"{encoders.__name__}:small", "environment.valueOnly": ["secret"]}


def weights_of(run):
    return contents_of(run).snapshot.actors["policy"].weights


def custom(weights, kind):
    return [array for name, array in weights.items() if name.startswith("custom.") and name.endswith(kind)]


def untrained(settings):
    env = encoders.Lookup()
    team = Team(["agent"], observation_layout(env.observation_space, ["secret"]), action_layout(env.action_space))
    return make_algorithms(resolve(with_settings({"task": LOOKUP}, settings)), {"policy": team})["policy"]


def test_sac_learns_and_resumes_and_a_frozen_weight_stays(tmp_path):
    seedpod.train(LOOKUP, tmp_path, steps=ROLLOUT, settings=SMALL_SAC | CUSTOM)
    early = weights_of(tmp_path)
    result = seedpod.train(LOOKUP, tmp_path, steps=8 * ROLLOUT, settings=SMALL_SAC | CUSTOM)
    assert result.resumed_from == ROLLOUT
    assert result.score > -0.15
    late = weights_of(tmp_path)
    (frozen,) = (table for table in custom(late, "embeddings") if table.shape == (3, 1))
    assert frozen.ravel().tolist() == [0, 1, 2]
    assert not np.allclose(custom(early, "kernel"), custom(late, "kernel"))


def test_a_parents_weights_fit_only_the_same_graph():
    parent, child = (untrained(SMALL | CUSTOM | {"seed": seed}) for seed in (1, 2))
    child.restore(parent.policy(), parent.state(), weights_only=True)
    np.testing.assert_array_equal(custom(child.policy().weights, "kernel"), custom(parent.policy().weights, "kernel"))
    same_shapes = untrained(SMALL | CUSTOM | {"network.custom.args.activation": "relu"})
    with pytest.raises(InputError, match=r"the checkpoint's network\.custom is a model of"):
        same_shapes.restore(parent.policy(), parent.state(), weights_only=True)


def test_each_network_draws_its_own_weights_from_the_runs_seed():
    def kernels(seed):
        weights = untrained(SMALL_SAC | CUSTOM | {"seed": seed}).histograms()["weights"]
        return [array.tobytes() for name, array in weights.items() if name.endswith("kernel")]

    state = np.random.get_state()[1].copy()
    first = kernels(seed=1)
    assert first == kernels(seed=1)
    assert len({*first, *kernels(seed=2)}) == 6  # a policy and two critics for each seed
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_cloning_fits_the_encoder(tmp_path, monkeypatch):
    monkeypatch.setattr(cloning, "GRADIENT_STEPS_RANGE", (200, 200))
    data = demonstrate(
        tmp_path / "lookup-v0", encoders.Lookup(), lambda env, observation: encoders.best_action(observation), 30
    )
    settings = SMALL | CUSTOM | {"demonstrations.data": data}
    assert seedpod.train(LOOKUP, tmp_path / "run", steps=0, settings=settings).score > -0.1


def test_a_users_algorithm_gets_it_in_both_networks():
    settings = CUSTOM | {"task": LOOKUP}
    driver = Driver(encoders.Regression, settings=settings)
    before = driver.adapter.policy().weights
    driver.update()
    actor = driver.adapter.policy()
    assert not np.allclose(custom(before, "kernel"), custom(actor.weights, "kernel"))
    observation = {part: x[0] for part, x in driver.collect().observation.items()}
    acted, _, _ = actor.forward(observation, actor.initial_state(4), None)
    np.testing.assert_allclose(driver.instance.actor(observation), acted, atol=1e-5)


def test_a_study_can_search_its_arguments():
    train = {"task": "cartpole", "network": {"custom": {"name": "my_nets:encoder"}}}
    search = {"parameters": {"network.custom.args.width": [8, 16]}}
    ledger = initial_state(StudySpec.parse({"train": train, "search": search}))
    specs = [ledger.train_blocks.checked(ledger.space.point(index)) for index in range(ledger.space.budget)]
    assert [spec.network.custom.args for spec in specs] == [{"width": 8}, {"width": 16}]


def test_the_attention_example_solves_its_task_as_shipped_code(tmp_path):
    source = (ROOT / "examples" / "object_attention.py").read_text()
    archive = pack(select(folder_of(tmp_path / "code", {"fetch_task.py": source, "fetch_nets.py": source})))
    folder_of(tmp_path / "out", {archive_name(archive.digest): archive.data})
    custom = {"name": "fetch_nets:encoder", "args": {"width": 16}}
    settings = SMALL | {"network.custom": custom, "evaluation.episodes": 100, "steps": 24 * ROLLOUT}
    spec = resolve(with_settings({"task": "fetch_task:Fetch"}, settings))
    run = tmp_path / "out" / "runs" / "one"
    order = SegmentOrder(output=str(run), train=spec, until=spec.steps, code={"digest": archive.digest})
    assert Segment(order, StopRequest(), Display()).run().score > 0.8  # guessing scores 0.5
    assert list(run.glob("source/*/fetch_nets.py"))


PLAY = """
import sys, seedpod
assert seedpod.evaluate("run", episodes=1).mean > 0
assert seedpod.load_policy("run").act([0, 0, 0, 0]) in (0, 1)
assert seedpod.export("run", "policy.onnx").exists()
assert not {"tensorflow", "keras", "residual_network"} & sys.modules.keys()
"""


def test_the_residual_example_trains_with_memory_and_plays_without_its_code_or_tensorflow(tmp_path):
    settings = {"network.custom": {"name": "examples.residual_network:encoder", "args": {"width": 8, "blocks": 1}}}
    settings |= {"network.memory": "gru", "network.memorySize": 4, "evaluation.episodes": 1}
    seedpod.train("cartpole", tmp_path / "run", steps=ROLLOUT, settings=SMALL | settings)
    assert all(kernel.any() for kernel in custom(weights_of(tmp_path / "run"), "kernel"))  # one began as zeros
    played = subprocess.run([sys.executable, "-c", PLAY], cwd=tmp_path, capture_output=True, text=True)
    assert played.returncode == 0, played.stderr


def test_the_encoder_in_the_manual_passes_check(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "networks.md").read_text()
    (tmp_path / "my_nets.py").write_text(page.split("```python\n")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(env_checker, "_PLAY_SECONDS", 0)
    report = seedpod.check("cartpole", settings={"network.custom": {"name": "my_nets:encoder", "args": {"width": 32}}})
    assert report.fit
    assert report.findings[-1].detail in page
