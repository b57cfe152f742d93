"""Storing a run's replay buffers with its checkpoints, and loading them again.

A checkpoint writes only the rows that are new since the one before, as chunks (see `seedpod_core.runs.replay_chunks`).
It lists the chunks that cover its buffer, so a resumed run has exactly the experience of its checkpoint.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from seedpod_core.errors import InputError
from seedpod_core.policy.archive import pack, unpack
from seedpod_core.runs.replay_chunks import read_chunk
from seedpod_core.store import Store
from seedpod_trainer.algorithms.replay.rows import ReplayRows
from seedpod_trainer.environments.batch import Heartbeat

_MAX_CHUNK_BYTES = 32 << 20


class Chunk(NamedTuple):
    """A file that holds the rows numbered from `start` up to `end`."""

    name: str
    start: int
    end: int


class StoredBuffer:
    """One replay buffer, and which of its rows are in the run's store."""

    def __init__(self, rows: ReplayRows) -> None:
        self.rows = rows
        self._chunks: list[Chunk] = []
        self._committed_end = 0

    def load(self, store: Store, chunks: list[Chunk], heartbeat: Heartbeat) -> None:
        for chunk in chunks:
            heartbeat()
            try:
                _, columns = unpack(read_chunk(store, chunk.name))
            except (FileNotFoundError, ValueError) as error:
                problem = f"{error} is missing" if isinstance(error, FileNotFoundError) else error
                raise InputError(
                    f"The replay buffer of {store.url} is damaged: {problem}. Restore that file from a copy, or train "
                    f"a new run from the weights alone, with --set initFrom.run={store.url}."
                ) from None
            self.rows.load(chunk.start, columns)
        self._chunks = list(chunks)

    def forget_unless_stored(self, names: Collection[str]) -> None:
        """Write all rows again at the next save, unless their chunks are among `names`. A parent run's are not."""
        if not all(chunk.name in names for chunk in self._chunks):
            self._chunks = []

    def commit(self) -> None:
        """The rows so far belong to a finished update. Later ones are left out of a checkpoint until they do too."""
        self._committed_end = self.rows.end

    def save(self, write_chunk: Callable[[bytes], str]) -> list[Chunk]:
        """Write the committed rows that are new, and return the chunks that cover the buffer."""
        oldest_needed = self._committed_end - self.rows.capacity
        stored_end = self._chunks[-1].end if self._chunks else 0
        rows_per_chunk = max(1, _MAX_CHUNK_BYTES // self.rows.bytes_per_row)
        for start in range(max(stored_end, self.rows.start), self._committed_end, rows_per_chunk):
            end = min(start + rows_per_chunk, self._committed_end)
            name = write_chunk(pack({"start": start}, self.rows.read(start, end)))
            self._chunks.append(Chunk(name, start, end))
        self._chunks = [chunk for chunk in self._chunks if chunk.end > oldest_needed]
        return list(self._chunks)
