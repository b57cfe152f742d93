import numpy as np

from seedpod_trainer.environments.spaces import action_layout, observation_layout
from tests.toys import SPACES


def test_encoding_ignores_the_order_of_keys_and_keeps_images_as_bytes():
    layout = observation_layout(SPACES["nested"])
    observation = SPACES["nested"].sample()
    one = layout.encode([observation])
    other = layout.encode([dict(reversed(observation.items()))])
    assert {part: (array.shape, array.dtype.name) for part, array in one.items()} == {
        "vector": ((1, 4 + 5 + 1 + 3 + 4), "float32"),
        "image2": ((1, 10, 12, 3), "uint8"),
    }
    np.testing.assert_array_equal(one["vector"], other["vector"])
    assert one["vector"][0, 4:9].nonzero()[0].tolist() == (observation["a"]["dials"] - [1, 2]).tolist()


def test_box_actions_span_their_bounds():
    decoded = action_layout(SPACES["lopsided"]).decode(np.float32([[-1, -1, 1], [0, 9, -9], [7, -7, 7]]))
    assert decoded.tolist() == [[0, 5, -3], [50, 15, -13], [100, 5, -3]]
