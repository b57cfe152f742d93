"""Numbers and users' values as text."""

import json
from collections.abc import Sequence
from typing import Any


def figure(value: float | None) -> str:
    """A score to about four digits."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def short(count: float) -> str:
    """Steps as people say them: 20k, 1.5M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(count) >= size:
            return f"{count / size:.4g}{suffix}"
    return f"{count:.4g}"


def between(interval: tuple[float, float] | None) -> str:
    """An interval. Scores are often negative, so a dash would not do."""
    return f"{figure(interval[0])} to {figure(interval[1])}" if interval else "-"


def counted(count: int, noun: str) -> str:
    """1 run, 2 runs."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    """A list within a sentence."""
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else list(names)
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def spelt(value: Any) -> str:
    """A setting's value as it would be written in a study."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def printable(text: str) -> str:
    """`text` with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
