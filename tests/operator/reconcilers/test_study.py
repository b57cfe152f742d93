"""Whole studies through the reconciler, cut short or overtaken at every write in turn."""

import io
import json
from contextlib import redirect_stdout, suppress
from itertools import count

import pytest

from seedpod_core.planner import Ended, fold
from seedpod_core.study_output import StudyOutput
from seedpod_operator import ledger_job
from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import CONFIG_MAP, JOB, STUDY, ApiError
from seedpod_operator.ledger import config_maps as ledger
from seedpod_operator.reconcilers.context import Cluster
from seedpod_operator.reconcilers.study import StudyReconciler
from seedpod_operator.runtime.informer import trimmed
from seedpod_operator.workloads.children import Snapshot
from tests.operator.failing_api import FragileApi, Killed
from tests.operator.objects import exited

TEMPLATES = Templates()


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(ledger, "_FULL", 200)


class World:
    """A Study, a node on which every job ends at once, and the real ledger job working on a folder."""

    def __init__(self, folder, **spec):
        self.api, self.folder = FragileApi(), folder
        folder.mkdir(exist_ok=True)
        spec = {"output": "pvc://claim/out", "train": {"task": "cartpole"}, "seeds": 2, "parallelism": 1, **spec}
        metadata = {"name": "s", "namespace": "n"}
        self.api.put({"apiVersion": STUDY.api_version, "kind": "Study", "metadata": metadata, "spec": spec})

    @property
    def study(self):
        return self.api.get(STUDY, "n", "s")

    def operator(self):
        return StudyReconciler(Cluster(self.api, Settings(), TEMPLATES, lambda: False, list), "n")

    def snapshot(self):
        return Snapshot([trimmed(item) for (kind, _), item in self.api.objects.items() if kind in ("Job", "Pod")])

    def reconcile(self, operator, snapshot=None):
        return operator.reconcile(self.study, snapshot or self.snapshot(), self.api.now)

    def run_jobs(self):
        for job in self.api.list(JOB, "n"):
            metadata, pod = job["metadata"], job["spec"]["template"]
            if ("Pod", metadata["name"]) not in self.api.objects:
                state = self._carry_out(metadata["name"], pod["spec"]["containers"][0])
                identity = {"name": metadata["name"], "namespace": "n", "ownerReferences": [{"uid": metadata["uid"]}]}
                status = {"containerStatuses": [{"name": names.CONTAINER, "state": state}]}
                self.api.put({"kind": "Pod", "metadata": pod["metadata"] | identity, "status": status})

    def _carry_out(self, name, container):
        if "seedpod_trainer.job" in container["command"]:
            order = json.loads(next(each["value"] for each in container["env"] if each["name"] == "SEEDPOD_ORDER"))
            return exited(0, status="complete", step=order.get("until", 0), score=1)
        action, first, second = container["command"][-3:]
        if action == "save":
            first = self.folder / name
            first.mkdir(exist_ok=True)
            for page in self.api.list(CONFIG_MAP, "n"):
                for file, text in page["data"].items():
                    (first / file).write_text(text)
        outcome = self.folder / "outcome"
        with redirect_stdout(io.StringIO()) as log:
            code = ledger_job.main(["--outcome", str(outcome), str(self.folder / "out"), action, str(first), second])
        self.api.logs[name] = log.getvalue()
        return exited(code, text=outcome.read_text())

    def finish(self, operator=None):
        operator = operator or self.operator()
        for _ in range(100):
            try:
                with suppress(ApiError):
                    self.reconcile(operator)
            except Killed:
                operator = self.operator()
            if (
                self.study.get("status", {}).get("phase") in ("Succeeded", "Failed", "Invalid")
                and not self.snapshot().items
            ):
                return self.study["status"]
            self.run_jobs()
        pytest.fail(f"the study did not end: {self.study.get('status')}")

    def trained(self):
        labels = [body["metadata"]["labels"] for body in self.api.created if body["kind"] == "Job"]
        return [each[names.RUN] for each in labels if names.RUN in each]


