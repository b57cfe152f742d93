"""Which sequences go into which minibatch, in a way that does not depend on how slots are spread over pods."""

from typing import Any, NamedTuple

import numpy as np


class Minibatches(NamedTuple):
    """K minibatches of B sequences each, as arrays or tensors."""

    rows: Any
    """[K, B]: the index of each sequence."""
    weight: Any
    """[K, B]: the weight of each of its steps, 1 over the minibatch's valid steps on all pods, or 0 if padding."""


def minibatch_count(sequences: int, sequence_length: int, minibatch_size: int) -> int:
    """How many equal minibatches come nearest to `minibatch_size` steps each."""
    nearest = round(sequences * sequence_length / minibatch_size)
    return min(sequences, max(1, nearest))


def deal(
    rng: np.random.Generator, own_slots: range, total_slots: int, sequences_per_slot: int, minibatches: int, epochs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffle each slot's sequences, then deal those of all slots round the minibatches like cards.

    Returns the sequences of `own_slots` in each minibatch, [epochs x minibatches, B], and which entries are real and
    not padding. Minibatches differ in size by at most one, so each has at most one entry of padding.
    """
    # Every pod shuffles all slots, so that the generator gives each slot the same order on whichever pod holds it.
    unshuffled = np.broadcast_to(np.arange(sequences_per_slot), (epochs, total_slots, sequences_per_slot))
    shuffled = rng.permuted(unshuffled, axis=2)[:, own_slots.start : own_slots.stop]
    # As indices into [sequences_per_slot, own slots], flattened.
    indices = shuffled * len(own_slots) + np.arange(len(own_slots))[:, None]
    indices = indices.reshape(epochs, -1)

    own_count = indices.shape[1]
    width = -(-own_count // minibatches)
    padded = np.full((epochs, width * minibatches), -1)
    padded[:, :own_count] = indices
    # The deal goes on from the minibatch at which the slots of the pods before this one left off.
    dealt = np.roll(padded.reshape(epochs, width, minibatches), own_slots.start * sequences_per_slot, axis=2)
    rows = dealt.transpose(0, 2, 1).reshape(epochs * minibatches, width)
    return np.maximum(rows, 0).astype(np.int32), rows >= 0


def as_sequences(array: np.ndarray, length: int) -> np.ndarray:
    """[T, S, ...] as [T / length x S, length, ...]."""
    steps, slots, *rest = array.shape
    sequences_per_slot = steps // length
    by_slot = array.reshape(sequences_per_slot, length, slots, *rest).swapaxes(1, 2)
    return by_slot.reshape(sequences_per_slot * slots, length, *rest)
