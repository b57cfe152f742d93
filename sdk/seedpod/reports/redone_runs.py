"""What a report says about runs that were trained again, so that no seed is replaced unseen."""

from seedpod.reports.formatting import counted, format_count, format_score
from seedpod.reports.records import RunResult
from seedpod_core.planner.entries import Redone


def _earlier_result(redone: Redone) -> str:
    if redone.error:
        return f"had failed: {redone.error.strip().partition(chr(10))[0].rstrip('.')}"
    if redone.score is None:
        return "had no score yet"
    return f"had scored {format_score(redone.score)} at step {format_count(redone.step)}"


def redo_warnings(run: RunResult, study: str) -> list[str]:
    """A sentence for each training of the run that was set aside, and one if its files were ever deleted."""
    warnings = [
        f"{run.name} of {study} was redone ({redone.reason}). It {_earlier_result(redone)}. Those files are in "
        f"redone/{run.name}-{number}."
        for number, redone in enumerate(run.redos, start=1)
    ]
    if run.resets:
        times = counted(run.resets, "time")
        warnings.append(f"{run.name} of {study} was trained again {times}, because its folder was gone.")
    return warnings
