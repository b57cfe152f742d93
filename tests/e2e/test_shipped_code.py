"""A user's own PyBullet environment, with its URDF and 50 MB of ignored assets, and no image build."""

import hashlib
import random
import time

import pytest

from seedpod import cluster as client
from seedpod_core.errors import InputError
from seedpod_core.store import open_store
from tests.core.code.folders import add_wheel, folder_of
from tests.e2e.clusters import eventually
from tests.e2e.sites import saved

URDF = """<robot name="puck"><link name="body">
<inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><mesh filename="meshes/puck.obj"/></geometry></collision></link></robot>"""
MESH = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf 2 3 4\n"
# Its return is ten times the URDF's mass times GAIN, whatever the policy does. So a score tells which code ran.
ENVIRONMENT = """
import hashlib, os, pathlib
import gymnasium, numpy, pybullet
{gain}

assert hashlib.sha256(pathlib.Path("meshes/terrain.bin").read_bytes()).hexdigest() == "{digest}"
assert not os.path.exists(".env")


class Puck(gymnasium.Env):
    metadata = {{"render_modes": ["rgb_array"], "render_fps": 10}}
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, render_mode=None):
        self.render_mode, self.client = render_mode, pybullet.connect(pybullet.DIRECT)
        self.body = pybullet.loadURDF("puck.urdf", physicsClientId=self.client)

    def reset(self, seed=None, options=None):
        self.steps = 0
        return numpy.zeros(1, "float32"), {{}}

    def step(self, action):
        pybullet.stepSimulation(self.client)
        self.steps += 1
        mass = pybullet.getDynamicsInfo(self.body, -1, self.client)[0]
        return numpy.zeros(1, "float32"), mass * GAIN, self.steps == 10, False, {{}}

    def render(self):
        return numpy.full((64, 64, 3), 20 * self.steps, "uint8")
"""
TERRAIN = random.Random(0).randbytes(50_000_000)


def write_environment(folder, gain):
    (folder / "puck.py").write_text(ENVIRONMENT.format(gain=gain, digest=hashlib.sha256(TERRAIN).hexdigest()))


@pytest.fixture
def code(tmp_path):
    files = {"puck.urdf": URDF, "meshes/puck.obj": MESH, "meshes/terrain.bin": TERRAIN}
    return folder_of(tmp_path / "code", files | {".gitignore": "meshes/", ".env": "TOKEN=1"})


def test_an_edited_environment_trains_and_its_code_stays_with_its_run(site, bucket, code, tmp_path, capsys):
    file = saved(site.study("puck", f"pvc://{site.claim}/puck", {"task": "puck:Puck", "workers": 1}), tmp_path)
    submit = ["submit", file, "--code", code, "--include", "meshes"]
    write_environment(code, "GAIN = 1")
    first = site.answer(*submit, "--wait")
    assert first["best"]["score"] == 20

    write_environment(code, "GAIN = 3")
    with pytest.raises(InputError, match="code has changed"):
        client.submit(file, code=code, include=["meshes"])
    began = time.monotonic()
    site.answer(*submit, "--name", "puck-2", "--out", bucket)
    eventually(lambda: any(run.step for run in client.status("puck-2").runs), "the first update", pause=0.25)
    with capsys.disabled():
        print(f"\nThe edited environment was training {time.monotonic() - began:.1f} s after the command.")
    assert client.wait("puck-2").best.score == 60

    run = f"{first['output']}/runs/{first['best']['name']}"
    refused = site.cluster.seedpod("eval", run, check=False)
    assert (refused.returncode, "--trust-code" in refused.stderr) == (2, True)
    assert site.answer("eval", run, "--trust-code", cwd=code)["mean"] == 20


@pytest.mark.full
def test_requirements_renders_and_more_steps_use_the_stored_code(site, bucket, code):
    write_environment(code, "from gearbox import GAIN")
    wheel = add_wheel(code, "gearbox", "GAIN = 5", requires=["numpy"])
    study = site.study("geared", bucket, {"task": "puck:Puck", "workers": 1}, render={"checkpoint": "latest"})
    client.submit(study, code=code, include=["meshes"], requirements=[wheel])
    assert client.wait("geared").best.score == 100

    write_environment(code, "GAIN = 0")
    study["spec"]["train"]["steps"] = 256
    assert client.submit(study).action == "updated"
    state = client.wait("geared")
    assert (state.succeeded, state.best.step, state.best.score) == (True, 256, 100)
    assert len([name for name in open_store(bucket).names() if name.endswith(".mp4")]) == 2
