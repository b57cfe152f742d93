"""What reaches the networks and the metrics of an environment's observations and `info`."""

from contextlib import closing

import numpy as np
import pytest
from gymnasium import spaces

import seedpod
from seedpod_core.policy.archive import unpack
from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.algorithms.registry import make_algorithms, take_snapshot
from seedpod_trainer.collection.simulator import Simulator
from seedpod_trainer.environments.encoding_loss import EncodingLossDetector
from seedpod_trainer.environments.spaces import observation_layout
from seedpod_trainer.evaluation import scoring
from tests.trainer.collection.test_evaluator import QUIRKY, spec_of


def collect(toy, steps, workers=0, **args):
    settings = {"workers": workers, "environment.count": 2, "environment.args": args}
    with seedpod.Collector(f"{QUIRKY}:{toy}", settings=settings) as collector:
        return collector.collect(steps)


def untrained_on_board(**args):
    """A policy without a background, as SAC's are."""
    spec = spec_of(f"{QUIRKY}:Board", 1, **args)
    spec = spec.model_copy(update={"network": spec.network.model_copy(update={"normalize_observations": False})})
    with closing(Simulator(spec, lambda: None)) as simulator:
        teams = simulator.start(range(1), 0)
    return take_snapshot(make_algorithms(spec, teams), teams, 0)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 6), (10, 20)])
def test_a_board_of_small_range_looks_like_one_of_full_range(low, high):
    small = collect("Board", 5, low=low, high=high).trajectories["policy"].observation["image0"]
    assert small.dtype == np.uint8
    np.testing.assert_array_equal(small, collect("Board", 5).trajectories["policy"].observation["image0"])


@pytest.mark.parametrize("axis", [0, 2])
def test_each_channel_is_scaled_by_its_own_bounds(axis):
    def image(*channels):
        return np.stack([np.full((8, 8), value, np.uint8) for value in channels], axis)

    layout = observation_layout(spaces.Box(image(0, 10, 0, 3), image(1, 15, 255, 3), dtype=np.uint8))
    assert layout.encode([image(1, 11, 7, 3)])["image0"][0, 0, 0].tolist() == [255, 51, 7, 0]


def test_only_a_policy_with_image_bounds_needs_the_newer_format():
    full = untrained_on_board().to_bytes()
    assert unpack(full)[0]["format"] == 1
    assert "low" not in unpack(full)[0]["policies"]["policy"]["design"]["observations"]["leaves"][0]
    small = untrained_on_board(high=6).to_bytes()
    assert unpack(small)[0]["format"] == 2
    assert Snapshot.from_bytes(small).actors["policy"].design.observations.leaves[0].high == [6]


def test_a_policy_stored_without_bounds_is_given_unscaled_images():
    stored = untrained_on_board()
    with closing(Simulator(spec_of(f"{QUIRKY}:Board", 1, high=1), lambda: None)) as simulator:
        simulator.start(range(1), 0, stored)
        assert simulator.collect(stored, 0, 3).trajectories["policy"].observation["image0"].max() == 1
        with simulator.evaluation_collector(stored, [0]) as collector:
            assert collector.batch.inputs["policy"].observation["image0"].max() == 1


def test_pixels_outside_their_bounds_get_a_warning(caplog):
    collect("Board", 3, high=1, mark=200)
    assert ["outside the bounds" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(("mark", "warnings"), [(1, [True]), (200, [])])
def test_a_board_that_claims_the_full_range_and_uses_little_of_it_gets_a_warning(caplog, mark, warnings):
    collect("Board", 70, mark=mark)
    assert ["stays below 16" in message for message in caplog.messages] == warnings


@pytest.mark.parametrize(("offset", "workers"), [(1.7e9, 2), (-1.7e9, 0), (2**60, 0)])
def test_a_signal_that_float32_loses_gets_one_warning(caplog, offset, workers):
    collect("Drift", 70, workers, offset=offset)
    assert [message.startswith("observation[0] varies too little") for message in caplog.messages] == [True]
    spaces_check = seedpod.check(f"{QUIRKY}:Drift", settings={"environment.args.offset": offset}).findings[0]
    assert spaces_check.status == "warning"
    assert "Subtract a typical value" in spaces_check.detail


def test_constants_rounding_noise_and_resolved_signals_get_no_warning():
    detector = EncodingLossDetector(observation_layout(spaces.Box(-np.inf, np.inf, (4,), np.float64)))
    noise = np.random.default_rng(0).normal(size=(100, 4))
    assert detector.inspect([1.7e9, 1, 1800, 1.7e9] + noise * [0, 1e-12, 30, 1e6]) == []


def test_a_value_beyond_float32_is_named_as_such():
    with pytest.raises(seedpod.SeedpodError, match=r"observation holds a value of size 1e\+40.*Scale it down"):
        collect("Drift", 1, offset=1e40)


def test_options_with_large_numbers_stay_apart():
    layout = observation_layout(spaces.Discrete(3, start=10**9))
    assert layout.encode([10**9 + 1])["vector"].tolist() == [[0, 1, 0]]


def test_every_number_in_info_becomes_a_metric_and_none_replaces_the_episodes_own():
    episodes = collect("Informative", 1).episodes
    info = {"zero_d": 2, "one": 3, "flag": 1, "return": 4, "length": 5, "return/shaping": 6}
    tagged = {f"info/{key}": value for key, value in info.items()}
    assert scoring.means(episodes, "train", "info") == tagged | {"train/return": 1, "train/length": 1}
    assert episodes[0].numbers == info | {"return": 1, "length": 1}
    assert [scoring.scores(episodes, name) for name in ("return", "info/return")] == [[1, 1], [4, 4]]
