"""One Keras model in each of seedpod's forms."""

import keras
import numpy as np
import onnxruntime

from seedpod.exports.onnx_encoder import add_encoder
from seedpod.exports.onnx_graph import OnnxGraph
from seedpod_trainer.environments.spaces import observation_layout
from seedpod_trainer.networks.custom.reading import read_model


def inputs_for(space, name=None):
    """A Keras input for each leaf, nested as the space is."""
    if not hasattr(space, "spaces"):
        return keras.Input(space.shape, name=name)
    if isinstance(space.spaces, dict):
        return {key: inputs_for(inner, key) for key, inner in space.items()}
    return [inputs_for(inner) for inner in space]


def read(model, space):
    return read_model(model, observation_layout(space), normalized=False)


def onnx_features(graph, weights, parts):
    onnx = OnnxGraph()
    names = {part: onnx.input(part, np.float32, x.shape[1:]) for part, x in parts.items()}
    onnx.output("features", add_encoder(onnx, graph, weights, names), np.float32, [graph.features])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx.to_bytes({}), options)
    return session.run(None, {part: x.astype(np.float32) for part, x in parts.items()})[0]
