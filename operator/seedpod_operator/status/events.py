"""The events that the operator writes about a Study or a Render."""

import logging

from seedpod_core.planner import Ended, Entry, RenderEnded
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.kube.api import Api, ApiError
from seedpod_operator.kube.objects import Object, format_timestamp
from seedpod_operator.workloads import metrics
from seedpod_operator.workloads.reasons import Reason, reason_of_error

log = logging.getLogger("seedpod")

_LONGEST_MESSAGE = 1000


def emit_event(
    api: Api, resource: Object, now: float, reason: str, message: str, warning: bool = False, occasion: str = ""
) -> None:
    """Record an event. Its name comes from its content, so a repeated pass or a second operator adds no copy.

    `occasion` tells apart events that say the same.
    """
    metadata = resource["metadata"]
    log.info("%s %s/%s: %s: %r", resource["kind"], metadata["namespace"], metadata["name"], reason, message)
    name = names.child_name(metadata["name"], metadata["uid"], reason, message, occasion, metadata["generation"])
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": metadata["namespace"]},
        "involvedObject": {
            "apiVersion": resource["apiVersion"],
            "kind": resource["kind"],
            "name": metadata["name"],
            "namespace": metadata["namespace"],
            "uid": metadata["uid"],
        },
        "type": "Warning" if warning else "Normal",
        "reason": reason,
        "message": message[:_LONGEST_MESSAGE],
        "source": {"component": "seedpod-operator"},
        "firstTimestamp": format_timestamp(now),
        "lastTimestamp": format_timestamp(now),
        "count": 1,
    }
    try:
        api.create(event)
    except ApiError as error:  # an event is never worth failing a pass for
        if error.status != 409:
            log.warning("An event was not recorded: %s", error)


def report_results(api: Api, study: Object, results: list[Entry], now: float) -> None:
    """Count results that are now in the ledger, and give each segment's, and each failed render's, an event."""
    for entry in results:
        if isinstance(entry, Ended):
            _report_segment(api, study, entry, now)
        elif isinstance(entry, RenderEnded):
            _report_render(api, study, entry, now)


def _report_segment(api: Api, study: Object, ended: Ended, now: float) -> None:
    reason = _segment_reason(ended)
    if ended.error:
        detail = ended.error.removeprefix(f"{reason}: ")
    elif ended.score is None:
        detail = f"step {ended.step:,}"
    else:
        detail = f"step {ended.step:,}, score {ended.score:.6g}"
    metrics.WORKLOADS_ENDED.labels(Role.TRAIN, reason).inc()
    warning = reason not in (Reason.FINISHED, Reason.SUSPENDED)
    emit_event(api, study, now, reason, f"{ended.run}: {detail}", warning, occasion=str(ended.number))


def _segment_reason(ended: Ended) -> Reason:
    if reason := reason_of_error(ended.error):
        return reason
    if ended.status == "complete":
        return Reason.FINISHED
    if ended.status == "lost":
        return Reason.RESULT_LOST
    return Reason.SUSPENDED


def _report_render(api: Api, study: Object, ended: RenderEnded, now: float) -> None:
    reason = reason_of_error(ended.error) or Reason.FINISHED
    metrics.WORKLOADS_ENDED.labels(Role.RENDER, reason).inc()
    if ended.error:
        emit_event(api, study, now, Reason.RENDER_FAILED, ended.error, warning=True, occasion=str(ended.number))
