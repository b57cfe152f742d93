"""Steps per second of seedpod and its peers on the same recipes, side by side.

In each case every contender is started and warmed up, then frozen. They take turns at timed laps, so that a change in
the machine's speed touches all alike, and the figure is the median lap. After the first round only the fastest peer
goes on. seedpod logs and saves checkpoints meanwhile; the peers do neither.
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
from timed_trainer import Contender

from seedpod_core import __version__
from seedpod_core.orders import SegmentOrder
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import merge

HERE = Path(__file__).resolve().parent

_SHARED = {
    "steps": 100_000_000,
    "environment": {"count": 16, "timeoutSeconds": 3600},  # a frozen simulator is not a hung one
    "network": {"policyLayers": [200, 100], "valueLayers": [200, 100], "activation": "relu", "noise": "stateDependent"},
    "ppo": {"rolloutSteps": 256, "minibatchSize": 512, "epochs": 10, "learningRate": 3e-4},
    "checkpoints": {"every": 16_384},
}
_SMALL = {"policyLayers": [64, 64], "valueLayers": [64, 64], "activation": "tanh", "noise": "gaussian"}
# 26,600 weights in the policy, against the feed-forward one's 26,700.
_MEMORY = {"memory": "lstm", "memorySize": 32, "policyLayers": [128, 80], "valueLayers": [128, 80]}
CASES = {
    "ant": merge(_SHARED, {"task": "AntBulletEnv-v0"}),
    "pendulum": merge(_SHARED, {"task": "Pendulum-v1", "network": _SMALL}),
    "reacher": merge(_SHARED, {"task": "ReacherBulletEnv-v0"}),
    "memory": merge(_SHARED, {"task": "AntBulletEnv-v0", "network": _MEMORY}),
}
PEERS = [
    *("sb3:one-thread", "sb3:two-threads", "sb3:subprocesses"),
    *("sbx:one-thread", "sbx:subprocesses"),
    *("rllib:runners", "rllib:local"),
    *("recurrent:one-thread", "recurrent:subprocesses"),
]
_OWN = {"ant": ["seedpod", "overlap", "physics"], "memory": ["seedpod", "feed-forward"]}


def recipe(case: str, smoke: bool) -> dict[str, Any]:
    tiny = {"environment": {"count": 2}, "ppo": {"rolloutSteps": 32, "minibatchSize": 32, "epochs": 1}}
    return merge(CASES[case], tiny if smoke else {})


def start(name: str, case: str, options: argparse.Namespace) -> Contender:
    block = recipe("ant" if name == "feed-forward" else case, options.smoke)
    train = resolve(merge(block, {"ppo": {"overlap": name == "overlap"}}))
    if name == "physics":
        return Contender([sys.executable, str(HERE / "physics.py")])
    if name in ("seedpod", "overlap", "feed-forward"):
        order = SegmentOrder(output="run", train=train, until=train.steps).model_dump_json()
        return Contender([sys.executable, "-m", "seedpod_trainer.job"], {"SEEDPOD_ORDER": order})
    library, setup = name.split(":")
    python, settings = str(options.peers_environment / "bin" / "python"), train.model_dump_json()
    if library == "rllib":
        sealed = ["unshare", "--net", "--map-root-user"]
        return Contender([*sealed, python, str(HERE / "peers" / "rllib_ppo.py"), setup, settings])
    return Contender([python, str(HERE / "peers" / "baselines.py"), library, setup, settings])


def measure(case: str, options: argparse.Namespace) -> dict[str, Any]:
    own = _OWN.get(case, ["seedpod"])
    peers = [name for name in options.peers if name.startswith("recurrent") == (case == "memory")]
    contenders: dict[str, Contender] = {}
    errors: dict[str, str] = {}
    fastest = None
    with ExitStack() as stack:
        for name in [*peers, *own]:
            try:
                contender = stack.enter_context(closing(start(name, case, options)))
                contender.warm_up()
                _lap(case, name, contender, options.seconds)
            except (OSError, RuntimeError) as error:
                errors[name] = str(error)
                continue
            contenders[name] = contender
            if name in peers:
                *slower, fastest = sorted(filter(None, [fastest, name]), key=lambda peer: contenders[peer].rates[0])
                for peer in slower:
                    contenders[peer].close()
        for _ in range(options.rounds - 1):
            for name in [name for name in (fastest, *own) if name in contenders and name not in errors]:
                try:
                    _lap(case, name, contenders[name], options.seconds)
                except RuntimeError as error:
                    errors[name] = str(error)
    for name, message in errors.items():
        print(f"{case}: {name} failed: {message}", file=sys.stderr)
    return _summary(contenders) | {"errors": errors, "recipe": resolve(recipe(case, options.smoke)).plain()}


def _lap(case: str, name: str, contender: Contender, seconds: float) -> None:
    print(f"{case:<9} {name:<23} {contender.lap(seconds):>8,.0f} steps/s", file=sys.stderr)


def _summary(contenders: dict[str, Contender]) -> dict[str, Any]:
    medians = {name: statistics.median(contender.rates) for name, contender in contenders.items()}
    results = {
        name: {
            "stepsPerSecond": round(medians[name]),
            "laps": [round(rate) for rate in contender.rates],
            "secondsToFirstMark": round(contender.seconds_to_first_mark, 1),
            "secondsToFirstUpdate": round(contender.seconds_to_first_update, 1),
            "mainProcessMB": round(contender.own_memory / 1e6),
            "largestChildMB": round(contender.child_memory / 1e6),
        }
        for name, contender in contenders.items()
    }
    others = [name for name in medians if name != "seedpod" and "seedpod" in medians]
    ratios = {name: round(medians["seedpod"] / medians[name], 2) for name in others}
    return {"contenders": results, "seedpodOver": ratios}


def install_peers(folder: Path) -> list[str]:
    """Make the peers' environment if there is none. Returns the versions in it."""
    python, requirements = folder / "bin" / "python", HERE / "peers" / "requirements.txt"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    listing = "import sys, importlib.metadata as m; print(*(f'{n}=={m.version(n)}' for n in sys.argv[1:]))"
    names = ["stable-baselines3", "sb3-contrib", "sbx-rl", "ray", "torch", "jax"]
    return subprocess.run([python, "-c", listing, *names], check=True, capture_output=True, text=True).stdout.split()


