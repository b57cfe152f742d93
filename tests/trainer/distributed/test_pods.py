"""One run across several processes that find each other through TF_CONFIG."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from seedpod_core.orders import Outcome, SegmentOrder
from seedpod_core.runs import RunStore
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from tests.toys import Aim
from tests.trainer.demonstrations.datasets import demonstrate, say_the_target
from tests.trainer.distributed.addresses import tf_configs
from tests.trainer.runs import ROLLOUT, SMALL, has_checkpoint, numbers_of, state_of, train, wait_for

EVERYTHING = {
    "environment.args": {"delay": 2, "masks": "info"},
    "environment.policies": {"red_*": "red", "blue_*": "blue"},
    "environment.maxEpisodeSteps": 3,
    "network.memory": "gru",
    "network.memorySize": 8,
    "ppo.sequenceLength": 8,
}
CONTINUOUS = {"network.noise": "stateDependent", "ppo.objective": "kl", "ppo.minibatchSize": 80, "ppo.klTarget": 1e-3}


class Pods:
    """Only the chief is given the run's place, so a write by any other would show beside it."""

    def __init__(self, folder, size, sharing, toy, updates, settings, **env):
        self.folder, self.run = folder, folder / "run-0"
        spec = resolve(with_settings({"task": f"tests.toys:{toy}", "steps": updates * ROLLOUT}, SMALL | settings))
        self.processes = []
        for rank, config in enumerate(tf_configs(size)):
            order = SegmentOrder(output=str(folder / f"run-{rank}"), train=spec, until=spec.steps, sharing=sharing)
            own = {
                "SEEDPOD_ORDER": order.model_dump_json(),
                "TF_CONFIG": config,
            }
            own |= {"DIGEST_FILE": str(folder / f"digests-{rank}"), "SEEDPOD_CPUS": "1"}
            line = [sys.executable, "-m", "tests.trainer.distributed.pod", "--outcome", str(folder / f"outcome-{rank}")]
            self.processes.append(subprocess.Popen(line, env=os.environ | own | env))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def statuses(self):
        return [process.wait(200) for process in self.processes]

    def outcome(self, rank):
        return Outcome.model_validate_json((self.folder / f"outcome-{rank}").read_text())

    def digests(self, kind):
        files = [path.read_text().splitlines() for path in sorted(self.folder.glob("digests-*"))]
        return [tuple(digest for what, digest in map(json.loads, lines) if what == kind) for lines in files]


@pytest.mark.parametrize(
    ("size", "sharing", "toy", "settings"),
    [
        (2, "gradients", "Rivals", EVERYTHING),
        (3, "gradients", "Aim", CONTINUOUS),
        (2, "experience", "Rivals", EVERYTHING),
    ],
)
def test_several_pods_make_the_updates_of_one_and_one_can_take_over(tmp_path, size, sharing, toy, settings):
    with Pods(tmp_path, size, sharing, toy, 3, settings) as pods:
        train(toy, tmp_path / "alone", 3, settings)
        assert pods.statuses() == [0] * size
    together, alone = numbers_of(state_of(pods.run)), numbers_of(state_of(tmp_path / "alone"))
    for kind, numbers in together.items():
        np.testing.assert_allclose(numbers, alone[kind], rtol=1e-4, atol=1e-4, err_msg=kind)

    (snapshots,) = set(pods.digests("snapshot"))
    assert len(set(snapshots)) == 3
    assert len(set(pods.digests("state")) - {()}) == 1
    assert len(set().union(*pods.digests("experience"))) == 3 * size
    assert list(tmp_path.glob("run-*")) == [pods.run]
    episodes = [[row["train/episodes"] for row in RunStore(run).metrics()] for run in (pods.run, tmp_path / "alone")]
    assert episodes[0] == episodes[1]
    together, alone = (RunStore(run).metrics()[-1] for run in (pods.run, tmp_path / "alone"))
    names = [name for name in alone if name.startswith("ppo/")]
    assert [together[name] for name in names] == pytest.approx([alone[name] for name in names], rel=1e-2, abs=1e-3)
    if size == 3 and sharing == "gradients":
        assert train(toy, pods.run, 4, settings).resumed_from == 3 * ROLLOUT


@pytest.mark.parametrize(
    ("victim", "number", "sharing", "reason"),
    [
        (1, signal.SIGTERM, "experience", "another pod of this run was told to stop"),
        (1, signal.SIGSTOP, "gradients", "lost a peer: it did not answer for 10 s"),
        (0, signal.SIGKILL, "gradients", "lost a peer"),
    ],
)
def test_the_group_ends_when_one_pod_is_lost(tmp_path, victim, number, sharing, reason):
    train("Faulty", tmp_path / "run-0", 1, settings := {"checkpoints.every": 1, "environment.args.pause": 0.001})
    with Pods(tmp_path, 2, sharing, "Faulty", 10**6, settings, SEEDPOD_PEER_TIMEOUT="10") as pods:
        wait_for(lambda: has_checkpoint(pods.run, 2 * ROLLOUT))
        pods.processes[victim].send_signal(number)
        assert pods.processes[1 - victim].wait(100) == 143
    outcome = pods.outcome(1 - victim)
    assert outcome.status == "interrupted"
    assert reason in outcome.error
    if victim:
        assert state_of(pods.run).step == outcome.step
        assert [row["step"] for row in RunStore(pods.run).metrics()] == list(range(ROLLOUT, outcome.step + 1, ROLLOUT))


def test_a_pod_that_starts_late_is_not_taken_for_a_frozen_one(tmp_path):
    with Pods(tmp_path, 2, "gradients", "Aim", 1, {}, SEEDPOD_PEER_TIMEOUT="8") as pods:
        chief, worker = pods.processes
        worker.send_signal(signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            chief.wait(20)
        worker.send_signal(signal.SIGCONT)
        assert pods.statuses() == [0, 0]


def test_every_pod_starts_from_the_chiefs_clone(tmp_path):
    data = demonstrate(tmp_path / "aim-v0", Aim(), say_the_target)
    with Pods(tmp_path, 2, "gradients", "Aim", 2, {"demonstrations.data": data}) as pods:
        assert pods.statuses() == [0, 0]
    chief, worker = pods.digests("state")
    assert chief == worker
    assert pods.outcome(0).score > -0.2  # answering 0 scores -1.6
