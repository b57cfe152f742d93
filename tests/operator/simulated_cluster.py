"""A cluster in memory for the reconcilers' tests."""

import io
import json
from contextlib import redirect_stdout, suppress

import pytest

from seedpod_core.spec.settings import merge
from seedpod_operator import ledger_job
from seedpod_operator.backends.job import JOB
from seedpod_operator.backends.registry import BACKENDS_BY_KIND
from seedpod_operator.builders import names
from seedpod_operator.builders.settings import Settings
from seedpod_operator.builders.templating import Templates
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import CONFIG_MAP, STUDY
from seedpod_operator.reconcilers.context import ReconcilerContext
from seedpod_operator.reconcilers.study import StudyReconciler
from seedpod_operator.workloads.children import CachedChildren
from seedpod_operator.workloads.packs import runs_of
from seedpod_operator.workloads.trimming import trimmed
from tests.operator.failing_api import FailingApi, Killed
from tests.operator.objects import exited, variables

TEMPLATES = Templates()


class SimulatedCluster:
    """One Study, a node on which every job ends at once, and the real ledger job working on a folder."""

    def __init__(self, folder, name="s", **spec):
        self.api = FailingApi()
        self.served_kinds = {"Job"}
        self.context = ReconcilerContext(
            self.api, Settings(), TEMPLATES, is_served=lambda kind: kind.name in self.served_kinds, all_studies=list
        )
        self.broken_videos = {}
        """The fields of a `VideoFailure`, for each run whose video is to fail."""
        self.render_orders = []
        """The runs that each render job was given."""
        self.name = name
        self.folder = folder
        folder.mkdir(exist_ok=True)
        spec = {"output": "pvc://claim/out", "train": {"task": "cartpole"}, "seeds": 2, "parallelism": 1, **spec}
        metadata = {"name": name, "namespace": "n"}
        self.api.put({"apiVersion": STUDY.api_version, "kind": "Study", "metadata": metadata, "spec": spec})

    @property
    def study(self):
        return self.api.get(STUDY, "n", self.name)

    def new_operator(self):
        return StudyReconciler(self.context, "n")

    def cached_children(self):
        children = [item for item in self.api.objects.values() if item["kind"] in ("Pod", *BACKENDS_BY_KIND)]
        return CachedChildren([trimmed(item) for item in children])

    def reconcile(self, operator, cached=None):
        return operator.reconcile(self.study, cached or self.cached_children(), self.api.now)

    def edit(self, **spec):
        study = self.study
        study["spec"] = merge(study["spec"], spec)
        study["metadata"]["generation"] += 1
        self.api.put(study)

    def start_training(self):
        """Let the ledger job claim the output. Returns the operator, which has created the first workloads."""
        operator = self.new_operator()
        self.reconcile(operator)
        self.run_jobs()
        self.reconcile(operator)
        return operator

    def training_workloads(self):
        """The stored objects themselves, for a test to change."""
        workloads = [item for item in self.api.objects.values() if item["kind"] in BACKENDS_BY_KIND]
        return [item for item in workloads if item["metadata"]["labels"][names.ROLE] == names.Role.TRAIN]

    def add_pod(self, job, state, **status):
        """Give a Job its pod, in place of any that it has. Returns the stored object."""
        name = job["metadata"]["name"]
        identity = {"name": name, "namespace": "n", "ownerReferences": [{"uid": job["metadata"]["uid"]}]}
        status["containerStatuses"] = [{"name": names.CONTAINER, "state": state}]
        self.api.put({"kind": "Pod", "metadata": job["spec"]["template"]["metadata"] | identity, "status": status})
        return self.api.objects["Pod", name]

    def run_jobs(self, fail=False):
        """Give each Job that has no pod one that has ended."""
        for job in self.api.list(JOB, "n"):
            name = job["metadata"]["name"]
            pod = job["spec"]["template"]
            if ("Pod", name) in self.api.objects:
                continue
            state = exited(1, status="failed", error="boom") if fail else self._run_pod(name, pod)
            self.add_pod(job, state)

    def _run_pod(self, name, pod):
        command = pod["spec"]["containers"][0]["command"]
        if "seedpod_trainer.job" in command:
            order = json.loads(variables(pod)["SEEDPOD_ORDER"])
            if order["kind"] == "render":
                return self._render([url.rpartition("/")[2] for url in order["runs"]])
            if order["kind"] == "pack":
                ends = [json.loads(variables(pod)[variable])["until"] for variable in order["variables"]]
                return exited(0, status="complete", runs=[{"status": "complete", "step": end} for end in ends])
            return exited(0, status="complete", step=order.get("until", 0), score=1)
        action, *arguments = command[-3:]
        if action == "save":
            arguments[0] = str(self._mount_ledger(name))
        outcome = self.folder / "outcome"
        with redirect_stdout(io.StringIO()) as log:
            exit_code = ledger_job.main(["--outcome", str(outcome), str(self.folder / "out"), action, *arguments])
        self.api.logs[name] = log.getvalue()
        return exited(exit_code, text=outcome.read_text())

    def _render(self, runs):
        self.render_orders.append(runs)
        broken = [run for run in runs if run in self.broken_videos]
        failures = [{"index": runs.index(run), **self.broken_videos[run]} for run in broken]
        if failures:
            return exited(1, status="failed", error=f"{broken} failed", videoFailures=failures)
        return exited(0, status="complete")

    def _mount_ledger(self, pod_name):
        folder = self.folder / pod_name
        folder.mkdir(exist_ok=True)
        for page in self.api.list(CONFIG_MAP, "n"):
            for file, text in page["data"].items():
                (folder / file).write_text(text)
        return folder

    def finish(self, operator=None):
        """Reconcile and run jobs until the study has ended and has no children. Returns its status."""
        operator = operator or self.new_operator()
        for _ in range(100):
            try:
                with suppress(ApiError):
                    self.reconcile(operator)
            except Killed:
                operator = self.new_operator()
            status = self.study.get("status", {})
            if status.get("phase") in ("Succeeded", "Failed", "Invalid") and not self.cached_children().items:
                return status
            self.run_jobs()
        pytest.fail(f"the study did not end: {self.study.get('status')}")

    def trained(self):
        """The runs of each training Job that was ever created."""
        return [run for body in self.api.created if body["kind"] == "Job" for run in runs_of(body)]
