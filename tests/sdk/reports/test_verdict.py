"""The verdict names every failure, and never claims what the table contradicts."""

import math
from copy import deepcopy
from random import Random

import pytest

from seedpod.reports import ConfigResult, Point, RunResult, report
from seedpod.reports.ranking import rank
from seedpod.reports.verdict import verdict
from seedpod_core.orders import Outcome
from seedpod_core.planner.configurations import ComparisonGroup
from tests.core.planner.simulation import rates
from tests.sdk.reports.outputs import rising, stored

CRASH = Outcome(status="invalid", error="it crashed")


def in_every_form(results, text):
    forms = [results.table(), results.html(), results._repr_html_(), results.plain()["verdict"][0]]
    return all(text in form for form in forms)


def test_more_failures_rank_lower_however_the_survivors_score(tmp_path):
    def curve(run, step):
        survivors = 5 if run.configuration.name == "c00-lr0.01" else 1
        return rising(run, step) if run.seed < survivors else CRASH

    results = report(stored(tmp_path, curve, seeds=8, search=rates(0.01, 0.1)))
    assert [(config.failed, config.iqm) for config in results.configs] == [(3, 12), (7, 100)]
    assert in_every_form(results, "3 of the 8 seeds of c00-lr0.01 failed. 7 of the 8 seeds of c01-lr0.1 failed.")
    assert "The IQM of c01-lr0.1 is better, but leaves out the seeds that failed." in results.table()


def test_a_finalist_whose_seeds_all_crashed_wins_nothing(tmp_path):
    def curve(run, step):
        return rising(run, step) if step <= 4500 else CRASH

    results = report(stored(tmp_path, curve, seeds=4, search=rates(0.01, 0.1, halving={"graceSteps": 4500})))
    assert [(config.name, config.iqm) for config in results.configs] == [("c00-lr0.01", 5.75), ("c01-lr0.1", None)]
    assert in_every_form(results, "All 4 seeds of c01-lr0.1 failed after 4.5k steps.")
    assert "leads" not in results.table()


@pytest.mark.parametrize(("failures", "words"), [(3, "3 of the 5 fresh seeds"), (5, "All 5 fresh seeds")])
def test_the_survivors_of_a_confirmation_are_not_the_number_to_quote(tmp_path, failures, words):
    def curve(run, step):
        return CRASH if 10_000 <= run.seed < 10_000 + failures else rising(run, step)

    results = report(stored(tmp_path, curve, search=rates(0.01, 0.1), confirm={"seeds": 5}))
    assert in_every_form(results, f"{words} of c01-lr0.1 failed.")
    assert "quote" not in results.table()
    assert results.plain()["configs"][0]["confirmed"]["failed"] == failures


def test_fresh_seeds_that_reverse_the_order_are_mentioned(tmp_path):
    def curve(run, step):
        return CRASH if run.name == "c01-lr0.1-s10000" else rising(run, step)

    results = report(stored(tmp_path, curve, search=rates(0.01, 0.1), confirm={"top": 2, "seeds": 2}))
    assert "On fresh seeds it ranks below c00-lr0.01." in results.table()


def test_configurations_that_trained_to_their_own_ends_are_ranked_by_score(tmp_path):
    def curve(run, step):
        return 500.0 if run.configuration.steps == 9000 else 9.9

    results = report(stored(tmp_path, curve, search={"parameters": {"steps": [9000, 18000]}}))
    assert [(config.iqm, config.best_beats) for config in results.configs] == [(500, None), (9.9, 1)]
    assert "The budgets are unequal, from 9k to 18k steps" in results.table()
    assert results.table().splitlines()[1].split()[:4] == ["#", "name", "budget", "steps"]
    assert "not comparable" not in results.html()


def random_run(random, seed, last_step, level, fresh=False):
    """A run that has come as far as `last_step`, or is on its way there, or failed on its way there."""
    phase = random.choice(["complete"] * 5 + ["failed", "running"])
    reached = last_step if phase == "complete" else random.randrange(5, last_step, 5)
    curve = [Point(step, 0, level + random.choice([0, 1, random.random()])) for step in range(5, reached + 1, 5)]
    scores = {point.step: point.score for point in curve if point.step % 20 == 0}
    return RunResult(f"s{seed}", f"s{seed}", seed, phase, fresh, scores=scores, curve=curve)


def random_configs(random):
    group = ComparisonGroup("task", "return", random.choice(["maximize", "minimize"]))
    seeds = random.choice([1, 2, 4, 5, 8])
    configs = []
    for index in range(random.randint(1, 5)):
        budget = random.choice([40, 40, 60])
        stopped = random.random() < 0.25
        level = random.choice([-9, 0, 0, 9])
        environment = {"args": {}, "wrappers": [], "maxEpisodeSteps": None}
        train = {"steps": budget, "environment": environment, "evaluation": {"args": {}}}
        config = ConfigResult("study", f"c{index}", {}, group, train, stopped, label=f"c{index}")
        config.runs = [random_run(random, seed, 20 if stopped else budget, level) for seed in range(seeds)]
        if not stopped and random.random() < 0.4:
            config.runs += [random_run(random, 100 + seed, budget, level, fresh=True) for seed in range(3)]
        configs.append(config)
    return configs


def ranking_of(configs):
    [ranked] = rank(deepcopy(configs)).values()
    return ranked


def test_failing_a_seed_never_raises_a_configurations_rank():
    falls = 0
    for seed in range(400):
        random = Random(seed)
        configs = random_configs(random)
        before = [config.name for config in ranking_of(configs)]
        victim = random.choice(configs)
        random.choice(victim.runs).phase = "failed"  # it keeps the scores of its earlier segments
        after = [config.name for config in ranking_of(configs)]
        assert after.index(victim.name) >= before.index(victim.name), seed
        falls += after != before
    assert falls > 20


def test_the_verdict_never_claims_what_the_table_contradicts():
    claims = set()
    for seed in range(400):
        best, *others = ranked = ranking_of(random_configs(Random(seed)))
        headline, *rest = verdict(ranked)
        text = " ".join(rest)
        compared = [config for config in others if config.best_beats is not None]
        sign = best.comparison_group.sign
        failed = {run.name + config.name for config in ranked for run in config.runs if run.phase == "failed"}
        assert ("failed" in headline) == bool(failed), seed
        assert all(run.score is None for config in ranked for run in config.runs if run.phase == "failed")
        assert ("ranks first" in headline) == bool(others and best.scores), seed
        assert ("It leads" in text) == any(config.behind for config in compared), seed
        assert ("It leads the other" in text or "It leads all" in text) <= all(c.behind for c in compared), seed
        assert ("is better" in text) == any(sign * config.iqm > sign * best.iqm for config in compared), seed
        assert ("it loses to" in text) == any(config.best_beats < 0.5 for config in compared), seed
        assert ("unequal" in text) == any(config.steps != best.steps for config in compared), seed
        for config in compared:
            assert config.steps == best.steps or (config.steps, best.steps) == (
                config.train["steps"],
                best.train["steps"],
            )
            assert config.failed or sign * config.iqm <= sign * best.iqm or math.isclose(config.iqm, best.iqm), seed
        if "to quote" in text:
            assert all(run.phase != "failed" for run in best.runs), seed
            assert len(best.confirmed.scores) == 3, seed
        claims |= {claim for claim in ("It leads", "is better", "loses to", "unequal", "to quote") if claim in text}
    assert len(claims) == 5
