"""What a graph would not reproduce is refused, by name."""

import inspect
import re

import keras
import numpy as np
import pytest
from gymnasium import spaces
from keras import layers, ops

import seedpod
from seedpod_core.errors import InputError
from seedpod_core.policy.graph_operations import run_graph
from seedpod_core.spec.train import NetworkSpec, TrainSpec
from seedpod_trainer.environments.spaces import observation_layout
from seedpod_trainer.evaluation import env_checker
from seedpod_trainer.networks.custom.builder import UnsupportedError
from seedpod_trainer.networks.custom.encoder import CustomEncoder
from tests.trainer.networks.custom import encoders
from tests.trainer.networks.custom.forms import inputs_for, read

FLOATS = spaces.Box(-1, 1, (4, 4))
TOKENS = spaces.Box(0, 200, (4,), np.uint8)


class Doubling(layers.Dense):
    def call(self, inputs):
        return 2 * super().call(inputs)


class Subclassed(keras.Model):
    def call(self, inputs):
        return inputs


def attention(**options):
    return layers.MultiHeadAttention(1, 2, **options)


@pytest.mark.parametrize(
    ("apply", "message"),
    [
        (lambda x: layers.Dropout(0.1, name="thin")(x), "Dropout 'thin': .*rate to 0"),
        (lambda x: layers.BatchNormalization()(x), "BatchNormalization .*Use LayerNormalization"),
        (lambda x: layers.GaussianNoise(1)(x), "GaussianNoise .*It can run Activation, Add"),
        (lambda x: layers.GRU(2)(x), "GRU .*network.memory"),
        (lambda x: layers.Lambda(lambda y: y)(x), "Lambda .*your own Python"),
        (lambda x: Doubling(2)(x), "Doubling .*your own Python"),
        (lambda x: Subclassed()(x), "Subclassed is a subclass"),
        (lambda x: keras.Sequential([layers.Dropout(0.5)], name="block")(x), "Sequential 'block': Dropout"),
        (lambda x: layers.Dense(2, kernel_regularizer="l2")(x), "kernel_regularizer=L2"),
        (lambda x: layers.Dense(2, activity_regularizer="l2")(x), "activity_regularizer"),
        (lambda x: layers.Dense(2, bias_constraint="non_neg")(x), "bias_constraint=NonNeg"),
        (lambda x: layers.Dense(2, lora_rank=1)(x), "lora_rank=1"),
        (lambda x: layers.Dense(2, dtype="mixed_float16")(x), "mixed_float16"),
        (lambda x: layers.Dense(2, lambda y: y)(x), "activation <lambda>"),
        (lambda x: layers.Activation("sparsemax")(x), "activation sparsemax"),
        (lambda x: layers.ReLU(threshold=1)(x), "threshold=1"),
        (lambda x: layers.Conv1D(2, 1, groups=2)(x), "groups=2"),
        (lambda x: layers.MaxPooling1D(data_format="channels_first")(x), "channels_first"),
        (lambda x: layers.Softmax(0)(x), "batch axis"),
        (lambda x: layers.GlobalAveragePooling1D()(x, mask=x[:, 0]), "argument mask"),
        (lambda x: layers.Embedding(9, 2)(x), "Embedding .*whole numbers"),
        (lambda x: attention(trainable=False)(x, x), "Set its `trainable` to False after"),
        (lambda x: attention(dropout=0.1)(x, x), "dropout=0.1"),
        (lambda x: attention()(x, x, value_mask=x[:, 0]), "argument value_mask"),
        (lambda x: attention()(x, x, return_attention_scores=True)[0], "argument return_attention_scores"),
        (lambda x: attention()(x, x, attention_mask=x), "attention_mask must come from whole numbers"),
        (lambda x: attention()(x[:, None], x[:, None]), "attend along axis 1"),
        (lambda x: ops.sin(x), "Sin .*cannot run this operation"),
        (lambda x: x - ops.mean(x), "Mean .*batch axis"),
        (lambda x: x + x[:, 0], "broadcast along the batch axis"),
        (lambda x: x[1:, :], "indexes the batch axis"),
        (lambda x: ops.cast(ops.cast(x, "int32"), "float32"), "casts to int32"),
        (lambda x: layers.Add()([x, ops.ones((1, 4, 4))]), "Add .*cannot read this call"),
        (lambda x: x / (x - x), "NaN or infinity"),
    ],
)
def test_layers_and_options(apply, message):
    observation = keras.Input(FLOATS.shape)
    with pytest.raises(UnsupportedError, match=message):
        read(keras.Model(observation, layers.Flatten()(apply(observation))), FLOATS)


