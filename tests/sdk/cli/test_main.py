"""How the command ends on Ctrl-C, on sizes beyond memory, and when memory runs out."""

import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import seedpod
from seedpod_core import quota

# Sends Ctrl-C when a module is first looked for.
INTERRUPTED = """
import os, signal, sys, time

class Finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, path, target=None):
        if name != module:
            return None
        if how == "dropped":
            Finaliser()
            time.sleep(60)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            if how == "converted":
                raise ImportError("the extension failed to load")
            raise

module, how = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
sys.argv[1:] = ["validate", "study.yaml"]
from seedpod.cli.main import main
main()
"""


@pytest.mark.parametrize(("module", "how"), [("typer", "raised"), ("typer", "dropped"), ("pydantic", "converted")])
def test_ctrl_c_during_an_import_ends_quietly(module, how):
    result = subprocess.run([sys.executable, "-c", INTERRUPTED, module, how], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")


class Camera(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros((64, 64, 3), np.uint8), {}

    def step(self, action):
        return np.empty(2**60, np.uint8)


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setitem(sys.modules, "camera_task", sys.modules[__name__])
    monkeypatch.setattr(quota, "machine_memory", lambda *_: 2**30)
    return "camera_task:Camera"


def test_a_rollout_of_images_is_refused_once_the_spaces_are_known(camera, tmp_path):
    settings = {"environment.count": 2, "ppo.rolloutSteps": 65536}
    with pytest.raises(seedpod.InputError, match=r"ppo\.rolloutSteps, .*the task's spaces: .* 3 GiB"):
        seedpod.train(camera, tmp_path / "run", workers=0, settings=settings)


def test_a_failed_allocation_is_a_message_without_a_traceback(camera):
    collector = seedpod.Collector(camera, settings={"workers": 0, "environment.count": 1})
    with (
        collector,
        pytest.raises(seedpod.SeedpodError, match=r"^memory ran out \(Unable to allocate 1.00 EiB.*memory.$"),
    ):
        collector.collect(1)


def test_a_study_is_held_against_the_memory_of_where_it_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(quota, "machine_memory", lambda *_: 2**30)
    file = tmp_path / "study.json"

    def write(**spec):
        train = {"task": "cartpole", "network": {"policyLayers": [8192] * 3}}
        file.write_text(json.dumps({"metadata": {"name": "s"}, "spec": {"train": train, **spec}}))

    write(output="gs://bucket/s", pods={"memory": "8Gi"})
    assert seedpod.validate(file)["runs"] == 1
    with pytest.raises(seedpod.InputError, match="the limit here is 1 GiB"):
        seedpod.run(file, tmp_path / "out")
    assert not (tmp_path / "out").exists()

    write(output="gs://bucket/s")
    for command in (seedpod.validate, lambda study: seedpod.submit(study, dry_run=True)):
        with pytest.raises(seedpod.InputError, match=r"network\.policyLayers: .* pods\.memory is 2 GiB"):
            command(file)

    write()
    with pytest.raises(seedpod.InputError, match="the limit here is 1 GiB"):
        seedpod.validate(file)
