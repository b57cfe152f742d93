"""The jobs that claim a study's output and keep a copy of its ledger there."""

import json
from dataclasses import dataclass

from seedpod_core.orders import Outcome
from seedpod_core.planner import Entry
from seedpod_core.planner.train_blocks import recorded
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason, Role
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.ledger.config_maps import Ledger
from seedpod_operator.ledger_job import unpacked
from seedpod_operator.runtime import metrics
from seedpod_operator.workloads.child_builder import LEDGER_FOLDER, Blueprint, Wanted
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.diagnosis import Problem
from seedpod_operator.workloads.job_series import Tries
from seedpod_operator.workloads.termination import Verdict, reason_in

_PAUSE_SECONDS = 60  # between copies while runs train, since each costs a pod


@dataclass
class Uploads:
    """A study has claimed its output exactly when its ledger in the cluster is not empty."""

    api: Api
    blueprint: Blueprint
    children: Children
    ledger: Ledger
    spec: StudySpec
    tries: Tries
    stored: int

    @property
    def name(self) -> str:
        return self.blueprint.name(f"ledger-{self.tries.ended + 1}")

    @property
    def is_behind(self) -> bool:
        return not self.ledger.state.length or self.stored < self.ledger.state.length

    @property
    def _is_urgent(self) -> bool:
        state = self.ledger.state
        return not state.length or bool(state.finished) or (self.spec.suspend and not state.segments)

    def settle(self, now: float) -> list[Entry] | None:
        """Take note of a job that has ended. If it has just claimed the output, return the ledger found there."""
        verdict, found = self.children.verdict(self.name), None
        if not self.ledger.state.length:
            self.stored = 0
        if verdict is None:
            return None
        if (
            verdict.reason == Reason.FINISHED
            and not self.ledger.state.length
            and (found := self._found(verdict)) is None
        ):
            error = f"{Reason.RESULT_LOST}: The log of the job that claimed the output could not be read."
            verdict = Verdict(Reason.RESULT_LOST, Outcome(status="failed", error=error))
        if verdict.reason == Reason.FINISHED:
            self.stored = verdict.outcome.step
        metrics.WORKLOADS_ENDED.labels(Role.LEDGER, verdict.reason).inc()
        self.tries = self.tries.after(verdict, self.spec.retries, now, may_give_up=self._is_urgent)
        return found

    def _found(self, verdict: Verdict) -> list[Entry] | None:
        if verdict.outcome.step == 0:
            return []
        try:
            pod = self.children.workloads[self.name].pods[0]["metadata"]
            return unpacked(self.api.log(pod["namespace"], pod["name"], container=names.CONTAINER))
        except (ApiError, IndexError):
            return None

    def due_at(self) -> float | None:
        if not self.is_behind or self.tries.given_up:
            return None
        return self.tries.due_at(self.spec.retries, 0 if self._is_urgent else _PAUSE_SECONDS)

    def wanted(self, output: str, now: float) -> list[Wanted]:
        due_at, name, length = self.due_at(), self.name, self.ledger.state.length
        if due_at is None or (now < due_at and name not in self.children.workloads):
            return []
        study = self.blueprint.owner

        def build() -> dict:
            if length:
                arguments = ["save", LEDGER_FOLDER, str(length)]
            else:
                arguments = ["claim", study["metadata"]["name"], json.dumps(recorded(self.spec))]
            return self.blueprint.ledger_job(name, output, arguments, self.ledger.page_names(study))

        return [Wanted(name, build, {names.WORKLOAD: name})]

    def failure(self) -> Problem | None:
        """Why the last job did not succeed."""
        if not (self.tries.failures and self.tries.error):
            return None
        reason = reason_in(self.tries.error)
        if reason == Reason.BAD_SETTINGS:
            return Problem(Reason.OUTPUT_REFUSED, self.tries.error.removeprefix(f"{reason}: "))
        if reason == Reason.CRASHED:
            return Problem(Reason.OUTPUT_UNREACHABLE, self.tries.error.removeprefix(f"{reason}: "))
        return Problem(reason or Reason.OUTPUT_UNREACHABLE, self.tries.error)
