"""Which files count as a run's source, and which version of each."""

import importlib
import os
import runpy
import sys

import gymnasium
import pytest

from seedpod_core.spec.presets import resolve
from seedpod_trainer.system.package_files import installed_packages
from seedpod_trainer.system.source_tracking import not_tracking, note_environments_made_here, tracking

SPEC = resolve({"task": "arm_task:Arm"})


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write importable files, whose modules are unloaded afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        importlib.invalidate_caches()

    yield write_files
    unload()


def unload():
    for name in [name for name in sys.modules if name.startswith("arm_")]:
        del sys.modules[name]


def texts(tracker):
    return {file.name: file.content.text for file in tracker.take_new()}


def load_task():
    with tracking(SPEC) as tracker:
        note_environments_made_here(SPEC)
        importlib.import_module("arm_task")
        return texts(tracker)


def test_every_file_that_is_loaded_counts_however_late_and_no_other(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    write(
        {
            "arm_task.py": "import colorsys, arm_installed, arm_parts.links\ndef step(): import arm_late",
            "arm_parts/__init__.py": "",
            "arm_parts/links.py": "",
            "arm_parts/plot.py": "",
            "site-packages/arm_installed.py": "",
            "elsewhere/arm_late.py": "",
            "settings/gains.py": "",
            "arm_writer.py": "",
        }
    )
    with tracking(SPEC) as tracker:
        task = importlib.import_module("arm_task")
        assert texts(tracker).keys() == {"arm_task.py", "arm_parts/__init__.py", "arm_parts/links.py"}
        with not_tracking():
            importlib.import_module("arm_writer")
        task.step()
        runpy.run_path("settings/gains.py")
        assert texts(tracker).keys() == {"arm_late.py", "settings/gains.py"}
        assert tracker.take_new() == []
    assert [file.name for file in installed_packages(["arm_installed:Arm", "arm_task:Arm"])] == [
        "arm_installed (installed)"
    ]


def test_a_file_is_read_as_it_is_loaded_whatever_its_line_endings(write):
    write({"arm_task.py": "\ufeffA = 1\r\nB = 2\r\n"})
    with tracking(SPEC) as tracker:
        importlib.import_module("arm_task")
        write({"arm_task.py": "A = 3\n"})
        assert texts(tracker) == {"arm_task.py": b"A = 1\nB = 2\n"}


def test_modules_that_were_imported_before_count_only_if_the_task_uses_them(write, caplog):
    write(
        {
            "arm_task.py": "from arm_parts.links import LENGTH\nENTRY_POINT = 'arm_named:Arm'",
            "arm_parts/__init__.py": "",
            "arm_parts/links.py": "from .reward import *\nLENGTH = 1",
            "arm_parts/reward.py": "REWARD = 0",
            "arm_named.py": "",
            "arm_plots.py": "",
        }
    )
    for name in ("arm_task", "arm_named", "arm_plots"):
        importlib.import_module(name)
    first = load_task()
    package = {"arm_parts/__init__.py", "arm_parts/links.py", "arm_parts/reward.py"}
    assert first.keys() == {"arm_task.py", "arm_named.py", *package}
    assert not caplog.text

    write({"arm_parts/reward.py": "REWARD = 1000"})
    assert load_task() == first
    assert "arm_parts/reward.py has changed since this Python process imported it" in caplog.text
    importlib.reload(sys.modules["arm_parts.reward"])
    assert load_task()["arm_parts/reward.py"] == b"REWARD = 1000"

    with tracking(SPEC, trains=True) as tracker:  # the simulators load their own
        assert tracker.take_new() == []


@pytest.mark.parametrize(("edited", "text"), [("REWARD = 1000", None), ("REWARD = 0", b"REWARD = 0")])
def test_an_edit_between_an_import_and_the_first_run_is_found_from_the_bytecode(write, monkeypatch, edited, text):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr("seedpod_trainer.system.user_files.is_user_file", lambda path: False)
    write({"arm_task.py": "REWARD = 0"})
    module = importlib.import_module("arm_task")
    monkeypatch.setattr("seedpod_trainer.system.user_files.is_user_file", lambda path: "arm_task.py" in path)
    write({"arm_task.py": edited})
    os.utime(module.__cached__, (0, 0))
    assert load_task() == {"arm_task.py": text}


def test_an_id_that_the_user_registered_is_tracked_and_a_built_in_one_is_not(write, monkeypatch):
    write({"arm_task.py": ""})
    monkeypatch.setitem(gymnasium.registry, "Arm-v0", gymnasium.envs.registration.EnvSpec("Arm-v0", "arm_task:Arm"))
    for task, expected in (("Arm-v0", {"arm_task.py"}), ("CartPole-v1", set())):
        unload()
        with tracking(resolve({"task": task})) as tracker:
            importlib.import_module("arm_task")
            assert texts(tracker).keys() == expected