def describe_machine() -> dict[str, Any]:
    details = Path("/proc/cpuinfo")
    models = [line for line in details.read_text().splitlines() if "model name" in line] if details.exists() else []
    return {
        "processor": models[0].partition(": ")[2] if models else platform.processor(),
        "cores": cpu_quota(),
        "busyPercentBefore": psutil.cpu_percent(interval=1),
        "python": platform.python_version(),
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="the set-ups to try; by default all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="the shortest lap")
    parser.add_argument("--smoke", action="store_true", help="tiny rollouts, to see that everything runs")
    parser.add_argument(
        "--peers-environment", type=lambda path: Path(path).absolute(), default=HERE / "peers" / ".venv"
    )
    parser.add_argument("--to", type=Path, help="by default results/speed.json; other cases in the file are kept")
    options = parser.parse_args()
    if options.to is None and not options.smoke:
        options.to = HERE / "results" / "speed.json"
    return options


def main() -> None:
    options = parse_options()
    versions = [f"seedpod=={__version__}", *(install_peers(options.peers_environment) if options.peers else [])]
    results = json.loads(options.to.read_text()) if options.to and options.to.exists() else {}
    for case in options.cases:
        setting = {"date": time.strftime("%Y-%m-%d"), "machine": describe_machine(), "versions": versions}
        result = results[case] = measure(case, options) | setting | {"lapSeconds": options.seconds}
        if options.to:
            options.to.parent.mkdir(parents=True, exist_ok=True)
            options.to.write_text(json.dumps(results, indent=1) + "\n")
        for name, figures in result["contenders"].items():
            ratio = f"seedpod has {result['seedpodOver'][name]:.2f} times that" if name in result["seedpodOver"] else ""
            print(f"{case:<9} {name:<23} {figures['stepsPerSecond']:>8,} steps/s  {ratio}")
    sys.exit(any(results[case]["errors"] for case in options.cases))


if __name__ == "__main__":
    main()
