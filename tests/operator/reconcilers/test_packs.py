"""Studies whose runs share pods."""

import json
from itertools import count

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import Ended
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.ledger.config_maps import read_entries
from seedpod_operator.workloads.packs import runs_of
from tests.operator.failing_api import Killed
from tests.operator.objects import RUNNING, exited
from tests.operator.simulated_cluster import SimulatedCluster

DONE = {"status": "complete", "step": 64, "score": 1}
CUT = {"status": "interrupted", "step": 32}
NOT_ITS_TURN = "Disrupted: Its pod ended before its turn."

ENDS = {
    "one crashes, and one is wrong": (
        exited(
            0,
            status="complete",
            runs=[{"status": "failed", "error": "boom"}, DONE, {"status": "invalid", "error": "no"}],
        ),
        [("failed", 0, "Crashed: boom"), ("complete", 64, None), ("invalid", 0, "BadSettings: no")],
    ),
    "killed": (
        exited(137, status="interrupted", runs=[DONE, CUT]),
        [
            ("complete", 64, None),
            ("interrupted", 32, "Disrupted: The program was ended by SIGKILL."),
            ("interrupted", 0, NOT_ITS_TURN),
        ],
    ),
    "out of memory": (
        exited(137, reason="OOMKilled", status="interrupted", runs=[DONE, CUT]),
        [
            ("complete", 64, None),
            ("failed", 32, "OOMKilled: The pod ran out of memory. Raise pods.memory."),
            ("interrupted", 0, NOT_ITS_TURN),
        ],
    ),
    "an older image": (exited(2, status="invalid", error="old"), [("invalid", 0, "BadSettings: old")] * 3),
    "no message": (exited(0), [("lost", 0, None)] * 3),
}


def packed(folder, **spec):
    return SimulatedCluster(folder, **{"seeds": 3, "pods": {"runsPerPod": 3}} | spec)


def endings(cluster):
    entries = read_entries(cluster.api, cluster.study)
    return [(entry.status, entry.step, entry.error) for entry in entries if isinstance(entry, Ended)]


@pytest.mark.parametrize(("state", "expected"), ENDS.values(), ids=ENDS)
def test_each_run_has_its_own_end(tmp_path, state, expected):
    cluster = packed(tmp_path)
    operator = cluster.start_training()
    (job,) = cluster.training_workloads()
    cluster.add_pod(job, state)
    cluster.reconcile(operator)
    assert endings(cluster) == expected


def test_suspension_keeps_what_has_finished_and_resuming_packs_the_rest(tmp_path):
    cluster = packed(tmp_path)
    operator = cluster.start_training()
    (job,) = cluster.training_workloads()
    cluster.edit(suspend=True)
    cluster.reconcile(operator)
    cluster.add_pod(job, exited(143, status="interrupted", runs=[DONE, CUT]))
    cluster.reconcile(operator)
    assert endings(cluster) == [("complete", 64, None), ("interrupted", 32, None), ("interrupted", 0, None)]
    cluster.edit(suspend=False)
    cluster.reconcile(operator)
    assert [sorted(runs_of(workload)) for workload in cluster.training_workloads()] == [["seed1", "seed2"]]


def test_a_deleted_pack_is_not_made_again_while_its_pod_still_trains(tmp_path):
    cluster = packed(tmp_path)
    operator = cluster.start_training()
    (job,) = cluster.training_workloads()
    cluster.add_pod(job, RUNNING)
    del cluster.api.objects["Job", job["metadata"]["name"]]
    cluster.reconcile(operator)
    assert not cluster.training_workloads()
    cluster.add_pod(job, exited(143))
    cluster.reconcile(operator)
    assert cluster.trained() == ["seed0", "seed1", "seed2"] * 2


def test_no_run_is_started_twice_whichever_write_is_the_last(tmp_path):
    for write in count(1):
        cluster = packed(tmp_path / str(write), seeds=5)

        def kill(cluster=cluster, write=write):
            if cluster.api.writes == write:
                raise Killed

        cluster.api.after_write = kill
        assert cluster.finish()["counts"]["succeeded"] == 5
        assert cluster.trained() == [f"seed{seed}" for seed in range(5)]
        if cluster.api.writes < write:
            break
    assert sum("seedpod.dev/pack" in json.dumps(body) for body in cluster.api.created) == 2


def test_a_pod_cannot_be_both_shared_and_one_of_several():
    with pytest.raises(InputError, match="Leave one of them out"):
        PodsSpec.parse({"count": 2, "runsPerPod": 2})