@pytest.mark.parametrize(
    ("dtype", "apply", "message"),
    [
        ("int32", layers.Embedding(200, 2), "input_dim is 200, but the space allows indices from 0 to 200"),
        ("int32", layers.Embedding(201, 2, mask_zero=True), "mask_zero=True"),
        ("int8", layers.Dense(2), "dtype int8"),
        ("uint8", lambda x: ops.cast(x * x, "float32"), "other features"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*does not support masking")
def test_whole_numbers(dtype, apply, message):
    observation = keras.Input(TOKENS.shape, dtype=dtype)
    with pytest.raises(UnsupportedError, match=message):
        read(keras.Model(observation, layers.Flatten()(apply(observation))), TOKENS)


def test_an_index_outside_the_space_is_an_error_when_acting():
    graph, weights = read(keras.Sequential([keras.Input((4,)), layers.Embedding(201, 2), layers.Flatten()]), TOKENS)
    with pytest.raises(ValueError, match="201 rows was given -1"):
        run_graph(graph, weights, {"vector": np.float32([[0, -1, 2, 3]])})


def flat(inputs):
    return keras.Model(inputs, layers.Flatten()(keras.tree.flatten(inputs)[0]))


@pytest.mark.parametrize(
    ("space", "make", "message"),
    [
        (FLOATS, lambda: None, "returned NoneType"),
        (FLOATS, Subclassed, "subclass of keras.Model"),
        (FLOATS, lambda: keras.Sequential([layers.Dense(2)]), "has no input"),
        (FLOATS, lambda: keras.Sequential([keras.Input((4, 4)), layers.Dense(2)]), r"not \(None, 4, 2\)"),
        (FLOATS, lambda: flat(keras.Input((16,))), r"shape \(16,\), but its space has \(4, 4\)"),
        (FLOATS, lambda: flat(keras.Input((4, 4), dtype="int32")), "dtype int32"),
        (FLOATS, lambda: flat(inputs_for(spaces.Dict(a=FLOATS))), "observation as one input"),
        (spaces.Dict(a=FLOATS, b=FLOATS), lambda: flat(inputs_for(spaces.Dict(a=FLOATS))), r"keys \['a', 'b'\]"),
        (spaces.Tuple([FLOATS] * 2), lambda: flat(inputs_for(FLOATS)), "list of 2 inputs"),
    ],
)
def test_inputs_and_outputs(space, make, message):
    with pytest.raises(UnsupportedError, match=message):
        read(make(), space)


@pytest.mark.parametrize(
    ("function", "arguments", "lines_down", "message"),
    [
        (encoders.failing, {}, 1, "it raised ZeroDivisionError"),
        (encoders.failing, {"widht": 3}, 0, ".*Did you mean width?"),
        (encoders.fickle, {}, 0, "two calls gave different models"),
        (encoders.with_dropout, {}, 0, "Dropout 'thinning'"),
    ],
)
def test_errors_name_the_users_file_and_line(function, arguments, lines_down, message):
    spec = NetworkSpec(custom={"name": f"{encoders.__name__}:{function.__name__}", "args": arguments})
    place = f"({encoders.__file__}, line {inspect.getsourcelines(function)[1] + lines_down}): "
    with pytest.raises(InputError, match=f"^network.custom: .*{re.escape(place)}{message}"):
        encoder = CustomEncoder(spec, observation_layout(spaces.Box(-1, 1, (3,))))
        encoder.initial_weights(encoder.graph(), seed=1)


def test_a_refused_model_fails_check_and_leaves_no_run(tmp_path, monkeypatch):
    settings = {"network.custom.name": f"{encoders.__name__}:with_dropout", "workers": 0}
    monkeypatch.setattr(env_checker, "_PLAY_SECONDS", 0)
    report = seedpod.check("cartpole", settings=settings)
    assert not report.fit
    assert report.findings[-1].name == "network"
    assert "Dropout 'thinning'" in report.findings[-1].detail
    with pytest.raises(InputError, match="Dropout 'thinning'"):
        seedpod.train("cartpole", tmp_path / "run", settings=settings)
    assert not (tmp_path / "run" / "run.json").exists()


def test_the_setting_names_a_function_and_is_stored_only_when_used():
    with pytest.raises(InputError, match=r"network\.custom.*module:function"):
        TrainSpec.parse({"task": "cartpole", "network": {"custom": {"name": "encoder"}}})
    assert "custom" not in TrainSpec(task="cartpole").plain()["network"]
