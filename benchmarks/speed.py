"""Steps per second of seedpod and its peers (other libraries) with the same settings, side by side.

For each case, every trainer is started, warmed up and paused. They take turns at timed intervals, so that a change in
the machine's speed affects all alike, and the figure is the median interval. Of the peers, only the fastest in the
first round runs the later rounds. seedpod logs and saves checkpoints meanwhile; the peers do neither.

In the result file, the trainers are under `contenders` and each one's intervals under `laps`.
"""

import argparse
import json
import platform
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import psutil
from timed_trainer import TimedTrainer

from seedpod_core import __version__
from seedpod_core.orders import SegmentOrder
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import merge

HERE = Path(__file__).resolve().parent

_FIXED_RATES = {"learningRate": 3e-4, "discount": 0.99, "gaeLambda": 0.95}  # the peers cannot adapt them
_BASE_SETTINGS = {
    "steps": 100_000_000,
    "environment": {"count": 16, "timeoutSeconds": 3600},  # a paused simulator is not a hung one
    "network": {"policyLayers": [200, 100], "valueLayers": [200, 100], "activation": "relu", "noise": "stateDependent"},
    "ppo": {"rolloutSteps": 256, "minibatchSize": 512, "epochs": 10, **_FIXED_RATES},
    "checkpoints": {"every": 16_384},
}
_SMALL_NETWORK = {"policyLayers": [64, 64], "valueLayers": [64, 64], "activation": "tanh", "noise": "gaussian"}
# 26,600 weights in the policy, against the feed-forward one's 26,700.
_LSTM_NETWORK = {"memory": "lstm", "memorySize": 32, "policyLayers": [128, 80], "valueLayers": [128, 80]}
CASES = {
    "ant": merge(_BASE_SETTINGS, {"task": "AntBulletEnv-v0"}),
    "pendulum": merge(_BASE_SETTINGS, {"task": "Pendulum-v1", "network": _SMALL_NETWORK}),
    "reacher": merge(_BASE_SETTINGS, {"task": "ReacherBulletEnv-v0"}),
    "hopper-v5": merge(_BASE_SETTINGS, {"task": "Hopper-v5", "network": _SMALL_NETWORK}),
    "pixels": {
        "task": "ALE/Pong-v5",
        "steps": 100_000_000,
        "environment": {"count": 16, "timeoutSeconds": 3600},
        "network": {"activation": "relu"},
        "ppo": {"rolloutSteps": 128, "minibatchSize": 256, "epochs": 4, **_FIXED_RATES},
        "checkpoints": {"every": 16_384},
    },
    "memory": merge(_BASE_SETTINGS, {"task": "AntBulletEnv-v0", "network": _LSTM_NETWORK}),
    "sac": {
        "task": "AntBulletEnv-v0",
        "algorithm": "sac",
        "steps": 100_000_000,
        # An argument, even an idle one, selects the public environment in place of seedpod's batched one.
        "environment": {"count": 8, "timeoutSeconds": 3600, "args": {"render_mode": None}},
        "network": {"policyLayers": [256, 256], "valueLayers": [256, 256]},
        "sac": {"learningRate": 3e-4, "discount": 0.99, "batchSize": 256, "updatesPerStep": 1, "warmupSteps": 0},
        "checkpoints": {"every": 16_384},
    },
}
# Each is `library:set-up`. The library `recurrent` is sb3-contrib's RecurrentPPO, which runs only in the case `memory`.
PEERS = [
    "sb3:one-thread",
    "sb3:two-threads",
    "sb3:subprocesses",
    "sbx:one-thread",
    "sbx:subprocesses",
    "rllib:runners",
    "rllib:local",
    "recurrent:one-thread",
    "recurrent:subprocesses",
]
# What is timed besides the peers, where that is more than seedpod as it is.
_OWN_TRAINERS = {"ant": ["seedpod", "no-overlap", "physics"], "memory": ["seedpod", "feed-forward"]}
_SMOKE_SETTINGS = {"environment": {"count": 2}, "ppo": {"rolloutSteps": 32, "minibatchSize": 32, "epochs": 1}}


def case_settings(case: str, smoke: bool) -> dict[str, Any]:
    if not smoke:
        return CASES[case]
    return merge(CASES[case], {"sac": {"batchSize": 8}} if case == "sac" else _SMOKE_SETTINGS)


def start_trainer(name: str, case: str, options: argparse.Namespace) -> TimedTrainer:
    if name == "physics":
        return TimedTrainer([sys.executable, str(HERE / "physics.py")])

    settings = case_settings("ant" if name == "feed-forward" else case, options.smoke)
    train = resolve(merge(settings, {"ppo": {"overlap": False}} if name == "no-overlap" else {}))
    if name in ("seedpod", "no-overlap", "feed-forward"):
        order = SegmentOrder(output="run", train=train, until=train.steps).model_dump_json()
        return TimedTrainer([sys.executable, "-m", "seedpod_trainer.job"], {"SEEDPOD_ORDER": order})

    library, setup = name.split(":")
    python = str(options.peers_environment / "bin" / "python")
    train_json = train.model_dump_json()
    if library == "rllib":
        without_network = ["unshare", "--net", "--map-root-user"]
        return TimedTrainer([*without_network, python, str(HERE / "peers" / "rllib_ppo.py"), setup, train_json])
    return TimedTrainer([python, str(HERE / "peers" / "baselines.py"), library, setup, train_json])


def peers_for(case: str, chosen: list[str]) -> list[str]:
    recurrent = [name for name in chosen if name.startswith("recurrent:")]
    if case == "memory":
        return recurrent
    if case == "pixels":
        return [name for name in chosen if name.startswith("sb3:")]
    if case == "sac":
        return [name for name in chosen if name.startswith(("sb3:", "sbx:"))]
    return [name for name in chosen if name not in recurrent]


