"""What a checkpoint keeps of a user's algorithm."""

import random

import numpy as np
import pytest

from seedpod_trainer.algorithms.compatibility import CheckpointMismatchError
from tests.trainer.algorithms.user.driver import Driver
from tests.trainer.algorithms.user.samples import Hoarder, Unstorable


@pytest.fixture(scope="module")
def parent():
    driver = Driver(Hoarder)
    driver.update(3)
    return driver


def numbers(*owners):
    return np.concatenate([np.ravel(variable.numpy()) for owner in owners for variable in owner.variables]).tolist()


def weights(instance):
    return numbers(instance.network, instance.critics[0]["online"], instance.model, instance.temperature)


def test_a_restored_algorithm_goes_on_exactly_as_the_original(caplog):
    original, restored = Driver(Hoarder), Driver(Hoarder, settings={"steps": 10})
    original.update(3)
    instance = restored.restore(original)
    assert float(instance.last_loss) == float(original.instance.last_loss)
    trajectories = original.collect()
    metrics = original.adapter.update(trajectories, 0)
    assert (restored.adapter.update(trajectories, 0), list(metrics)) == (metrics, ["loss", "draw"])
    assert weights(instance) == weights(original.instance)
    assert numbers(instance.optimizer) == numbers(original.instance.optimizer)
    assert (instance.updates, instance.tally.visits, int(instance.late_variable), instance.epsilon) == (4, 4, 4, 1 / 16)
    assert (instance.counts[(1, "a")], instance.counts["new"]) == (4, 0)
    assert repr(instance.recent) == repr(original.instance.recent)
    assert instance.half_way == 5
    assert not caplog.records


def test_keras_follows_the_seed_and_the_programs_generators_are_left_alone(parent):
    before = (random.getstate(), repr(np.random.get_state()))
    again = Driver(Hoarder)
    again.update(3)
    assert weights(again.instance) == weights(parent.instance)
    assert (random.getstate(), repr(np.random.get_state())) == before


def test_a_kept_state_does_not_change_with_later_updates():
    driver = Driver(Hoarder)
    driver.update()
    state = driver.adapter.state()
    before = repr(state)
    driver.update()
    driver.instance.projection += 1
    assert repr(state) == before != repr(driver.adapter.state())


def test_a_child_keeps_what_came_from_its_own_arguments_and_inherits_the_rest(parent):
    child = Driver(Hoarder, settings={"seed": 7}, rate=0.5).restore(parent)
    assert child.rate == child.support[-1] == float(child.rate_variable) == float(child.optimizer.learning_rate) == 0.5
    assert child.options == {"rate": 0.5, "updates": 3}
    assert (child.epsilon, child.updates, int(child.optimizer.iterations)) == (1 / 8, 3, 3)
    assert weights(child) == weights(parent.instance)
    assert child.projection.tolist() == parent.instance.projection.tolist()
    assert Driver(Hoarder, epsilon=0.3).restore(parent).epsilon == 0.3


def test_weights_alone_leave_the_optimiser_and_the_counters_behind(parent):
    driver = Driver(Hoarder, settings={"seed": 7}, rate=0.5)
    child = driver.restore(parent, weights_only=True)
    assert weights(child) == weights(parent.instance)
    assert driver.adapter.policy().normalizers["vector"].count == 3 * 4 * 4
    assert (child.updates, child.epsilon, int(child.optimizer.iterations), float(child.rate_variable)) == (0, 1, 0, 0.5)


def test_a_parent_with_other_shapes_is_refused_by_name(parent):
    with pytest.raises(CheckpointMismatchError, match=r"self\.model has variables of the shapes"):
        Driver(Hoarder, width=4).restore(parent)


def test_what_cannot_be_stored_draws_one_warning_by_name(caplog):
    Driver(Unstorable).update(3)
    (warning,) = caplog.messages
    assert "cannot store self.lock, self.pool," in warning
