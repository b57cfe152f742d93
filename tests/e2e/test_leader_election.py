"""Two replicas of the operator and their Lease, on the real API server."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from seedpod_operator.kube.api import Api
from seedpod_operator.kube.kinds import LEASE
from seedpod_operator.runtime.leader_election import (
    LEADING_SECONDS,
    LEASE_NAME,
    LEASE_SECONDS,
    LeaderElection,
    NotLeaderError,
)
from tests.e2e.clusters import eventually
from tests.e2e.fault_proxy import LocalOperator, fault_proxy, leader_and_standby
from tests.e2e.labs import open_lab
from tests.e2e.test_operator_control_plane import assert_each_ran_once


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock(0)


@pytest.fixture
def pair(api, namespace, clock):
    """A leader, and a standby whose clock is a day ahead."""
    leader, standby = LeaderElection(api, namespace, clock), LeaderElection(api, namespace, lambda: clock() + 86400)
    leader.campaign()
    standby.campaign()
    assert (leader.is_leader(), standby.is_leader()) == (True, False)
    return leader, standby


def test_of_replicas_that_start_together_exactly_one_leads(api, namespace, clock):
    replicas = [LeaderElection(api, namespace, clock) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(LeaderElection.campaign, replicas))
    assert sum(replica.is_leader() for replica in replicas) == 1


def test_a_leader_that_renews_keeps_the_lead_and_its_term(pair, clock):
    leader, standby = pair
    for _ in range(5):
        clock.now += LEASE_SECONDS - 1
        standby.campaign()
        leader.campaign()
        assert (leader.is_leader(), standby.is_leader(), leader.term) == (True, False, 1)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_silent_leader_stops_before_the_standby_starts(pair, clock, api, namespace, deleted):
    leader, standby = pair
    if deleted:
        api.delete(LEASE, namespace, LEASE_NAME)
    clock.now = LEADING_SECONDS
    standby.campaign()
    assert (leader.is_leader(), standby.is_leader()) == (False, False)
    clock.now = LEASE_SECONDS
    standby.campaign()
    leader.campaign()
    assert standby.is_leader()
    with pytest.raises(NotLeaderError):
        leader.require_leadership()


def test_a_leader_that_resigns_is_followed_at_once(pair):
    leader, standby = pair
    leader.resign()
    leader.campaign()
    standby.campaign()
    assert (leader.is_leader(), standby.is_leader()) == (False, True)


def test_without_the_right_to_leases_it_works_until_it_sees_another_lead(pair, api, namespace, clock, tmp_path):
    with fault_proxy(api, tmp_path) as proxy:
        replica = LeaderElection(Api.connect(str(proxy.kubeconfig)), namespace, clock)
        proxy.fault = lambda *_: 403
        replica.campaign()
        assert replica.is_leader()
        proxy.fault = lambda *_: None
        replica.campaign()
        assert not replica.is_leader()


def test_the_standby_takes_over_from_a_frozen_leader_and_hands_back_and_no_run_starts_twice(cluster, pod_env):
    with (
        open_lab(cluster, pod_env, operator=False) as lab,
        LocalOperator(cluster.kubeconfig, lab.namespace) as one,
        LocalOperator(cluster.kubeconfig, lab.namespace) as two,
    ):
        first, second = leader_and_standby(one, two)
        lab.scripted_study("shared", {"seed0": "hold", "seed2": "hold"}, seeds=4, parallelism=1)
        (pod,) = lab.running("shared", "seed0")
        assert second.writes() == 0

        first.process.send_signal(signal.SIGSTOP)
        lab.signal(pod, "USR1")
        (pod,) = lab.running("shared", "seed2")
        first.process.send_signal(signal.SIGCONT)
        assert leader_and_standby(one, two) == (second, first)
        writes_at_waking = first.writes()
        lab.edit("shared", seeds=5)
        eventually(lambda: lab.study("shared")["status"]["counts"]["total"] == 5, "the leader to see the edit")
        assert first.writes() == writes_at_waking

        second.process.terminate()
        lab.signal(pod, "USR1")
        assert_each_ran_once(lab, "shared", 5)
        assert first.is_leader()


@pytest.mark.full
def test_a_pass_that_outlasts_the_lead_writes_nothing(cluster, pod_env, tmp_path):
    in_a_pass, lead_is_lost = threading.Event(), threading.Event()

    def hold_the_pass_and_cut_off_the_lease(method, path):
        if path.endswith("/studies/late"):
            in_a_pass.set()
            lead_is_lost.wait(60)
        return 503 if "/leases" in path and in_a_pass.is_set() else None

    with (
        open_lab(cluster, pod_env, operator=False) as lab,
        fault_proxy(cluster.api, tmp_path) as proxy,
        LocalOperator(proxy.kubeconfig, lab.namespace) as operator,
    ):
        proxy.fault = hold_the_pass_and_cut_off_the_lease
        lab.scripted_study("late")
        eventually(lambda: in_a_pass.is_set() and not operator.is_leader(), "the lead to be lost")
        lead_is_lost.set()
        eventually(lambda: 'seconds_count{kind="Study"} 1.0' in operator.get("/metrics")[1], "the pass to end")
        assert proxy.writes == 0
        proxy.fault = lambda *_: None
        assert_each_ran_once(lab, "late", 1)