def measure(case: str, options: argparse.Namespace) -> dict[str, Any]:
    own_names = _OWN_TRAINERS.get(case, ["seedpod"])
    peer_names = peers_for(case, options.peers)
    trainers: dict[str, TimedTrainer] = {}
    errors: dict[str, str] = {}
    # For SAC, seedpod is compared with each library's fastest set-up, and otherwise with the fastest of all.
    fastest_peers: dict[str, str] = {}
    with ExitStack() as stack:
        for name in [*peer_names, *own_names]:
            try:
                trainer = stack.enter_context(closing(start_trainer(name, case, options)))
                trainer.warm_up()
                _time_and_print(case, name, trainer, options.seconds)
            except (OSError, RuntimeError) as error:
                errors[name] = str(error)
                continue
            trainers[name] = trainer
            if name in peer_names:
                rivalry = name.partition(":")[0] if case == "sac" else "all"
                fastest_peers[rivalry] = _keep_faster(trainers, fastest_peers.get(rivalry), name)

        remaining = [name for name in (*fastest_peers.values(), *own_names) if name in trainers]
        for _ in range(options.rounds - 1):
            for name in remaining:
                if name in errors:
                    continue
                try:
                    _time_and_print(case, name, trainers[name], options.seconds)
                except RuntimeError as error:
                    errors[name] = str(error)
    for name, message in errors.items():
        print(f"{case}: {name} failed: {message}", file=sys.stderr)
    return _summary(trainers) | {"errors": errors, "recipe": resolve(case_settings(case, options.smoke)).plain()}


def _keep_faster(trainers: dict[str, TimedTrainer], fastest_so_far: str | None, latest: str) -> str:
    """End the peer whose first interval was slower, to free its memory, and return the other's name."""
    if fastest_so_far is None:
        return latest
    slower, faster = sorted([fastest_so_far, latest], key=lambda name: trainers[name].rates[0])
    trainers[slower].close()
    return faster


def _time_and_print(case: str, name: str, trainer: TimedTrainer, seconds: float) -> None:
    rate = trainer.time_interval(seconds)
    print(f"{case:<9} {name:<23} {rate:>8,.0f} steps/s", file=sys.stderr)


def _summary(trainers: dict[str, TimedTrainer]) -> dict[str, Any]:
    medians = {name: statistics.median(trainer.rates) for name, trainer in trainers.items()}
    results = {
        name: {
            "stepsPerSecond": round(medians[name]),
            "laps": [round(rate) for rate in trainer.rates],
            "secondsToFirstMark": round(trainer.seconds_to_first_report, 1),
            "secondsToFirstUpdate": round(trainer.seconds_to_first_update, 1),
            "mainProcessMB": round(trainer.main_process_bytes / 1e6),
            "largestChildMB": round(trainer.largest_child_bytes / 1e6),
        }
        for name, trainer in trainers.items()
    }
    ratios = {}
    if "seedpod" in medians:
        ratios = {name: round(medians["seedpod"] / rate, 2) for name, rate in medians.items() if name != "seedpod"}
    return {"contenders": results, "seedpodOver": ratios}


def install_peers(folder: Path) -> list[str]:
    """Make the peers' environment if there is none. Returns the versions in it."""
    python = folder / "bin" / "python"
    requirements = HERE / "peers" / "requirements.txt"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    print_versions = "import sys, importlib.metadata as m; print(*(f'{n}=={m.version(n)}' for n in sys.argv[1:]))"
    names = ["stable-baselines3", "sb3-contrib", "sbx-rl", "ray", "torch", "jax"]
    return subprocess.run(
        [python, "-c", print_versions, *names], check=True, capture_output=True, text=True
    ).stdout.split()


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if "model name" in line:
                return line.partition(": ")[2]
    return platform.processor()


def describe_machine() -> dict[str, Any]:
    return {
        "processor": processor_name(),
        "cores": cpu_quota(),
        "busyPercentBefore": psutil.cpu_percent(interval=1),
        "python": platform.python_version(),
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="the set-ups to try; by default all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="the shortest timed interval")
    parser.add_argument("--smoke", action="store_true", help="tiny rollouts, to see that everything runs")
    parser.add_argument(
        "--peers-environment", type=lambda path: Path(path).absolute(), default=HERE / "peers" / ".venv"
    )
    parser.add_argument("--to", type=Path, help="by default results/speed.json; other cases in the file are kept")
    options = parser.parse_args()
    if options.to is None and not options.smoke:
        options.to = HERE / "results" / "speed.json"
    return options


def print_result(case: str, result: dict[str, Any]) -> None:
    for name, figures in result["contenders"].items():
        line = f"{case:<9} {name:<23} {figures['stepsPerSecond']:>8,} steps/s"
        if name in result["seedpodOver"]:
            line += f"  seedpod has {result['seedpodOver'][name]:.2f} times that"
        print(line)


def main() -> None:
    options = parse_options()
    versions = [f"seedpod=={__version__}"]
    if options.peers:
        versions += install_peers(options.peers_environment)
    results = json.loads(options.to.read_text()) if options.to and options.to.exists() else {}
    for case in options.cases:
        conditions = {"date": time.strftime("%Y-%m-%d"), "machine": describe_machine(), "versions": versions}
        results[case] = measure(case, options) | conditions | {"lapSeconds": options.seconds}
        if options.to:
            options.to.parent.mkdir(parents=True, exist_ok=True)
            options.to.write_text(json.dumps(results, indent=1) + "\n")
        print_result(case, results[case])
    if any(results[case]["errors"] for case in options.cases):
        sys.exit(1)


if __name__ == "__main__":
    main()
