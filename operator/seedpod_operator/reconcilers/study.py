"""Reconciling a Study: read, record what ended, plan, store, create, write the status, tidy up."""

import json
from dataclasses import replace

from seedpod_core.errors import InputError
from seedpod_core.planner import Entry, LedgerState, Retried, advance, check_study
from seedpod_core.spec.study import StudySpec
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Reason, Role
from seedpod_operator.kube.api import Object
from seedpod_operator.ledger.config_maps import Ledger
from seedpod_operator.ledger.output_copy import Uploads
from seedpod_operator.reconcilers.context import Cluster
from seedpod_operator.reconcilers.results import announce, results
from seedpod_operator.reconcilers.study_children import (
    check_size,
    cluster_output,
    film_name,
    owed_children,
    segment_name,
)
from seedpod_operator.status.conditions import Standing, status_of, write_status
from seedpod_operator.status.events import RecentWarnings
from seedpod_operator.status.models import StudyStatus
from seedpod_operator.status.study_phase import standing_of
from seedpod_operator.status.summary import Tally, run_status
from seedpod_operator.workloads.child_builder import Blueprint
from seedpod_operator.workloads.children import POLL_SECONDS, Children, Snapshot, Waits
from seedpod_operator.workloads.diagnosis import Problem

_NOT_IN_THE_LEDGER = ("output", "parallelism", "pods", "tensorboard", "suspend")
_TWIN_SECONDS = 30


