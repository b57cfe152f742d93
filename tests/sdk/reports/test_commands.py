"""The command that trains a configuration again, read back by a real shell and the real `--set`."""

import json
import subprocess
from random import Random

from seedpod.reports import ConfigResult, RunResult
from seedpod.reports.commands import add_commands
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.spec.files import parse_assignments
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings

TEXTS = ["plain", "max_speed", "arm.left", "a=b", "", " a", "b ", "1e5", "007", "2M", "0x1f", "1_000", "Null", "~"]
TEXTS += ["true", ".inf", "it's", '"q"', "$HOME `x` !", "a: b # c", "[", "{}", "\\n", "\n\t", "é😀", "\u2028\x7f", "-x"]
SCALARS = [*TEXTS, 0, -3, 10**20, 1.0, 1e-7, 1e22, -0.0, True, False, None]


def random_value(random, depth):
    kind = random.choice(["scalar", "scalar", "list", "map"]) if depth else "scalar"
    if kind == "list":
        return [random_value(random, depth - 1) for _ in range(random.randrange(3))]
    return random_map(random, depth - 1) if kind == "map" else random.choice(SCALARS)


def random_map(random, depth=2):
    return {key: random_value(random, depth) for key in random.sample(TEXTS, random.randrange(3))}


def random_config(random):
    environment = {
        "args": random_map(random),
        "wrappers": [{"name": "my:Wrapper", "args": random_map(random)}],
        "policies": {random.choice(TEXTS): random.choice(TEXTS)},
        "timeoutSeconds": random.choice([120, 900]),
    }
    algorithm = random.choice(
        [
            {"ppo": {"learningRate": 1e-5}, "network": {"initialLogStd": None}},
            {"algorithm": "sac", "sac": {"hindsight": False}},
            {"algorithm": "my:Dqn", "algorithmArgs": random_map(random)},
        ]
    )
    task = random.choice(["ant", "pendulum-2017", "my:Task"])
    given = {"task": task, "seed": 3, "environment": environment, "evaluation": {"args": random_map(random)}}
    train = resolve(given | algorithm).plain()
    group = ComparisonGroup(train["task"], "return", "maximize")
    config = ConfigResult("study", "c00", {}, group, train, runs=[RunResult("it's", "", 3, "complete")])
    add_commands([config])
    return config


def test_the_command_gives_back_the_same_settings():
    configs = [random_config(Random(seed)) for seed in range(300)]
    script = "\n".join(["seedpod() { printf '%s\\0' \"$@\"; echo; }", *(config.command for config in configs)])
    printed = subprocess.run(["sh"], input=script.encode(), capture_output=True, check=True).stdout.decode()
    for config, line in zip(configs, printed.split("\0\n")[:-1], strict=True):
        _, task, _, _, _, steps, _, seed, *sets = line.split("\0")
        given = with_settings({"task": task, "steps": steps, "seed": seed}, parse_assignments(sets[1::2]))
        # As JSON, because in Python 1, 1.0 and True are equal.
        assert json.dumps(resolve(given).plain(), sort_keys=True) == json.dumps(config.train, sort_keys=True)
