"""Seeding NumPy's and Python's global generators, which many environments draw from.

Each environment has a *stream*: a state of both generators, which is put in place before the environment is called.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator


class GlobalStream:
    """A seeded state of both global generators. Activate it only inside `global_generators_restored`."""

    active: ClassVar["GlobalStream | None"] = None

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._numpy = np.random.MT19937(seed)
        self._python = random.Random(seed).getstate()

    def activate(self) -> None:
        """Make the global generators go on from where this stream stands."""
        # Even if it is in place. This drops NumPy's spare normal deviate, which must not depend on what ran in between.
        set_bit_generator(self._numpy)
        if GlobalStream.active is not self:
            GlobalStream.deactivate()
            random.setstate(self._python)
            GlobalStream.active = self

    @classmethod
    def deactivate(cls) -> None:
        """Have the active stream note where it stands."""
        if cls.active:
            cls.active._python = random.getstate()
        cls.active = None

    def was_used(self) -> bool:
        """Whether anything has drawn from it, or seeded it."""
        unused = GlobalStream(self._seed)
        python = random.getstate() if GlobalStream.active is self else self._python
        numpy = self._numpy.state["state"]
        unused_numpy = unused._numpy.state["state"]
        same_numpy = numpy["pos"] == unused_numpy["pos"] and np.array_equal(numpy["key"], unused_numpy["key"])
        return python != unused._python or not same_numpy


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """Put both generators back afterwards, since with `workers: 0` they are those of the user's own program."""
    GlobalStream.deactivate()
    python_state = random.getstate()
    bit_generator = get_bit_generator()
    numpy_state = np.random.get_state(legacy=False)
    try:
        yield
    finally:
        GlobalStream.deactivate()
        random.setstate(python_state)
        set_bit_generator(bit_generator)
        np.random.set_state(numpy_state)
