import sys

import pytest

from seedpod import make_environment
from seedpod_core.errors import InputError
from seedpod_core.spec.presets import PRESETS
from seedpod_trainer.tasks.catalog import check_task

OWN_MODULE = """
import gymnasium

def make(g=10.0):
    return gymnasium.make("Pendulum-v1", g=g)

def broken():
    return 1 + "1"

number = 3
gymnasium.register("Mine-v0", make, max_episode_steps=7)
"""


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "my_tasks.py").write_text(OWN_MODULE)
    (tmp_path / "needy.py").write_text("import not_installed_anywhere")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_every_preset_names_a_registered_task():
    import gymnasium

    assert {preset["task"] for preset in PRESETS.values()} <= set(gymnasium.registry)


def test_a_callable_or_an_id_is_found_in_the_current_folder(own_folder):
    assert make_environment("my_tasks:make", {"g": 3.0}).unwrapped.g == 3
    assert make_environment("my_tasks:Mine-v0").spec.max_episode_steps == 7


def test_a_parallel_pettingzoo_environment_passes_as_it_is():
    assert make_environment("mpe2.simple_spread_v4:parallel_env", {"N": 2}).possible_agents == ["agent_0", "agent_1"]


@pytest.mark.parametrize(
    ("task", "args", "message"),
    [
        ("antt", {}, "Did you mean 'ant'"),
        ("cartpole-v1", {}, "Did you mean 'CartPole-v1'"),
        ("zzzzzz", {}, "seedpod presets"),
        ("my_tasks:mkae", {}, "Did you mean 'make'"),
        ("my_tasks:number", {}, "not a class or a function"),
        ("my_taskz:make", {}, "no module 'my_taskz'"),
        ("my_tasks.py:make", {}, "without .py"),
        ("folder/my_tasks:make", {}, "with dots"),
        ("needy:make", {}, "not_installed_anywhere"),
        ("my_tasks:make", {"gravity": 1}, "'gravity'. Its arguments are: g"),
        ("pendulum", {"gravity": 1}, "'gravity'. Its arguments are: g"),
        ("minitaur", {"gravity": 1}, "gravity"),
        ("collections:OrderedDict", {}, "not a Gymnasium"),
        ("envpool:Pong-v9", {}, "Pong-v5"),
        ("envpool:CartPole-v1", {"gravity": 1}, "gravity"),
        ("envpool:CartPole-v1", {"seed": 1}, "sets EnvPool's seed itself"),
    ],
)
def test_bad_input_is_explained(own_folder, task, args, message):
    with pytest.raises(InputError, match=message):
        make_environment(task, args)


def test_a_name_is_checked_without_running_anything():
    for task in ("ant", "ReacherBulletEnv-v0", "never_imported:Env"):
        check_task(task)
    with pytest.raises(InputError, match=r"^task: .*Did you mean 'ant'"):
        check_task("antt")


def test_an_error_in_the_users_code_is_not_taken_for_bad_arguments(own_folder):
    with pytest.raises(TypeError, match="unsupported operand"):
        make_environment("my_tasks:broken")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("task", ["ant", "kuka", "racecar"])
def test_a_window_without_a_display_is_refused(task, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="DISPLAY"):
        make_environment(task, render_mode="human")
