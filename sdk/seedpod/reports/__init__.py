"""What a study found: rankings over seeds, curves and videos, built from its output alone."""

from seedpod.reports.listing import StoredOutput, list_outputs
from seedpod.reports.records import ConfigResult, Point, RunResult, StudyInfo, Summary
from seedpod.reports.results import Results, report

__all__ = [
    "ConfigResult",
    "Point",
    "Results",
    "RunResult",
    "StoredOutput",
    "StudyInfo",
    "Summary",
    "list_outputs",
    "report",
]
