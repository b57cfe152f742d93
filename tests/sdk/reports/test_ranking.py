"""How configurations are scored, ordered and compared."""

import pytest

from seedpod.reports import report
from seedpod_core.orders import Outcome
from seedpod_core.statistics import interval
from tests.core.planner.simulation import rates, study
from tests.sdk.reports.outputs import StoredStudy, rising, stored


def test_the_ranking_is_by_iqm_with_every_seed_and_both_numbers_of_the_winner(grid):
    best, close, far = report(grid).configs
    assert (best.parameters, best.scores, best.iqm) == ({"ppo.learningRate": 0.1}, [100, 101, 102, 103], 101.5)
    assert best.interval == interval(best.scores)
    assert (best.confirmed.scores, close.confirmed) == ([100, 101], None)
    assert (close.best_beats, close.behind, far.best_beats, far.behind) == (11.5 / 16, False, 1, True)
    assert report(grid).best_run.location == f"{grid}/runs/c01-lr0.1-s3"
    assert "too few seeds to tell it from c02-lr0.099" in report(grid).table()


def test_three_seeds_are_too_few_however_wide_the_gap(location):
    results = report(stored(location, seeds=3, search=rates(0.001, 1.0)))
    assert results.configs[1].best_beats == 1
    assert "With 3 seeds there are too few to tell" in results.table()


def test_a_lower_score_can_be_the_better(tmp_path):
    results = report(stored(tmp_path, seeds=2, search=rates(0.1, 0.01), train={"evaluation": {"goal": "minimize"}}))
    assert (results.best.scores, results.best_run.seed, results.configs[1].best_beats) == ([10, 11], 0, 1)


def test_failed_and_collapsed_runs_are_flagged_and_kept(tmp_path):
    def curve(run, step):
        if run.name == "c01-lr0.1-s1":
            return Outcome(status="invalid", error="it diverged")
        return 0.0 if run.name == "c00-lr0.05-s0" and step > 8000 else rising(run, step)

    results = report(stored(tmp_path, curve, seeds=2, search=rates(0.05, 0.1)))
    assert [(config.scores, config.flags) for config in results.configs] == [
        ([0, 51], ["1 collapsed"]),
        ([100], ["1 failed"]),
    ]
    assert (results.status, len(results.frame())) == ("failed", 4)
    assert "100 failed" in results.table()
    assert "it diverged" in results.html()


def test_a_stopped_configuration_is_not_compared_at_unequal_steps(tmp_path):
    def curve(run, step):
        return rising(run, step) if step <= 4500 else -1.0

    results = report(stored(tmp_path, curve, search=rates(0.01, 0.1, halving={"graceSteps": 4500})))
    found = [(config.steps, config.iqm, config.best_beats, config.phase) for config in results.configs]
    assert found == [(9000, -1, None, "complete"), (4500, 5, None, "stopped")]


def test_each_task_is_ranked_by_itself(tmp_path):
    results = report(stored(tmp_path, search={"parameters": {"task": ["ant", "cartpole"], "ppo.learningRate": [1, 2]}}))
    ranked = [(config.comparison_group.task, config.rank, config.iqm) for config in results.configs]
    assert ranked == [
        ("AntBulletEnv-v0", 1, 2000),
        ("AntBulletEnv-v0", 2, 1000),
        ("CartPole-v1", 1, 2000),
        ("CartPole-v1", 2, 1000),
    ]


def test_runs_in_mid_segment_are_ranked_at_an_evaluation_that_they_share(tmp_path):
    live = StoredStudy(tmp_path, study(seeds=2), rising)
    live.output.save(live.ledger)
    for run, until in zip(live.state.runs.values(), (2700, 5400), strict=True):
        live.score(run, until)
    for result in tmp_path.glob("runs/*/results/*"):
        result.unlink()
    best = report(tmp_path).best
    assert (best.steps, best.scores, best.flags) == (2700, pytest.approx([3, 3.3]), ["running"])
