"""Invalid configurations, frozen presets, videos and names, through the whole planner."""

import re
import subprocess
import sys

from seedpod_core.planner import (
    fold,
    render_order,
    segment_order,
)
from seedpod_core.spec import presets
from tests.core.planner.simulation import Simulation, best_at, rates, study


def test_values_that_do_not_fit_together_fail_only_their_own_runs():
    search = {"parameters": {"network.memory": ["none", "lstm"], "ppo.rolloutSteps": [64, 50]}}
    simulation = Simulation(study(search=search)).finish()
    assert simulation.phases() == ["complete"] * 3 + ["failed"]
    assert "does not divide" in list(simulation.state.runs.values())[-1].error


def test_a_preset_is_frozen_when_the_study_is_opened(monkeypatch):
    monkeypatch.setitem(presets.PRESETS, "pendulum", {"task": "Pendulum-v1", "ppo": {"discount": 0.95}})
    simulation = Simulation(study(seeds=2, parallelism=1))
    monkeypatch.setitem(presets.PRESETS, "pendulum", {"task": "Pendulum-v1", "ppo": {"discount": 0.1}})
    simulation.state = fold(simulation.ledger)
    segment = simulation.step()[0]
    assert segment_order(simulation.state, segment, "s", simulation.spec, "out").train.ppo.discount == 0.95


def test_progress_videos_are_rendered_and_only_finished_runs_get_a_final_one():
    spec = study(search=rates(0.1, 0.01, halving={"graceSteps": 5000}), render={"every": 4000}, parallelism=1)
    simulation = Simulation(spec, best_at(0.1)).finish()
    orders = [render_order(simulation.state, job, "out") for job in simulation.entries("filming")]
    winner, loser = ["out/runs/c00-lr0.1-s0"], ["out/runs/c01-lr0.01-s0"]
    expected = [(winner, 4032), (loser, 4032), (winner, 8000), (winner, "best")]
    assert [(order.runs, order.checkpoint) for order in orders] == expected


def test_names_are_short_and_safe_whatever_the_values():
    values = ["../..", "a b\n{{ x }}", "é" * 300, "$(HOME)", ".", 1e30, -1.5, None, True, {"a": 1}, [1, 2]]
    search = {"parameters": {"environment.args.Ünï/code": values, "environment.args.z": ["x" * 99]}}
    names = list(Simulation(study(search=search, seeds=[2**31 - 1])).state.runs)
    assert len(names) == len(values)
    assert all(re.fullmatch(r"c\d\d(-[a-z0-9]+(\.[0-9][a-z0-9]*)*)*", name) and len(name) <= 48 for name in names)


def test_the_planner_imports_no_heavy_library():
    script = "import sys, seedpod_core.planner; print({'optuna', 'scipy', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
