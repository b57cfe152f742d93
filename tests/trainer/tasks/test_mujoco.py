"""MuJoCo on a machine with no display. Each test has its own process, as MuJoCo chooses its OpenGL only once."""

import os

from tests.trainer.runs import command

HEADLESS = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL")}


def check_hopper(**variables):
    process = command("check", "Hopper-v5", env=HEADLESS | variables)
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


def test_it_renders_with_nothing_set():
    assert "480 x 480 pixels" in check_hopper()


def test_a_backend_that_cannot_work_is_named_with_the_fix():
    output = check_hopper(MUJOCO_GL="glfw")
    assert "MUJOCO_GL is glfw" in output and "libosmesa6" in output
    assert "Traceback" not in output
