"""Reading a functional Keras model into a graph, and testing that the two agree."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from gymnasium import spaces

from seedpod_core.policy.graph import Graph
from seedpod_core.policy.observations import Arrays, Leaf, ObservationLayout
from seedpod_trainer.networks.custom.builder import RANDOM_ROWS, GraphBuilder, UnsupportedError, Value
from seedpod_trainer.networks.custom.inputs import add_input, model_space
from seedpod_trainer.networks.custom.keras_layers import convert_layer
from seedpod_trainer.networks.custom.keras_ops import convert_operation

_TOLERANCE = 1e-2  # of the largest feature. Rounding alone can come near it, when attention is sharp


def read_model(model: Any, layout: ObservationLayout, normalized: bool) -> tuple[Graph, Arrays]:
    """The graph and the weights of a model that was made for `model_space(layout, normalized)`."""
    if not isinstance(model, keras.Model):
        raise UnsupportedError(f"it returned {type(model).__name__}. Return keras.Model(inputs, features).")
    functional = _functional(model)
    shapes = [tuple(output.shape) for output in functional.outputs]
    if len(shapes) != 1 or len(shapes[0]) != 2 or not shapes[0][1]:
        raise UnsupportedError(
            f"the model must return one feature vector, of shape (None, size), not {', '.join(map(str, shapes))}. "
            "End it with Flatten, a global pool or Concatenate."
        )
    graph = GraphBuilder()
    _check_structure(functional.input, model_space(layout, normalized), "observation")
    inputs = {}
    for leaf in layout.leaves:
        tensor = _tensor_for(functional.input, leaf)
        inputs[id(tensor)] = _fitted(graph, add_input(graph, layout, leaf, normalized), tensor, leaf)
    values = [inputs[id(tensor)] for tensor in functional.inputs]
    (features,) = _add_model(graph, functional, values)
    _require_agreement(functional, values, features)
    return graph.finish(features), graph.weights


def _functional(model: Any) -> Any:
    """The model itself, or the functional model inside a Sequential."""
    if type(model) is keras.Sequential:
        if model._functional is None:
            raise UnsupportedError(f"the Sequential {model.name!r} has no input. Begin it with keras.Input(shape).")
        model = model._functional
    kind = type(model)
    if kind.__name__ != "Functional" or not kind.__module__.startswith("keras."):
        raise UnsupportedError(
            f"{kind.__name__} is a subclass of keras.Model, whose Python a stored policy cannot hold. "
            "Build it as keras.Model(inputs, outputs)."
        )
    return model


def _single(inputs: Any) -> Any:
    """Keras makes no difference between an input and a list of one."""
    return inputs[0] if isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs


def _check_structure(inputs: Any, space: spaces.Space[Any], name: str) -> None:
    """The model must have an input for each leaf, or it would silently miss a key that only the critic sees."""
    if isinstance(space, spaces.Dict):
        if not isinstance(inputs, Mapping) or set(inputs) != set(space.spaces):
            found = f", not {list(inputs)}" if isinstance(inputs, Mapping) else ""
            raise UnsupportedError(
                f"the model must take {name} as a dict of inputs with the keys {list(space)}{found}."
            )
        for key, inner in space.items():
            _check_structure(inputs[key], inner, f"{name}[{key!r}]")
    elif isinstance(space, spaces.Tuple):
        listed = inputs if isinstance(inputs, list | tuple) else [inputs]
        if len(listed) != len(space):
            raise UnsupportedError(f"the model must take {name} as a list of {len(space)} inputs.")
        for index, inner in enumerate(space):
            _check_structure(listed[index], inner, f"{name}[{index}]")
    elif not isinstance(_single(inputs), keras.KerasTensor):
        raise UnsupportedError(f"the model must take {name} as one input.")


def _tensor_for(inputs: Any, leaf: Leaf) -> Any:
    for key in leaf.path:
        if not isinstance(inputs, keras.KerasTensor):  # Keras unwraps a list of one
            inputs = inputs[key]
    return _single(inputs)


def _fitted(graph: GraphBuilder, x: Value, tensor: Any, leaf: Leaf) -> Value:
    """`x` as the model's input `tensor`. A single number may be taken with the shape (1,)."""
    shape = list(tensor.shape[1:])
    if shape != x.shape and (x.shape, shape) != ([], [1]):
        raise UnsupportedError(
            f"the input for {leaf.name} has the shape {tuple(shape)}, but its space has {tuple(x.shape)}."
        )
    if tensor.shape[0] is not None:
        raise UnsupportedError(f"the input for {leaf.name} has a fixed batch size. Leave batch_size out.")
    if tensor.dtype != "float32" and not (x.is_exact and _holds(tensor.dtype, x.probe)):
        raise UnsupportedError(f"the input for {leaf.name} has the dtype {tensor.dtype}, which its values do not fit.")
    return graph.reshape(x, shape)


