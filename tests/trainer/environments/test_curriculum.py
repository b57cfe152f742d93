"""A curriculum's hooks, in each kind of environment."""

from contextlib import closing

import numpy as np
import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.curriculum import Curriculum, Layer, Score
from seedpod_trainer.environments.factory import make_training_batch
from seedpod_trainer.environments.global_streams import global_generators_restored

TOYS = "tests.curriculum_toys"


@pytest.fixture(autouse=True)
def _generators():
    with global_generators_restored():
        yield


def batch_of(task, *wrappers):
    spec = EnvironmentSpec.parse({"wrappers": [{"name": f"{TOYS}:{name}"} for name in wrappers]})
    return closing(make_training_batch(f"{TOYS}:{task}", spec, [0, 1], lambda: None))


def states_of(saved):
    return {index: next(iter(layers.values()))["state"] for index, layers in saved.items()}


@pytest.mark.parametrize("task", ["School", "sync", "in_processes"])
def test_each_copy_gets_its_own_state_back_and_each_score_once(task):
    with batch_of(task) as batch:
        curriculum = Curriculum(batch.curriculum_layers(), first_index=4)
        curriculum.tell(0, 9, Score(0, 1.5))
        saved = curriculum.save()
    for index, state in states_of(saved).items():
        state["level"] = 100 * index

    with batch_of(task) as batch:
        curriculum = Curriculum(batch.curriculum_layers(), first_index=4)
        curriculum.load(saved)
        batch.start([0, 1], auto_reset=True)
        for score in (Score(0, 1.5), Score(2, 3.0), Score(2, 3.0)):
            curriculum.tell(2, 9, score)
            batch.step({"policy": np.zeros(2, int)})
        states = states_of(curriculum.save())
    assert {index: state["level"] for index, state in states.items()} == {4: 403, 5: 503}
    assert list(states[5]["scores"]) == [(0, 1.5), (2, 3.0)]


def test_an_error_in_another_processes_hook_is_raised():
    with batch_of("in_processes") as batch, pytest.raises(KeyError, match="7"):
        Curriculum(batch.curriculum_layers(), 0).load({0: {"AsyncVectorEnv": {"state": {}, "scoreStep": None}}})


def test_a_layer_of_many_copies_takes_the_state_of_the_one_that_held_its_first_copy():
    saved = {first: {"Many": {"state": first, "scoreStep": None}} for first in (0, 6)}
    loaded = []
    for first in (0, 4, 8):
        hooks = {"save_training_state": list, "load_training_state": loaded.append}
        Curriculum([Layer(0, "Many", hooks)], first).load(saved)
    assert loaded == [0, 0, 6]


def test_a_curriculum_that_cannot_go_on_says_so(caplog):
    with batch_of("School", "Forgetful") as batch:
        curriculum = Curriculum(batch.curriculum_layers(), 0)
        curriculum.load(curriculum.save())
    (warning,) = caplog.messages
    assert warning.startswith("Forgetful starts over")
    with batch_of("School", "HalfDone") as batch, pytest.raises(InputError, match="HalfDone has only one of"):
        Curriculum(batch.curriculum_layers(), 0)