class StudyReconciler:
    """One for each Study. All that it holds is a cache of what the cluster has."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.status = StudyStatus()
        self._cluster = cluster
        self._ledger = Ledger(cluster.api)
        self._waits = Waits(RecentWarnings(cluster.api, namespace))
        self._parsed: tuple[int, StudySpec] | None = None
        self._tallied: tuple[LedgerState, int, Tally] | None = None

    def reconcile(self, study: Object, snapshot: Snapshot, now: float) -> float | None:
        """One pass. Returns the time of the next, if one is needed even without news."""
        api, ledger = self._cluster.api, self._ledger
        status = status_of(study, StudyStatus)
        ledger.refresh(study, at_least=status.stored_entries)
        try:
            spec = self._spec(study)
            output = cluster_output(spec)
        except InputError as error:
            self._write(study, status, Standing.invalid(Reason.INVALID_SPEC, str(error)), now)
            return None
        if not ledger.state.length and (twin := self._twin(study)):
            self._write(study, status, Standing.invalid(Reason.OUTPUT_REFUSED, twin), now)
            return now + _TWIN_SECONDS

        blueprint = self._cluster.blueprint(study, spec.pods)
        children = Children(api, blueprint, snapshot, self._waits, now)
        edited = status.observed_generation != study["metadata"]["generation"]
        tries = status.ledger_jobs.forgiven() if edited else status.ledger_jobs
        uploads = Uploads(api, blueprint, children, ledger, spec, tries, status.stored_entries)
        found = uploads.settle(now)
        settings = names.digest(json.dumps([spec.pods.given(), spec.retries.given()], sort_keys=True))

        ended, refusal, wanted = [], None, []
        if ledger.state.length or found is not None:
            ended = results(blueprint, children, ledger.state, spec.suspend, now)
            another_chance = bool(found) or status.settings not in ("", settings)
            refusal = self._extend(blueprint, spec, [*(found or ()), *ended], another_chance, now)
            wanted = owed_children(blueprint, self._ledger.state, spec, output)
        wanted += uploads.wanted(output, now)
        children.create_missing(wanted)
        announce(api, blueprint, ended, now)

        status = status.model_copy(update={"settings": settings})
        self._report(blueprint, children, uploads, status, refusal, now)
        children.remove_others(wanted)
        times = [ledger.state.wake_at(now), uploads.due_at(), now + POLL_SECONDS if children.needs_polling else None]
        return min((time for time in times if time is not None and time > now), default=None)

    def _spec(self, study: Object) -> StudySpec:
        generation = study["metadata"]["generation"]
        if self._parsed is None or self._parsed[0] != generation:
            spec = StudySpec.parse(study.get("spec", {}))
            if not self._ledger.state.length:  # later, the planner judges it as an edit
                check_study(spec)
                check_size(spec)
            self._parsed = (generation, spec)
        return self._parsed[1]

    def _twin(self, study: Object) -> str | None:
        """The claim in a bucket tells studies apart by name, which namesakes in two namespaces would share."""

        def rank(item: Object) -> tuple[str, str]:
            return item["metadata"]["creationTimestamp"], item["metadata"]["uid"]

        output, metadata = study["spec"]["output"].rstrip("/"), study["metadata"]
        for other in self._cluster.studies() if output.startswith("gs://") else ():
            same = (
                other["metadata"]["name"] == metadata["name"] and other["spec"].get("output", "").rstrip("/") == output
            )
            if same and other["metadata"]["namespace"] != metadata["namespace"] and rank(other) < rank(study):
                return f"output: {output} belongs to a Study in another namespace. Choose another output."
        return None

    def _extend(
        self, blueprint: Blueprint, spec: StudySpec, news: list[Entry], another_chance: bool, now: float
    ) -> Problem | None:
        """Store the news and the planner's answer to it. After a refused edit, the study goes on as it was."""
        state, refusal = self._ledger.state, None
        entries = state.record(news)
        if another_chance and (state.render_errors or any(run.failed for run in state.runs.values())):
            entries += state.record([Retried()])
        try:
            entries += advance(spec, state, now)
        except InputError as error:
            refusal = Problem(Reason.INVALID_SPEC, str(error))
            if state.opened:
                as_it_was = state.spec.model_copy(update={key: getattr(spec, key) for key in _NOT_IN_THE_LEDGER})
                entries += advance(as_it_was, state, now)
        self._ledger.store(blueprint, entries)
        return refusal

    def _tally(self) -> Tally | None:
        state = self._ledger.state
        if state.length and (self._tallied is None or self._tallied[:2] != (state, state.length)):
            self._tallied = (state, state.length, Tally.of(state))
        return self._tallied[2] if self._tallied and state.length else None

    def _report(
        self,
        blueprint: Blueprint,
        children: Children,
        uploads: Uploads,
        status: StudyStatus,
        refusal: Problem | None,
        now: float,
    ) -> None:
        state, spec, tally = self._ledger.state, uploads.spec, self._tally()
        workloads = {run: segment_name(blueprint, segment) for run, segment in state.segments.items()}
        subjects = workloads | {
            f"Render job {film.number}": film_name(blueprint, film) for film in state.render_jobs.values()
        }
        subjects |= {"The ledger job": uploads.name} if uploads.is_behind else {}
        subjects |= {name: name for name in children.refusals().keys() - subjects.values()}
        problems = {subject: problem for subject, name in subjects.items() if (problem := children.problem(name))}
        busy = any(children.alive({names.ROLE: role}) for role in (Role.TRAIN, Role.RENDER))
        standing = standing_of(uploads, tally, problems, busy)
        if refusal:
            ended = standing.phase in ("Succeeded", "Failed")
            standing = (
                Standing.invalid(refusal.reason, refusal.message) if ended else replace(standing, refusal=refusal)
            )
        changes = {"backend": blueprint.backend, "stored_entries": uploads.stored, "ledger_jobs": uploads.tries}
        changes["tensorboard"] = blueprint.name("tensorboard") if tally and spec.tensorboard else None
        if tally:
            changes |= {"progress": tally.progress, "counts": tally.counts}
            changes["runs"] = [run_status(run, workloads, problems, spec.suspend) for run in tally.listed]
            changes["best"] = tally.best and run_status(tally.best, {}, {}, False)
        self._write(blueprint.owner, status.model_copy(update=changes), standing, now)

    def _write(self, study: Object, status: StudyStatus, standing: Standing, now: float) -> None:
        write_status(self._cluster.api, study, status, standing, now)
        self.status = StudyStatus(phase=standing.phase, counts=status.counts)
