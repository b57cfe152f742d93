"""Keras, NumPy, TensorFlow and ONNX give the same features, on random models."""

import os

import keras
import numpy as np
import pytest

from seedpod.exports import onnx_encoder
from seedpod_core.policy import graph_operations as numpy_graph
from seedpod_trainer.environments.spaces import observation_layout
from seedpod_trainer.networks import graph as tensorflow_graph
from seedpod_trainer.networks.runtime import as_tensors, compile_with_xla, tf
from tests.trainer.networks.custom.forms import onnx_features, read
from tests.trainer.networks.custom.random_models import GROWERS, SPACE, RandomModel

MODELS = int(os.environ.get("SEEDPOD_RANDOM_MODELS", 6))  # set it higher after a change to a converter


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4 * max(1, np.abs(expected).max()))


@pytest.fixture(scope="module")
def models():
    maker = RandomModel(seed=0)
    return [maker.build(steps=len(GROWERS)) for _ in range(MODELS)]


def batch(seed):
    SPACE.seed(seed)
    observations = [SPACE.sample() for _ in range(5)]
    observations[0]["present"][:] = 0  # attention with nothing to attend to
    arrays = {key: np.array([each[key] for each in observations], np.float32) for key in SPACE}
    return arrays, observation_layout(SPACE).encode(observations)


def test_each_operation_has_all_three_forms():
    assert numpy_graph.OPERATIONS.keys() == tensorflow_graph.OPERATIONS.keys() == onnx_encoder.OPERATIONS.keys()


@pytest.mark.parametrize("index", range(MODELS))
def test_all_forms_agree_with_keras(models, index):
    graph, weights = read(models[index], SPACE)
    observations, parts = batch(index)
    expected = models[index](observations).numpy()
    assert np.isfinite(expected).all()
    assert sum(array.size for array in weights.values()) == models[index].count_params()
    assert_close(numpy_graph.run_graph(graph, weights, parts), expected)
    assert_close(tensorflow_graph.apply_graph(graph, *as_tensors((weights, parts))), expected)
    assert_close(onnx_features(graph, weights, parts), expected)


def test_features_and_gradients_under_xla_are_those_of_keras(models):
    model = models[0]
    graph, weights = read(model, SPACE)
    observations, parts = batch(0)

    def features_and_gradients(weights, parts):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            features = tensorflow_graph.apply_graph(graph, weights, parts)
            loss = tf.reduce_sum(tf.sin(features))
        return features, tape.gradient(loss, weights)

    features, gradients = compile_with_xla(features_and_gradients)(*as_tensors((weights, parts)))
    with tf.GradientTape() as tape:
        expected = model(observations)
        loss = tf.reduce_sum(tf.sin(expected))
    assert_close(features, expected)
    name_by_values = {array.tobytes(): name for name, array in weights.items()}
    for variable, gradient in zip(model.trainable_weights, tape.gradient(loss, model.trainable_weights), strict=True):
        found = gradients.pop(name_by_values[variable.numpy().tobytes()])
        assert_close(np.ravel(found), np.ravel(tf.convert_to_tensor(gradient)))
    assert not any(np.any(frozen) for frozen in gradients.values())


def test_numpy_takes_a_large_batch_in_passes_and_an_empty_one(models, monkeypatch):
    graph, weights = read(models[1], SPACE)
    _, parts = batch(0)
    whole = numpy_graph.run_graph(graph, weights, parts)
    monkeypatch.setattr(numpy_graph, "_NUMBERS_PER_PASS", 2 * graph.activations)
    assert_close(numpy_graph.run_graph(graph, weights, parts), whole)
    no_rows = {part: x[:0] for part, x in parts.items()}
    assert numpy_graph.run_graph(graph, weights, no_rows).shape == (0, graph.features)


def test_a_model_with_no_layers_gives_its_input():
    observation = keras.Input((5,))
    graph, weights = read(keras.Model(observation, keras.layers.Identity()(observation)), SPACE["vector"])
    parts = {"vector": np.float32([[1, 2, 3, 4, 5]])}
    np.testing.assert_array_equal(numpy_graph.run_graph(graph, weights, parts), parts["vector"])
