"""examples/dqn.py gets all that a built-in algorithm does, with no line of its own for it."""

import ast
import runpy
import signal
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import seedpod
from seedpod_core.runs import RunStore
from seedpod_core.study_output import StudyOutput
from seedpod_trainer.algorithms.user.plain_data import decode
from tests.trainer.algorithms.sac.runs import contents_of
from tests.trainer.runs import command, has_checkpoint, wait_for

ROOT = Path(__file__).parents[4]
EXAMPLE = ROOT / "examples" / "dqn.py"
ROLLOUT = 64
GRADIENT_STEPS = 4
STEPS = 100 * ROLLOUT
ARGUMENTS = {"warmup_steps": 0, "gradient_steps": GRADIENT_STEPS, "batch_size": 32}
SETTINGS = {
    "algorithm": "examples.dqn:DQN",
    "workers": 0,
    "environment.count": 4,
    "environment.args.masks": "key",
    "checkpoints.every": 5 * ROLLOUT,
    "evaluation.every": STEPS,
} | {f"algorithmArgs.{name}": value for name, value in ARGUMENTS.items()}


def stored(run, path):
    state = contents_of(run).states["policy"]
    return decode(state.values["attributes"][path]["variables"], state.arrays)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """A run that was killed after its first checkpoint, and then finished."""
    run = tmp_path_factory.mktemp("dqn")
    options = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    with command("train", "tests.toys:Signal", "--out", run, "--steps", STEPS, *options, cwd=ROOT) as process:
        try:
            wait_for(lambda: has_checkpoint(run) or process.poll() is not None)
        finally:
            process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
    return seedpod.train("tests.toys:Signal", run, steps=STEPS, settings=SETTINGS)


def test_it_is_short_and_uses_only_public_names():
    source = EXAMPLE.read_text()
    nodes = list(ast.walk(ast.parse(source)))
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    assert imports == {"import keras", "import tensorflow as tf", "import seedpod"}
    assert not [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("_")]
    assert len(source.splitlines()) < 150


def test_it_resumes_after_a_kill_with_its_optimiser_and_buffer_and_learns(resumed):
    assert 0 < resumed.resumed_from < STEPS
    assert resumed.score == 1
    assert stored(resumed.run, "self.optimizer")[0] == STEPS // ROLLOUT * GRADIENT_STEPS
    (chunks,) = contents_of(resumed.run).replay.values()
    assert sum(chunk.end - chunk.start for chunk in chunks) == 2 * STEPS  # a one-step episode has two observations
    assert [row["step"] for row in RunStore(resumed.run).metrics() if "dqn/loss" in row][-1] == STEPS


def test_it_renders(resumed, tmp_path):
    seedpod.render(resumed.run, to=tmp_path / "dqn.mp4", trust_code=True)
    assert b"ftyp" in (tmp_path / "dqn.mp4").read_bytes()[:16]


def test_its_exports_give_the_right_answers(resumed, tmp_path):
    script = runpy.run_path(str(seedpod.export(resumed.run, tmp_path / "policy.py")))["load_policy"]()
    session = onnxruntime.InferenceSession(seedpod.export(resumed.run, tmp_path / "policy.onnx"))
    for cue in range(3):
        mask = np.arange(3) != (cue + 1) % 3
        observation = {"asked": 1, "cue": np.eye(3, dtype=np.float32)[cue], "action_mask": mask}
        assert script.act(observation) == 5 + cue
        feed = {"observation.asked": np.array([1]), "observation.cue": observation["cue"][None], "mask": mask[None]}
        assert session.run(None, feed)[0].tolist() == [5 + cue]


def test_a_study_searches_its_arguments(tmp_path, monkeypatch):
    # Keras must also be importable through TensorFlow, which the trainer has imported first.
    (tmp_path / "my_dqn.py").write_text(EXAMPLE.read_text().replace("import keras", "import tensorflow.keras as keras"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEDPOD_CPUS", "1")
    train = {
        "task": "cartpole",
        "steps": 2 * ROLLOUT,
        "algorithm": "my_dqn:DQN",
        "algorithmArgs": ARGUMENTS,
        "workers": 0,
        "environment": {"count": 4},
        "evaluation": {"episodes": 1},
    }
    search = {"parameters": {"algorithmArgs.learning_rate": [0.01, 0.02]}}
    study = {"kind": "Study", "metadata": {"name": "dqn"}, "spec": {"train": train, "search": search}}
    results = seedpod.run(study, tmp_path / "out")
    runs = [StudyOutput(str(tmp_path / "out")).run(config.runs[0].name).url for config in results.configs]
    final_rates = sorted(float(stored(run, "self.optimizer")[1]) for run in runs)
    assert final_rates == pytest.approx([0.005, 0.01])  # the last update begins half-way


def test_the_algorithm_in_the_manual_learns(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "your-own-algorithm.md").read_text()
    (tmp_path / "reinforce.py").write_text(page.split("```python\n")[1].split("```")[0])
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"algorithm": "reinforce:Reinforce", "workers": 0, "environment.count": 2, "evaluation.every": 10**6}
    settings |= {"logging.histograms": True, "evaluation.episodes": 30}
    assert seedpod.train("tests.toys:Signal", tmp_path / "run", steps=2560, settings=settings).score == 1
