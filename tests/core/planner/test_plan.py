"""Retries, edits, videos and limits."""

import re
import subprocess
import sys

import pytest

from seedpod_core.errors import InputError
from seedpod_core.orders import Outcome
from seedpod_core.planner import (
    Retried,
    check_study,
    decode,
    encode,
    fold,
    render_order,
    segment_order,
    study_warnings,
)
from seedpod_core.spec import presets
from tests.core.planner.simulation import Simulation, best_at, rates, study


def always(status):
    return lambda run, until: Outcome(status=status, error="boom") if run.seed == 0 else 1.0


def phases(simulation):
    return [run.phase for run in simulation.state.runs.values()]


def test_a_crashing_run_backs_off_then_fails_alone():
    simulation = Simulation(study(seeds=2, retries={"failures": 3, "backoffSeconds": 10}), always("failed")).finish()
    assert [entry.at for entry in simulation.entries("ended") if entry.run == "seed0"] == [0, 10, 30, 70]
    assert phases(simulation) == ["failed", "complete"]
    assert simulation.state.runs["seed0"].error == "boom"


@pytest.mark.parametrize(("outcome", "tries"), [(Outcome(status="invalid"), 1), (None, 4)])
def test_bad_input_fails_at_once_and_a_lost_outcome_within_a_cap(outcome, tries):
    simulation = Simulation(study(), lambda run, until: outcome).finish()
    assert (len(simulation.entries("started")), phases(simulation)) == (tries, ["failed"])


def test_disruptions_cost_no_retry_but_cannot_spin():
    outcomes = iter([Outcome(status="interrupted")] * 20 + [1.0])
    simulation = Simulation(study(retries={"failures": 0}), lambda run, until: next(outcomes)).finish()
    times = [entry.at for entry in simulation.entries("ended")]
    assert (times[:6], times[-1] - times[-2], phases(simulation)) == ([0, 0, 0, 0, 10, 30], 300, ["complete"])


def test_a_disrupted_run_goes_on_before_new_ones_start():
    simulation = Simulation(study(seeds=3, parallelism=1))
    simulation.end(simulation.state.segments["seed0"], Outcome(status="interrupted", step=100))
    assert [entry.run for entry in simulation.plan()] == ["seed0"]


def test_failed_runs_can_be_tried_again():
    simulation = Simulation(study(seeds=2), always("invalid")).finish()
    simulation.record(Retried())
    simulation.score = lambda run, until: 1.0
    assert [entry.run for entry in simulation.plan()] == ["seed0"]
    assert phases(simulation.finish()) == ["complete", "complete"]


def test_values_that_do_not_fit_together_fail_only_their_own_runs():
    search = {"parameters": {"network.memory": ["none", "lstm"], "ppo.rolloutSteps": [64, 50]}}
    simulation = Simulation(study(search=search)).finish()
    assert phases(simulation) == ["complete"] * 3 + ["failed"]
    assert "does not divide" in list(simulation.state.runs.values())[-1].error


def test_more_seeds_and_steps_apply_to_a_finished_study():
    simulation = Simulation(study(seeds=1)).finish()
    new = simulation.edit(seeds=2, train={"steps": 12_000, "workers": 3})
    assert sorted((entry.run, entry.until) for entry in new[1:]) == [("seed0", 12_000), ("seed1", 12_000)]
    assert segment_order(simulation.state, new[1], "s", simulation.spec, "out").train.workers == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 1}, "seeds no longer has 1"),
        ({"train": {"steps": 8000}}, "train.steps was 9000 and is now 8000"),
        ({"train": {"ppo": {"discount": 0.5}}}, "train.ppo.discount was 0.95 and is now 0.5"),
        ({"train": {"task": "ant"}}, "train.task was 'pendulum'"),
        ({"search": rates(0.1, 0.3)}, "search.parameters.ppo.learningRate was"),
        ({"search": None}, "search was removed"),
        ({"code": {"digest": "0" * 64}}, "code has changed"),
        ({"seeds": [0, 1, 10_000]}, "confirmed the search"),
        ({"seeds": 1500}, "at most 2,000"),
    ],
)
def test_an_edit_that_would_mix_results_is_refused_and_changes_nothing(change, message):
    simulation = Simulation(study(seeds=2, search=rates(0.1, 0.2), confirm={"seeds": 1})).finish()
    length = simulation.state.length
    with pytest.raises(InputError, match=message):
        simulation.edit(**change)
    assert simulation.state.length == length


def test_another_spelling_of_the_same_study_is_no_change():
    simulation = Simulation(study(seeds=2, search=rates(1e-4, 3e-4))).finish()
    new = simulation.edit(seeds=[0, 1], search=rates("1e-4", 3e-4), train={"task": "Pendulum-v1"})
    assert [entry.kind for entry in new] == ["edited", "finished"]


def test_a_preset_is_frozen_when_the_study_is_opened(monkeypatch):
    simulation = Simulation(study(seeds=2, parallelism=1))
    monkeypatch.setitem(presets.PRESETS, "pendulum", {"task": "Pendulum-v1", "ppo": {"discount": 0.1}})
    simulation.state = fold(simulation.ledger)
    segment = simulation.step()[0]
    assert segment_order(simulation.state, segment, "s", simulation.spec, "out").train.ppo.discount == 0.95


