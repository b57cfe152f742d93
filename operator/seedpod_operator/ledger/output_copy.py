"""The copy of a study's ledger in its output, which outlives the Study.

The operator holds no credentials for the output, so it runs ledger jobs (`ledger_job.py`), one at a time. The first
claims the output for this study, and reports any ledger that is there already. Each later one saves the ledger.
A study has claimed its output exactly when its ledger in the cluster is not empty.
"""

import json
from dataclasses import dataclass

from seedpod_core.planner import Entry
from seedpod_core.planner.train_blocks import recorded_spec
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.pod_builder import LEDGER_FOLDER
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.objects import Object
from seedpod_operator.ledger.config_maps import ConfigMapLedger
from seedpod_operator.ledger.log_encoding import entries_from_log
from seedpod_operator.workloads import metrics
from seedpod_operator.workloads.child_builder import ChildBuilder, DesiredChild
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.job_series import JobSeries
from seedpod_operator.workloads.reasons import Reason, reason_of_error
from seedpod_operator.workloads.termination import failed_termination

_PAUSE_SECONDS = 60  # between saves while runs train, since each costs a pod


@dataclass
class OutputCopy:
    """The state of the copy during one pass. `jobs` and `stored_entries` come from the status, and go back there."""

    api: Api
    builder: ChildBuilder
    children: Children
    ledger: ConfigMapLedger
    spec: StudySpec
    jobs: JobSeries
    stored_entries: int

    @property
    def job_name(self) -> str:
        """The name of the ledger job that runs, or that will run next."""
        return self.builder.owner.child_name(f"ledger-{self.jobs.ended + 1}")

    @property
    def needs_job(self) -> bool:
        """Whether the output is not claimed yet, or lacks entries."""
        return self.ledger.is_empty or self.stored_entries < self.ledger.state.entry_count

    @property
    def _study_waits_for_job(self) -> bool:
        """Whether no run trains, so that a ledger job is all that is left to do."""
        state = self.ledger.state
        is_suspended = self.spec.suspend and not state.segments
        return self.ledger.is_empty or bool(state.finished) or is_suspended

    def record_ended_job(self, now: float) -> list[Entry] | None:
        """Take note of a job that has ended. If it has just claimed the output, return the entries found there."""
        if self.ledger.is_empty:
            self.stored_entries = 0
        termination = self.children.termination(self.job_name)
        if termination is None:
            return None

        found = None
        if termination.succeeded and self.ledger.is_empty:
            found = self._entries_in_log() if termination.outcome.step else []
            if found is None:
                error = "The log of the job that claimed the output could not be read."
                termination = failed_termination(Reason.RESULT_LOST, error)
        if termination.succeeded:
            self.stored_entries = termination.outcome.step
        metrics.WORKLOADS_ENDED.labels(Role.LEDGER, termination.reason).inc()
        self.jobs = self.jobs.after(termination, self.spec.retries, now, may_give_up=self._study_waits_for_job)
        return found

    def _entries_in_log(self) -> list[Entry] | None:
        try:
            pod = self.children.workloads[self.job_name].pods[0]["metadata"]
            return entries_from_log(self.api.log(pod["namespace"], pod["name"], container=names.CONTAINER))
        except (ApiError, IndexError):
            return None

    def next_job_at(self) -> float | None:
        """When the next job is due, or None if there is to be none."""
        if not self.needs_job or self.jobs.given_up:
            return None
        pause = 0 if self._study_waits_for_job else _PAUSE_SECONDS
        return self.jobs.next_due_at(self.spec.retries, pause)

    def desired_children(self, output: str, now: float) -> list[DesiredChild]:
        """The ledger job, if one is due or under way."""
        name = self.job_name
        due_at = self.next_job_at()
        if due_at is None or (now < due_at and name not in self.children.workloads):
            return []
        return [DesiredChild(name, lambda: self._job_manifest(name, output), after_pods={names.WORKLOAD: name})]

    def _job_manifest(self, name: str, output: str) -> Object:
        study = self.builder.owner
        inputs = []
        if self.ledger.is_empty:
            arguments = ["claim", study.name, json.dumps(recorded_spec(self.spec))]
            if self.spec.train.init_from:  # the claim chooses the parent's best configuration, and reads its settings
                inputs.append(self.spec.train.init_from.run)
        else:
            arguments = ["save", LEDGER_FOLDER, str(self.ledger.state.entry_count)]
        return self.builder.ledger_workload(name, output, arguments, self.ledger.page_names(study), inputs)

    def last_failure(self) -> Problem | None:
        """Why the last job did not succeed, as a problem of the output."""
        error = self.jobs.error
        if not self.jobs.failures or not error:
            return None
        reason = reason_of_error(error)
        if reason == Reason.BAD_SETTINGS:
            return Problem(Reason.OUTPUT_REFUSED, error.removeprefix(f"{reason}: "))
        if reason == Reason.CRASHED:
            return Problem(Reason.OUTPUT_UNREACHABLE, error.removeprefix(f"{reason}: "))
        return Problem(reason or Reason.OUTPUT_UNREACHABLE, error)