def _holds(dtype: str, whole_numbers: np.ndarray) -> bool:
    if "int" not in dtype and dtype != "bool":
        return False
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return bool(low <= whole_numbers.min() and whole_numbers.max() <= high)


def _add_model(graph: GraphBuilder, model: Any, inputs: list[Value]) -> list[Value]:
    """Add each call that a functional model makes. Keras has no public way to list them."""
    values = {id(tensor): value for tensor, value in zip(model.inputs, inputs, strict=True)}
    for _, calls in sorted(model._nodes_by_depth.items(), reverse=True):
        for call in calls:
            if call.is_input:
                continue
            arguments, keywords = call.arguments.fill_in(values)
            try:
                results = _add_call(graph, call.operation, arguments, keywords)
            except Exception as error:
                problem = error if isinstance(error, UnsupportedError) else f"seedpod cannot read this call: {error!r}"
                raise UnsupportedError(f"{type(call.operation).__name__} {call.operation.name!r}: {problem}") from error
            values |= {id(tensor): value for tensor, value in zip(call.outputs, results, strict=True)}
    return [values[id(tensor)] for tensor in model.outputs]


def _add_call(graph: GraphBuilder, operation: Any, arguments: Any, keywords: dict[str, Any]) -> list[Value]:
    if not isinstance(operation, keras.layers.Layer):
        return [convert_operation(graph, operation, *arguments, **keywords)]
    if not operation.trainable and operation.weights and all(weight.trainable for weight in operation.weights):
        raise UnsupportedError(
            "Keras has not passed trainable=False on to its weights. Set its `trainable` to False after calling it."
        )
    if not isinstance(operation, keras.Model):
        return [convert_layer(graph, operation, *arguments, **keywords)]
    nested = _functional(operation)
    if any(mask is not None for mask in keras.tree.flatten(keywords.get("mask"))):
        raise UnsupportedError("seedpod does not reproduce the argument mask of its call.")
    given = keras.tree.flatten(arguments[0] if arguments else keywords["inputs"])
    if len(given) != len(nested.inputs) or not all(isinstance(each, Value) for each in given):
        raise UnsupportedError("each of its inputs must be given a tensor of the outer model.")
    return _add_model(graph, nested, given)


def _require_agreement(model: Any, inputs: list[Value], features: Value) -> None:
    """The last guard against behaviour that the converters do not know of, as in a later version of Keras."""
    observations = keras.tree.pack_sequence_as(model.input, [value.probe[RANDOM_ROWS] for value in inputs])
    try:
        (expected,) = map(np.asarray, keras.tree.flatten(model(observations)))
    except Exception as error:
        raise UnsupportedError(f"Keras cannot run the model: {type(error).__name__}: {error}") from error
    if not np.isfinite(expected).all():
        raise UnsupportedError("the model gives NaN or infinity for a random observation from its space.")
    found = features.probe[RANDOM_ROWS]
    if found.shape != expected.shape or not np.allclose(found, expected, 0, _TOLERANCE * (1e-2 + abs(expected).max())):
        raise UnsupportedError(
            f"Keras {keras.__version__} gives other features than seedpod's form of this model does, "
            "so the model does something that seedpod does not reproduce, such as arithmetic that overflows an integer."
        )
