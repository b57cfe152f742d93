"""The task of `make demo`."""

from contextlib import closing

import numpy as np
import pybullet
import pytest

from examples.reach import HAND, Reach


def test_the_video_shows_the_hand_where_the_simulation_has_it():
    with closing(Reach(1)) as task:
        task.reset(0, seed=0)
        task.step(np.ones((1, 7)))
        task.render(0)
        drawn = pybullet.getLinkState(task.viewer.arm, HAND, 0, True, task.viewer.client)[0]
        assert drawn == pytest.approx(task.hand(0), abs=1e-5)
