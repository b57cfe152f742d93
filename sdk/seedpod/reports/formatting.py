"""Formats numbers and users' values as text."""

import json
from collections.abc import Sequence
from typing import Any


def format_score(value: float | None) -> str:
    """A score to about four digits, or a dash if there is none."""
    if value is None:
        return "-"
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:.4g}"  # adding 0.0 turns -0.0 into 0.0


def format_count(count: float) -> str:
    """A round number in brief, as in 20k or 1.5M, and any other in full, as in 16,384."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(count) >= size:
            is_round = float(f"{count:.3g}") == count
            return f"{count / size:g}{suffix}" if is_round else f"{count:,.0f}"
    return f"{count:.4g}"


def format_interval(interval: tuple[float, float] | None) -> str:
    """`low to high`. Scores are often negative, so a dash between them would be misread."""
    if interval is None:
        return "-"
    low, high = interval
    if format_score(low) != format_score(high):
        return f"{format_score(low)} to {format_score(high)}"
    digits = next((count for count in range(5, 17) if f"{low:.{count}g}" != f"{high:.{count}g}"), 17)
    return f"{low:,.{digits}g} to {high:,.{digits}g}"  # rounded as usual, a narrow one would seem to have no width


def format_setting(value: Any) -> str:
    """A setting's value as it would be written in a study."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def format_names(names: Sequence[str], limit: int = 3) -> str:
    """Names for a sentence: `a, b and c`, or `a, b, c and 5 more`."""
    shown = list(names)
    if len(names) > limit + 1:
        shown = [*names[:limit], f"{len(names) - limit} more"]
    *others, last = shown
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 run, 2 runs."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that it cannot send commands to a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