def test_videos_are_made_on_the_way_and_of_finished_runs_at_the_end():
    spec = study(search=rates(0.1, 0.01, halving={"graceSteps": 5000}), render={"every": 4000}, parallelism=1)
    simulation = Simulation(spec, best_at(0.1)).finish()
    orders = [render_order(simulation.state, film, "out") for film in simulation.entries("filming")]
    winner, loser = ["out/runs/c00-lr0.1-s0"], ["out/runs/c01-lr0.01-s0"]
    expected = [(winner, 4032), (loser, 4032), (winner, 8000), (winner, "best")]
    assert [(order.runs, order.checkpoint) for order in orders] == expected


def test_names_are_short_and_safe_whatever_the_values():
    values = ["../..", "a b\n{{ x }}", "é" * 300, "$(HOME)", ".", 1e30, -1.5, None, True, {"a": 1}, [1, 2]]
    search = {"parameters": {"environment.args.Ünï/code": values, "environment.args.z": ["x" * 99]}}
    names = list(Simulation(study(search=search, seeds=[2**31 - 1])).state.runs)
    assert len(names) == len(values)
    assert all(re.fullmatch(r"c\d\d(-[a-z0-9]+(\.[0-9][a-z0-9]*)*)*", name) and len(name) <= 48 for name in names)


def test_the_ledger_keeps_odd_errors_and_no_pod_settings():
    error = 'line\n"\u2028' + "x" * 5000 + "the cause"
    spec = study(pods={"image": "private.example/secret"}, output="somewhere")
    ledger = Simulation(spec, lambda run, until: Outcome(status="invalid", error=error)).finish().ledger
    assert decode(encode(ledger)) == ledger
    assert ledger[-2].error.endswith("the cause") and len(ledger[-2].error) <= 400
    assert "secret" not in encode(ledger)


def test_the_ledger_of_the_largest_study_is_small():
    spec = study(search={"parameters": {"ppo.epochs": {"min": 1, "max": 500}}}, seeds=4)
    simulation = Simulation(spec, lambda run, until: 1 / 3).finish()
    assert len(simulation.state.runs) == 2000
    assert len(encode(simulation.ledger)) < 500_000


HUGE = {f"environment.args.{letter}": list(range(100)) for letter in "abcdefghij"}
RANGE = {"min": 1e-4, "max": 1e-2}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"search": {"parameters": HUGE}}, "100,000,000,000,000,000,000 runs"),
        ({"search": {"parameters": {"steps": {"min": 1, "max": 1e12}}}}, "at most 2,000"),
        ({"search": rates(0.1, 0.2, population={"intervalSteps": 1})}, "at most 2,000"),
        ({"seeds": 5, "render": {"every": 1}}, "render.every: this makes 45,000 jobs"),
        ({"seeds": 0}, "seeds: give a count or a list"),
        ({"seeds": [1, 1]}, "1 is listed twice"),
        ({"train": {"seed": 3}}, r"seeds: \[3\]"),
        ({"search": rates(0.1, "1e-1")}, "listed twice"),
        ({"search": rates(-1)}, r"search.parameters.ppo.learningRate: -1 does not fit"),
        ({"search": rates()}, "give a list of values"),
        ({"search": {"parameters": {"ppo.learninRate": [1]}}}, "learningRate"),
        ({"search": {"parameters": {"ppo.learningRate": 0.1}}}, "give a list of values"),
        ({"search": {"parameters": {"ppo.learningRate": RANGE}}}, "a grid needs `points`"),
        ({"search": {"parameters": {"ppo.learningRate": {"min": 2, "max": 1}}}}, "must be below max"),
        ({"search": {"parameters": {"ppo.discount": {"min": 0, "max": 1, "scale": "log"}}}}, "min above 0"),
        ({"search": {"parameters": {"ppo.epochs": {"min": 1.5, "max": 3}}}}, "whole number"),
        ({"search": {"parameters": {"ppo.epochs": [1], "ppo": [{}]}}}, "searched twice"),
        ({"search": {"parameters": {"task": [1, 2]}}}, "list of task names"),
        ({"search": {"parameters": {"seed": [1, 2]}}}, "the seed is not searched"),
        ({"search": rates(0.1, method="tpe")}, "needs `configurations`"),
        ({"search": rates(0.1, 0.2, halving={"graceSteps": 9000})}, "must be below train.steps"),
        ({"search": rates(0.1, population={"intervalSteps": 1000})}, "at least 2"),
        ({"search": {"parameters": {"network.memory": ["gru"]}, "population": {"intervalSteps": 9}}}, "a copy can"),
    ],
)
def test_a_wrong_study_is_refused_with_the_cause(fields, message):
    with pytest.raises(InputError, match=message):
        check_study(study(**fields))


@pytest.mark.parametrize(
    ("evaluation", "warned"), [({}, True), ({"args": {"bonus": 0}}, False), ({"objective": "success"}, False)]
)
def test_searching_environment_arguments_against_the_raw_return_draws_a_warning(evaluation, warned):
    spec = study(search={"parameters": {"environment.args.bonus": [1, 10]}}, train={"evaluation": evaluation})
    assert bool(study_warnings(spec)) == warned
    assert not study_warnings(study(search=rates(0.1, 0.2)))


def test_the_planner_is_light_enough_for_the_operator():
    script = "import sys, seedpod_core.planner; print({'optuna', 'scipy', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
