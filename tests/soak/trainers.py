"""`seedpod train` in processes that are cheap to start, and that can be watched and killed."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.core.runs.builders import eventually

ROLLOUT = 32
INTERVAL = 8 * ROLLOUT
SAC_ROLLOUT = 256
TINY = {
    "steps": 10**9,
    "workers": 1,
    "environment.count": 2,
    "network.policyLayers": [8],
    "network.valueLayers": [8],
    "ppo.rolloutSteps": ROLLOUT // 2,
    "ppo.epochs": 1,
    "evaluation.every": 3 * INTERVAL,
    "evaluation.episodes": 1,
    "checkpoints.every": INTERVAL,
}
TINY_SAC = {key: value for key, value in TINY.items() if not key.startswith("ppo.")} | {
    "algorithm": "sac",
    "sac.batchSize": 8,
    "sac.warmupSteps": 0,
    "sac.bufferSize": 8_000,  # small enough that old chunks are pruned
    "evaluation.every": 6 * SAC_ROLLOUT,
    "checkpoints.every": 2 * SAC_ROLLOUT,
}
_STORAGE_EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "http.client.send")

# Each trainer is a fork of a process that has imported TensorFlow but never used it, which saves most of a start.
_processes = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_processes.set_forkserver_preload(
    [
        "seedpod_trainer.networks.runtime",
        "seedpod_trainer.run.segment",
        "seedpod_core.store.gcs",
        "seedpod_core.store.s3",
        "seedpod.cli.app",
    ]
)


class StepLog:
    """A statistics writer that tells how far training really got. Its pause stands in for a task that takes time."""

    def __init__(self, run):
        self.file = open(os.environ["STEP_LOG_FILE"], "a", buffering=1)  # noqa: SIM115
        self.pause = float(os.environ["STEP_LOG_PAUSE"])
        print(run.resumed_from, file=self.file)

    def scalars(self, step, values):
        print(step, file=self.file)
        time.sleep(self.pause)


def _die_at_operation(count):
    def hook(event, arguments):
        nonlocal count
        if event in _STORAGE_EVENTS and threading.current_thread().name == "seedpod-uploads":
            count -= 1
            if count == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def _train(arguments, environment, log, kill_at_operation):
    from seedpod.cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    with open(log, "w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    if kill_at_operation:
        _die_at_operation(kill_at_operation)
    sys.argv = ["seedpod", *arguments]
    main()


class Trainer:
    """One `seedpod train` process.

    With `kill_at_operation`, it is killed just before its upload thread's nth operation on a file or a socket.
    """

    def __init__(self, location, scratch, settings=TINY, task="cartpole", pause=0.04, kill_at_operation=None):
        self._log = Path(scratch, "log")
        self._step_log = Path(scratch, "steps")
        self._step_log.write_text("")
        settings = settings | {"logging.writers": f"[{{name: '{__name__}:StepLog'}}]"}
        arguments = ["train", task, "--out", location, *(f"--set={key}={value}" for key, value in settings.items())]
        environment = os.environ | {"STEP_LOG_FILE": str(self._step_log), "STEP_LOG_PAUSE": str(pause)}
        # Each restart would otherwise spend most of its time compiling the same update.
        environment["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory={Path(scratch, 'xla')}"
        self._process = _processes.Process(target=_train, args=(arguments, environment, self._log, kill_at_operation))
        self._process.start()
        self.children = set()
        self.shared_memory = set()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.join()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def alive(self):
        return self._process.is_alive()

    def steps(self):
        """The step that it started from, then each step that it has reported."""
        return list(map(int, self._step_log.read_text().split("\n")[:-1]))

    def observe(self):
        """Note what it has started and mapped, to look for afterwards."""
        with suppress(psutil.Error, OSError):
            self.children |= set(psutil.Process(self._process.pid).children(recursive=True))
            maps = Path(f"/proc/{self._process.pid}/maps").read_text().split()
            self.shared_memory |= {word for word in maps if word.startswith("/dev/shm/")}

    def wait_for_updates(self, count):
        eventually(lambda: len(self.steps()) > count or not self.alive, 280)
        self.observe()

    def usage(self):
        """The resident bytes and the CPU seconds of the trainer and its simulators."""
        self.observe()
        processes = [psutil.Process(self._process.pid), *filter(is_running, self.children)]
        memory_bytes = sum(process.memory_info().rss for process in processes)
        times = [process.cpu_times() for process in processes]
        return memory_bytes, sum(cpu.user + cpu.system for cpu in times)

    def end(self, signal_number=None):
        """Send a signal, or with none just wait. Returns the exit status."""
        if signal_number and self.alive:
            self.observe()
            os.kill(self._process.pid, signal_number)
        self._process.join(280)
        return self._process.exitcode

    def assert_nothing_is_left(self):
        eventually(lambda: not any(map(is_running, self.children)), 60)
        assert not any(map(os.path.exists, self.shared_memory))


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
