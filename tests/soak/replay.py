"""What must hold of a run's stored replay buffer, however often the run is killed."""

import numpy as np

from seedpod_core.policy.archive import unpack
from seedpod_core.runs import RunStore
from seedpod_core.runs.replay_chunks import read_chunk
from seedpod_trainer.run.checkpoint_files import CheckpointContents


class ReplayHistory:
    """Every row that a latest checkpoint has held, to compare with later ones. Observations must be unique."""

    def __init__(self, location):
        self._location = location
        self.rows = {}
        """By the row's number: its contents, and whether it holds a transition."""
        self._ends = {0: 0}
        """By the step of a checkpoint: how many rows there had been."""

    def check(self):
        store = RunStore(self._location)
        if not store.checkpoints():
            return
        checkpoint, files = store.load("latest")
        for chunks in CheckpointContents.from_files(files).replay.values():
            self._check_chunks(store, checkpoint.step, chunks)

    def check_pruned(self):
        store = RunStore(self._location)
        needed = set()
        for checkpoint in store.checkpoints():
            needed.update(CheckpointContents.from_files(store.load(checkpoint.step)[1]).chunk_names)
        assert set(store.files.names("replay/")) == needed

    def _check_chunks(self, store, step, chunks):
        start, end = chunks[0].start, chunks[-1].end
        assert start <= max(0, end - store.record().train.sac.buffer_size), "the buffer's oldest rows are lost"
        assert end >= max(self._ends.values()), "the buffer's newest rows are lost"
        numbers = []
        for chunk in chunks:
            _, columns = unpack(read_chunk(store.files, chunk.name))
            for index, number in enumerate(range(chunk.start, chunk.end)):
                contents = np.concatenate([np.ravel(columns[name][index]) for name in ("observation/vector", "action")])
                row = (contents.tobytes(), bool(columns["previous"][index] >= 0))
                assert self.rows.setdefault(number, row) == row, "a row that a checkpoint held has changed"
                numbers.append(number)
        assert numbers == list(range(start, end)), "the chunks overlap or leave a gap"
        assert len(set(self.rows.values())) == len(self.rows), "a transition is there twice"

        self._ends[step] = end
        for earlier_step, earlier_end in self._ends.items():
            if earlier_end >= start:
                transitions = sum(self.rows[number][1] for number in range(earlier_end, end))
                assert transitions == step - earlier_step, "there is not one transition for each step"
        in_memory = next(row["sac/bufferSize"] for row in store.metrics() if row["step"] == step)
        assert in_memory == min(end, store.record().train.sac.buffer_size), "the resumed trainer lacked some rows"
