"""Which segments share a job."""

from collections import Counter
from random import Random

import pytest

from seedpod_core.planner import Ended, LedgerState, advance, fold
from seedpod_core.planner.entries import decode, encode
from tests.core.planner.simulation import rates, study


def jobs(state):
    grouped = {}
    for segment in state.segments.values():
        grouped.setdefault(segment.pack or segment.run, []).append(segment)
    return list(grouped.values())


def end(state, job, status="complete"):
    return state.record(
        Ended(run=each.run, number=each.number, status=status, step=each.until, score=0) for each in job
    )


def test_a_pack_is_filled_across_configurations_and_parallelism_counts_packs():
    state = LedgerState()
    advance(study(seeds=2, parallelism=2, search=rates(0.1, 0.2, 0.3, 0.4)), state, runs_per_job=3)
    assert [len(job) for job in jobs(state)] == [3, 3]


def test_a_pack_that_may_have_started_takes_no_more():
    state = LedgerState()
    advance(study(seeds=2), state, runs_per_job=3)
    advance(study(seeds=3), state, runs_per_job=3)
    assert [[segment.run for segment in job] for job in jobs(state)] == [["seed0", "seed1"], ["seed2"]]


def test_a_run_that_failed_is_tried_again_alone():
    spec = study(seeds=6, parallelism=2, retries={"backoffSeconds": 0})
    state = LedgerState()
    advance(spec, state, runs_per_job=3)
    first, second = jobs(state)
    end(state, first[:1], "failed")
    end(state, first[1:] + second, "interrupted")
    advance(spec, state, runs_per_job=6)
    assert sorted(len(job) for job in jobs(state)) == [1, 5]


def test_a_ledger_without_packs_has_no_new_key():
    assert "pack" not in encode(advance(study(seeds=2), LedgerState()))


@pytest.mark.parametrize("seed", range(10))
def test_whatever_fails_every_run_ends_and_the_limits_hold(seed):
    random = Random(seed)
    search = rates(0.1, 0.2, 0.3, 0.4, halving={"graceSteps": 1000})
    spec = study(
        seeds=3, parallelism=random.randint(1, 3), search=search, retries={"failures": 99, "backoffSeconds": 0}
    )
    state = LedgerState()
    ledger = []
    while not state.finished:
        ledger += advance(spec, state, runs_per_job=random.randint(1, 4))
        running = jobs(state)
        assert len(running) <= spec.parallelism
        assert state.finished or running
        for segment in random.choice(running) if running else []:
            ledger += end(state, [segment], random.choice(["complete", "complete", "failed", "interrupted"]))
    assert {run.phase for run in fold(decode(encode(ledger))).runs.values()} == {"complete", "stopped"}
    assert max(Counter(entry.pack for entry in ledger if getattr(entry, "pack", None)).values()) <= 4
