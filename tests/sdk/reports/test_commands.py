"""The command and the file that train a configuration again, read back by a real shell and the real `--set`."""

import json
import subprocess
from random import Random

import pytest

from seedpod.reports import ConfigResult, RunResult, report
from seedpod.reports.commands import train_command, train_file
from seedpod.reports.settings import spelled_out
from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.spec.files import load_train_block, parse_assignments
from seedpod_core.spec.presets import PRESETS, resolve
from seedpod_core.spec.settings import with_settings
from tests.core.planner.simulation import rates
from tests.sdk.reports.outputs import stored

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
    given["evaluation"]["every"] = random.choice([None, 500])
    train = resolve(given | algorithm).plain()
    group = ComparisonGroup(train["task"], "return", "maximize")
    config = ConfigResult("study", "c00", {}, group, train, runs=[RunResult("it's", "", 3, "complete")])
    config.settings = spelled_out(train)
    config.command = train_command(config)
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


def test_the_file_gives_back_the_same_settings(tmp_path):
    for config in (random_config(Random(seed)) for seed in range(40)):
        (tmp_path / "run.yaml").write_text(train_file(config))
        repeated = resolve(load_train_block(tmp_path / "run.yaml")).plain()
        assert json.dumps(repeated, sort_keys=True) == json.dumps(config.train, sort_keys=True)


def test_the_file_leans_on_no_preset(tmp_path, monkeypatch):
    results = report(stored(tmp_path / "out", seeds=1), to=tmp_path / "best.yaml")
    changed = {"network": {"policyLayers": [7]}, "ppo": {"epochs": 1}, "evaluation": {"every": 5, "opponent": "self"}}
    monkeypatch.setitem(PRESETS, "pendulum", PRESETS["pendulum"] | changed)
    assert resolve(load_train_block(tmp_path / "best.yaml")).plain() == results.best.train


def test_the_file_replaces_only_an_earlier_one(grid, tmp_path):
    for _ in range(2):
        report(grid, to=tmp_path / "best.yaml")
    (tmp_path / "study.yaml").write_text("kind: Study")
    with pytest.raises(InputError, match="was not written by a report"):
        report(grid, to=tmp_path / "study.yaml")
    assert (tmp_path / "study.yaml").read_text() == "kind: Study"


def test_the_page_holds_no_absolute_path_and_says_when_a_repeat_will_differ(grid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = report(stored(tmp_path / "out", search=rates(0.01, 0.1, population={"intervalSteps": 4500})))
    copy = next(config for config in results.configs if config.parent)
    assert f"initFrom.run=out/runs/{copy.runs[0].parent} " in copy.command
    assert f"seedpod eval out/runs/{results.best_run.name}<" in results.html()
    assert str(tmp_path) not in results.html()

    halved = report(stored(tmp_path / "halved", search=rates(0.01, 0.1, halving={"graceSteps": 4500})))
    assert "stopped and resumed at step 4.5k" in halved.html()
    assert "stopped and resumed" not in report(grid).html()
