"""The files that hold a study's ledger in its output: `ledger.jsonl`, and then the chunks under `ledger/`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.planner.entries import Entry, decode_line, encode
from seedpod_core.runs.records import LEDGER_FILE
from seedpod_core.store import Store

_CHUNK_NAME = re.compile(r"ledger/(?P<start>\d+)\.jsonl")


class LedgerLine(NamedTuple):
    file: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"line {self.number} of {self.file}"


@dataclass
class LedgerFiles:
    """What the files hold. Nothing here checks that one entry can follow another."""

    contents: dict[str, bytes]
    """The bytes of each file, by its name."""
    entries: list[Entry] = field(default_factory=list)
    lines: list[LedgerLine] = field(default_factory=list)
    """Where each entry is."""
    faults: list[str] = field(default_factory=list)
    """A clause about each line or file that is cut, missing or out of place."""


def chunk_name(start: int) -> str:
    return f"ledger/{start:08d}.jsonl"


def chunk_names(store: Store) -> dict[int, str]:
    """The ledger's chunks in order, by the index of their first entry."""
    matches = map(_CHUNK_NAME.fullmatch, store.names("ledger/"))
    return dict(sorted((int(match["start"]), match.string) for match in matches if match))


def read_ledger_files(store: Store) -> LedgerFiles:
    """Raises an InputError for a line that is whole but that this release does not understand."""
    while True:
        chunks = chunk_names(store)
        names = [LEDGER_FILE] if store.has(LEDGER_FILE) else []
        names += chunks.values()
        try:
            files = LedgerFiles(dict(zip(names, store.read_many(names), strict=True)))
            break
        except FileNotFoundError:  # a running study has just merged its chunks into ledger.jsonl
            continue
    for line in _join(files, chunks):
        try:
            entry = decode_line(line.text)
        except InputError as error:
            raise InputError(
                f"In {store.url}, {line} was edited, or is from a newer seedpod: {error}. "
                "Upgrade seedpod, or correct or delete that line."
            ) from None
        if entry is None:
            files.faults.append(f"{line} is cut or garbled")
        else:
            files.entries.append(entry)
            files.lines.append(line)
    return files


def write_ledger_file(store: Store, entries: Sequence[Entry]) -> None:
    """Replace all the files with one."""
    store.write(LEDGER_FILE, encode(entries).encode())
    for name in chunk_names(store).values():
        store.delete(name)


def keep_aside(store: Store, files: LedgerFiles) -> str:
    """Copy the files' bytes into one that is never read or replaced, and return its name."""
    data = b"".join(files.contents.values())
    name = f"ledger-{hashlib.sha256(data).hexdigest()[:8]}.jsonl"
    store.write(name, data)
    return name


def _lines_of(files: LedgerFiles, name: str) -> list[LedgerLine]:
    text = files.contents.get(name, b"").decode("utf-8-sig", errors="replace")
    numbered = enumerate(text.split("\n"), start=1)  # splitlines() would also cut at U+2028 in a message
    lines = [LedgerLine(name, number, line.strip()) for number, line in numbered if line.strip()]
    if name in files.contents and not lines:
        files.faults.append(f"{name} is empty")
    return lines


def _join(files: LedgerFiles, chunks: dict[int, str]) -> list[LedgerLine]:
    """The lines of ledger.jsonl, then those of the chunks that it does not hold yet."""
    lines = _lines_of(files, LEDGER_FILE)
    for start, name in chunks.items():
        chunk = _lines_of(files, name)
        texts = [line.text for line in chunk]
        if texts == [line.text for line in lines[start : start + len(chunk)]]:
            continue  # a kill came between merging the chunks and deleting them
        if start != len(lines):
            files.faults.append(f"{name} should follow {start} lines, and follows {len(lines)}")
            if {line.text for line in lines}.issuperset(texts):
                continue
        lines += chunk
    return lines
