"""Reading the parts that all Kubernetes objects share."""

from datetime import UTC, datetime
from typing import Any

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as its JSON."""


def parse_timestamp(timestamp: str) -> float:
    """A Kubernetes timestamp as seconds since the epoch."""
    return datetime.fromisoformat(timestamp).timestamp()


def format_timestamp(seconds: float) -> str:
    """Seconds since the epoch as a Kubernetes timestamp."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(item: Object, condition_type: str, status: str = "True") -> Object | None:
    """The object's condition of that type, if it has that status."""
    for candidate in item.get("status", {}).get("conditions") or []:
        if candidate["type"] == condition_type and candidate["status"] == status:
            return candidate
    return None


def is_being_deleted(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]
