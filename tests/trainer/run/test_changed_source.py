"""Training, evaluating and reporting after an edit to the user's source."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest

import seedpod
from seedpod_core.store import open_store
from tests.trainer.runs import ROLLOUT, SMALL

TASK = """
import gymnasium
import numpy as np
import pay_keys

class Pay(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        import pay_reward
        if pay_reward.REWARD is None:
            raise RuntimeError("a bug")
        return 0, pay_reward.REWARD, True, False, {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)
"""
KEY = "not-a-real-key"
SETTINGS = SMALL | {"workers": 1}


def write_project(folder, reward, newline="\n"):
    folder.mkdir(exist_ok=True)
    (folder / "pay_task.py").write_text(TASK, newline=newline)
    (folder / "pay_reward.py").write_text(f"REWARD = {reward}\n", newline=newline)
    (folder / "pay_keys.py").write_text(f"API_KEY = '{KEY}'\n", newline=newline)
    (folder / "plot.py").write_text(f"# {folder}")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run whose first attempt failed on a bug, which was then fixed."""
    folder = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        write_project(folder, None)
        with pytest.raises(seedpod.SeedpodError, match="a bug"):
            seedpod.train("pay_task:Pay", folder / "run", steps=ROLLOUT, settings=SETTINGS)
        write_project(folder, 0)
        seedpod.train("pay_task:Pay", folder / "run", steps=ROLLOUT)
    return folder / "run"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The same source in another folder."""
    write_project(tmp_path, 0)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in ("pay_task", "pay_reward", "pay_keys"):
        sys.modules.pop(name, None)


@pytest.fixture
def run(trained, project):
    return shutil.copytree(trained, project / "run")


def test_a_run_keeps_what_it_loaded_but_no_credential(trained):
    copies = {path.name: path.read_text() for path in trained.glob("source/*/*.py")}
    assert copies == {"pay_task.py": TASK, "pay_reward.py": "REWARD = 0\n"}
    assert not any(KEY.encode() in path.read_bytes() for path in trained.rglob("*") if path.is_file())
    assert seedpod.report(trained).warnings == []


def test_a_moved_folder_with_other_line_endings_is_no_change(run, project, caplog):
    write_project(project, 0, newline="\r\n")
    seedpod.evaluate(run, trust_code=True, settings={"workers": 0})
    seedpod.train("pay_task:Pay", run, steps=2 * ROLLOUT, workers=0)
    assert "changed" not in caplog.text
    assert seedpod.report(run).warnings == []


def test_an_edit_to_a_late_import_is_named_by_eval_render_resume_and_report(run, trained, project, caplog):
    write_project(project, 1000)
    (old_copy,) = run.glob("source/*/pay_reward.py")
    for action in (
        lambda: seedpod.evaluate(run, trust_code=True),
        lambda: seedpod.render(run, trust_code=True),
        lambda: seedpod.train("pay_task:Pay", run, steps=2 * ROLLOUT),
    ):
        caplog.clear()
        action()
        assert caplog.text.count(f"Changed: pay_reward.py. To go back, copy the old source from {old_copy}.") == 1
    (warning,) = seedpod.report(run).warnings
    assert f"pay_reward.py: one version in run (kept at {old_copy}); another in run from step 256" in warning
    assert "The outputs trained pay_task:Pay on different source" in seedpod.report(trained, run).warnings[-1]

    shutil.copy(old_copy, project)
    caplog.clear()
    assert seedpod.evaluate(run, checkpoint=ROLLOUT, trust_code=True).mean == 0
    assert "changed" not in caplog.text


def test_a_run_with_only_a_source_hash_warns_of_a_real_change_alone(run, project, caplog):
    shutil.rmtree(run / "source")
    stored = json.loads((run / "attempts/0002.json").read_text())["provenance"]
    assert stored["sourceHash"] == hashlib.sha256(TASK.encode()).hexdigest()
    seedpod.train("pay_task:Pay", run, steps=2 * ROLLOUT, workers=0)
    assert "changed" not in caplog.text
    assert seedpod.report(run).warnings == []

    (project / "pay_task.py").write_text(TASK + "# edited\n")
    shutil.rmtree(run / "source")
    seedpod.evaluate(run, trust_code=True)
    assert "only a hash of its source" in caplog.text


def test_more_seeds_on_changed_source_are_warned_of_as_they_start_and_in_the_report(project, caplog):
    def run_study(seeds):
        train = {"task": "pay_task:Pay", "steps": 64, "workers": 1, "environment": {"count": 2}}
        train["ppo"] = {"rolloutSteps": 32, "minibatchSize": 64}
        spec = {"train": train, "seeds": seeds}
        return seedpod.run(
            {"apiVersion": "seedpod.dev/v1alpha1", "kind": "Study", "metadata": {"name": "s"}, "spec": spec}
        )

    assert run_study(1).warnings == []
    write_project(project, 1000)
    results = run_study(2)
    assert "has changed since seed0 trained" in caplog.text and "Changed: pay_reward.py." in caplog.text
    page = Path("runs/s/report.html").read_text()
    for text in (results.table(), page, results._repr_html_(), results.warnings[0]):
        assert "pay_reward.py: one version in seed0" in text and "another in seed1" in text


def test_a_built_in_task_stores_no_source(tmp_path):
    seedpod.train("CartPole-v1", tmp_path, steps=ROLLOUT, settings=SMALL)
    assert open_store(tmp_path).names("source/") == []
    assert not any("sourceHash" in key for key in seedpod.report(tmp_path).studies[0].settings)


def test_two_outputs_differ_in_their_hash_only_if_they_loaded_other_source(run, project):
    other = shutil.copytree(run, project / "other")
    stored_hash = hashlib.sha256(TASK.encode()).hexdigest()
    for path in other.glob("attempts/*.json"):  # as other line endings would have it
        path.write_text(path.read_text().replace(stored_hash, "0" * 64))
    assert seedpod.report(run, other).differences == {}
    shutil.rmtree(other / "source")
    assert seedpod.report(run, other).differences == {"provenance.sourceHash": [stored_hash, "0" * 64]}
