"""Which sequences go into which minibatch, in a way that does not depend on how slots are spread over pods."""

import numpy as np


def minibatch_count(sequences: int, sequence_length: int, minibatch_size: int) -> int:
    return min(sequences, max(1, round(sequences * sequence_length / minibatch_size)))


def deal(
    rng: np.random.Generator, own: range, slots: int, chunks: int, minibatches: int, epochs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffle each slot's `chunks` sequences, then deal all slots' sequences round the minibatches like cards.

    Returns, for the `own` slots, each minibatch's sequences [epochs x minibatches, width] as indices into
    [chunks, own slots] flattened, and which entries are real. Sizes differ by at most one, so at most one is not.
    """
    shuffled = rng.permuted(np.broadcast_to(np.arange(chunks), (epochs, slots, chunks)), axis=2)
    dealt = (shuffled[:, own.start : own.stop] * len(own) + np.arange(len(own))[:, None]).reshape(epochs, -1)
    width = -(-dealt.shape[1] // minibatches)
    table = np.full((epochs, width * minibatches), -1)
    table[:, : dealt.shape[1]] = dealt
    table = np.roll(table.reshape(epochs, width, minibatches), own.start * chunks, axis=2)
    order = table.transpose(0, 2, 1).reshape(epochs * minibatches, width)
    return np.maximum(order, 0).astype(np.int32), order >= 0


def as_sequences(array: np.ndarray, length: int) -> np.ndarray:
    """[T, S, ...] as [T / length x S, length, ...]."""
    steps, slots, *rest = array.shape
    chunks = steps // length
    return array.reshape(chunks, length, slots, *rest).swapaxes(1, 2).reshape(chunks * slots, length, *rest)