@pytest.mark.parametrize("fault", ["killed", "unanswered", "overtaken"])
def test_no_run_is_started_twice_or_forgotten_whichever_write_is_the_last(tmp_path, fault):
    for write in count(1):
        world = World(tmp_path / str(write))

        def strike(world=world, write=write):
            if world.api.writes != write:
                return
            if fault != "overtaken":
                raise Killed if fault == "killed" else ApiError(0, "the answer was lost")
            world.reconcile(world.operator())

        world.api.after_write = strike
        assert world.finish()["progress"] == "2/2"
        assert world.trained() == ["seed0", "seed1"]
        entries = ledger.read_entries(world.api, world.study)
        assert StudyOutput(world.folder / "out").load() == entries
        assert [entry.run for entry in entries if isinstance(entry, Ended)] == ["seed0", "seed1"]
        if world.api.writes < write:
            break
    assert write > 15


def test_an_operator_with_a_stale_cache_repeats_nothing_and_deletes_nothing_that_is_owed(tmp_path):
    world = World(tmp_path, seeds=3)
    current, lagging, snapshots = world.operator(), world.operator(), [Snapshot()] * 2
    for _ in range(8):
        world.reconcile(current)
        world.run_jobs()
        snapshots.append(world.snapshot())
        world.reconcile(lagging, snapshots[-3])
    assert world.finish()["phase"] == "Succeeded"
    assert world.trained() == ["seed0", "seed1", "seed2"]


def test_a_settled_study_is_left_alone(tmp_path):
    world = World(tmp_path, render={})
    world.finish()
    writes = world.api.writes
    world.api.now += 3600
    assert world.reconcile(world.operator()) is None
    assert world.api.writes == writes


@pytest.mark.parametrize("lost", [0, -1])
def test_a_lost_page_of_the_ledger_is_made_good_from_the_output(tmp_path, lost):
    world = World(tmp_path)
    operator = world.operator()
    world.finish(operator)
    del world.api.objects["ConfigMap", world.api.list(CONFIG_MAP, "n")[lost]["metadata"]["name"]]
    world.reconcile(world.operator())
    assert world.finish()["phase"] == "Succeeded"
    assert world.trained() == ["seed0", "seed1"]
    assert fold(ledger.read_entries(world.api, world.study)).finished


def test_a_refused_workload_is_reported_and_meets_the_start_deadline(tmp_path, monkeypatch):
    world = World(tmp_path, pods={"startDeadlineSeconds": 60})
    operator, create = world.operator(), world.api.create

    def refuse(body):
        if body["kind"] == "Job":
            raise ApiError(403, "exceeded quota: few, requested: count/jobs.batch=1")
        return create(body)

    monkeypatch.setattr(world.api, "create", refuse)
    assert world.reconcile(operator) == world.api.now + 5
    assert (world.study["status"]["phase"], world.study["status"]["conditions"][1]["reason"]) == (
        "Stalled",
        "QuotaExceeded",
    )
    world.api.now += 61
    status = world.finish(operator)
    assert status["phase"] == "Failed"
    assert "startDeadlineSeconds (60)" in status["message"]
    assert "exceeded quota" in status["message"]


def test_a_cut_log_is_not_mistaken_for_a_shorter_ledger(tmp_path):
    world = World(tmp_path)
    world.finish()
    entries = ledger.read_entries(world.api, world.study)
    lines = ledger_job.packed(entries).splitlines()
    assert ledger_job.unpacked(["a warning", *lines]) == entries
    assert ledger_job.unpacked(lines[:-1]) is None


def test_a_group_does_not_run_without_its_network_policy(tmp_path, monkeypatch):
    world = World(tmp_path, pods={"count": 2})
    operator, create = world.operator(), world.api.create

    def refuse(body):
        if body["kind"] == "NetworkPolicy":
            raise ApiError(403, "networkpolicies is forbidden")
        return create(body)

    monkeypatch.setattr(world.api, "create", refuse)
    for _ in range(3):
        world.reconcile(operator)
        world.run_jobs()
    assert not world.trained()
    assert "networkpolicies is forbidden" in world.study["status"]["message"]


def test_a_study_that_no_pod_could_be_given_is_invalid(tmp_path):
    world = World(tmp_path, train={"task": "cartpole", "environment": {"args": {"map": "x" * 2**17}}})
    assert world.finish()["phase"] == "Invalid"
    assert not world.api.list(JOB, "n")
