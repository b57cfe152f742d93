"""Parsing a run's metrics, and noticing where some are lost.

Every update writes one row, and all updates of a run take the same number of steps. So the steps of the rows are
evenly spaced, and a wider space between two of them shows that rows are missing.
"""

import json
import logging
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic_core import from_json  # several times as fast as json.loads on rows of numbers

_ROW_STEP = re.compile(rb'\{"step":(\d{1,18})[,}]')
_log = logging.getLogger("seedpod")


class StoredMetrics:
    """The rows of a run's chunks. `resume_steps` are the steps at which its attempts began.

    With `having`, only lines with that key are parsed and kept.
    """

    def __init__(self, resume_steps: Collection[int], having: str | None) -> None:
        self.resume_steps = sorted(set(resume_steps))
        self._required_text = b"" if having is None else json.dumps(having).encode() + b":"
        self._rows: dict[int, dict[str, Any]] = {}
        self._lines: dict[int, bytes] = {}  # the first line of each step, whether or not it was parsed

    def add_chunk(self, url: str, data: bytes, last_step: float) -> None:
        """Take in the rows up to `last_step`. A damaged chunk gets a warning."""
        is_whole = data.endswith(b"\n")
        try:
            for line in filter(None, data.split(b"\n")):
                if self._required_text in line:
                    row = from_json(line)
                    if row["step"] <= last_step:
                        self._rows.setdefault(row["step"], {}).update(row)
                        self._lines.setdefault(row["step"], line)
                elif line.endswith((b"}", b"}\r")) and (match := _ROW_STEP.match(line)):
                    step = int(match[1])
                    if step <= last_step:
                        self._lines.setdefault(step, line)
        except (ValueError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            _log.warning("%s is damaged, so some metrics are missing. Restore it from a copy.", url)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One for each step, in order."""
        return [self._rows[step] for step in sorted(self._rows)]

    def rows_from(self, step: int, count: int) -> list[dict[str, Any]]:
        """The first `count` rows from `step` on, even those that `having` leaves out."""
        rows = []
        for own_step in sorted(each for each in self._lines if each >= step)[:count]:
            with suppress(ValueError):
                rows.append(from_json(self._lines[own_step]))
        return rows

    def gaps(self) -> list[tuple[int, int]]:
        """The steps on either side of each stretch whose rows are lost. A loss after the last row does not show."""
        known_steps = sorted({*self._lines, *self.resume_steps})
        steps_per_update = min((after - before for before, after in pairwise(known_steps)), default=0)
        start = known_steps[:1]
        steps = sorted({*start, *self._lines})
        return [(before, after) for before, after in pairwise(steps) if after - before >= 2 * steps_per_update]
