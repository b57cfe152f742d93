"""Which runs a workload trains, and what its end means for each. A pack is several runs that share one pod."""

import json

from seedpod_core.orders import Outcome
from seedpod_operator.builders import names
from seedpod_operator.kube.objects import Object
from seedpod_operator.workloads.reasons import Reason
from seedpod_operator.workloads.termination import failed_termination

_REASON_OF_STATUS = {"failed": Reason.CRASHED, "invalid": Reason.BAD_SETTINGS, "interrupted": Reason.DISRUPTED}


def is_pack(item: Object) -> bool:
    return names.PACK in item["metadata"].get("annotations", {})


def runs_of(item: Object) -> list[str]:
    """The runs that a workload or its pod trains, in order."""
    annotations = item["metadata"].get("annotations", {})
    if is_pack(item):
        return json.loads(annotations[names.PACK])
    run = annotations.get(names.RUN) or item["metadata"]["labels"].get(names.RUN)  # a label may be shortened
    return [run] if run else []


def outcome_of_run(run: str, runs: list[str], whole: Outcome) -> Outcome:
    """The outcome of `run`, when the workload of `runs` has ended with `whole`.

    What ended the pod is put down to the run that it was training. Those before keep their own outcomes, and those
    after start again at no cost. If the pod reported on none, its end holds for all.
    """
    if not whole.runs:
        return whole
    reported = dict(zip(runs, whole.runs, strict=False))
    own = reported.get(run)
    if own is None:
        was_suspended = whole.status == "interrupted" and whole.error is None
        error = None if was_suspended else f"{Reason.DISRUPTED}: Its pod ended before its turn."
        return Outcome(status="interrupted", error=error)
    if own.status == "complete":
        return own
    if own.status == "interrupted" and own is whole.runs[-1] and whole.status != "complete":
        return Outcome(status=whole.status, step=own.step, error=whole.error)
    return failed_termination(_REASON_OF_STATUS[own.status], own.error or "The trainer was stopped.", own).outcome
