import os
import sys
from contextlib import closing

import psutil
import pytest

import seedpod
from seedpod_core.spec.presets import resolve
from seedpod_trainer.collection.workers.launching import forking_simulators
from seedpod_trainer.collection.workers.pool import SimulatorPool
from tests.trainer.runs import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its simulators")

TASK = """
import os, pathlib, gymnasium
imports = pathlib.Path("imports")
imports.write_text(f"{imports.read_text() if imports.exists() else ''}{os.getppid()} ")
def make():
    return gymnasium.make("CartPole-v1")
"""


def start_and_close(task):
    with closing(SimulatorPool(resolve({"task": task, "workers": 1}), 1, lambda: None)) as pool:
        pool.start(range(1), 0)


def parents_of_simulators(folder):
    return [int(word) for word in (folder / "imports").read_text().split()]


def test_each_forked_simulator_imports_the_task_anew_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(TASK)
    before = set(psutil.Process().children(recursive=True))
    with forking_simulators():
        monkeypatch.chdir(tmp_path)
        start_and_close("own:make")
        start_and_close("own:make")
    parents = parents_of_simulators(tmp_path)
    assert len(parents) == 2
    assert os.getpid() not in parents
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_simulator_is_still_forked_after_the_variables_change_and_sees_the_new_ones(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(f"{TASK}\nassert os.environ['ADDED'] == 'later' and 'REMOVED' not in os.environ")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REMOVED", "soon")
    with forking_simulators():
        monkeypatch.delenv("REMOVED")
        monkeypatch.setenv("ADDED", "later")
        start_and_close("own:make")
    assert parents_of_simulators(tmp_path) != [os.getpid()]


@pytest.mark.parametrize("change", ["shipped code", "server killed"])
def test_a_new_interpreter_is_used_where_the_server_cannot_be(tmp_path, monkeypatch, change):
    (tmp_path / "own.py").write_text(TASK)
    monkeypatch.chdir(tmp_path)
    before = set(psutil.Process().children())
    with forking_simulators():
        if change == "shipped code":
            monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        else:
            (server,) = set(psutil.Process().children()) - before
            server.kill()
            wait_for(lambda: server.status() == psutil.STATUS_ZOMBIE)
        start_and_close("own:make")
    assert parents_of_simulators(tmp_path) == [os.getpid()]


def test_a_forked_simulators_death_is_explained_and_harms_no_later_one():
    def collect(fault):
        settings = {"workers": 1, "environment": {"count": 1, "timeoutSeconds": 2, "args": {"fault": fault}}}
        with seedpod.Collector("tests.toys:Faulty", settings=settings) as collector:
            return collector.collect(5)

    messages = {"quit": "exited with status 4", "segfault": "SIGSEGV.*in misbehave", "hang": "hung.*in misbehave"}
    with forking_simulators():
        for fault, message in messages.items():
            with pytest.raises(seedpod.SeedpodError, match=f"(?s){message}"):
                collect(fault)
        assert collect(None)
