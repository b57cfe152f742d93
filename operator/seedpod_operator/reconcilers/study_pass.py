"""The values that the steps of one pass over a Study share."""

import json
from dataclasses import dataclass, field
from functools import cached_property

from seedpod_core.planner import Entry, Started
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.owner import Owner
from seedpod_operator.ledger.config_maps import ConfigMapLedger
from seedpod_operator.ledger.output_copy import OutputCopy
from seedpod_operator.reconcilers.study_children import purpose_of
from seedpod_operator.status.models import StudyStatus
from seedpod_operator.workloads.child_builder import ChildBuilder
from seedpod_operator.workloads.children import Children
from seedpod_operator.workloads.diagnosis import Problem


@dataclass(frozen=True)
class StudyPass:
    """A Study with a valid spec, and all that was read about it at the start of the pass."""

    study: Owner
    spec: StudySpec
    output: str
    previous_status: StudyStatus
    ledger: ConfigMapLedger
    output_copy: OutputCopy
    builder: ChildBuilder
    children: Children
    now: float

    def workload_name(self, segment: Started) -> str:
        return self.children.training_workload_name(purpose_of(segment))

    @cached_property
    def retry_settings_digest(self) -> str:
        """A hash of the settings that may have made runs fail. When it changes, failed runs are tried again."""
        return names.digest(json.dumps([self.spec.pods.given(), self.spec.retries.given()], sort_keys=True))


@dataclass(frozen=True)
class LedgerUpdate:
    """What a pass added to the ledger."""

    output_is_claimed: bool
    """Until it is, nothing is planned."""
    results: list[Entry] = field(default_factory=list)
    """The entries for workloads that have ended."""
    refused_edit: Problem | None = None
