"""The switches that make a GPU exact. They can be set without one."""

import pytest

from seedpod_trainer.networks.runtime import on_device

# isort: split
from tensorflow.python.framework import config  # only now, since `runtime` must be the first to import TensorFlow


def switches():
    return config.tensor_float_32_execution_enabled(), config.is_op_determinism_enabled()


@pytest.mark.parametrize(("device", "inside"), [("/GPU:0", (False, True)), ("/CPU:0", (True, False))])
def test_they_are_set_only_for_a_gpu_and_put_back_even_after_an_error(device, inside):
    with pytest.raises(ZeroDivisionError), on_device(device):
        assert switches() == inside
        raise ZeroDivisionError
    assert switches() == (True, False)


def test_a_user_who_chose_them_keeps_them():
    config.enable_tensor_float_32_execution(False)
    config.enable_op_determinism()
    try:
        with on_device("/GPU:0"):
            pass
        assert switches() == (False, True)
    finally:
        config.enable_tensor_float_32_execution(True)
        config.disable_op_determinism()
