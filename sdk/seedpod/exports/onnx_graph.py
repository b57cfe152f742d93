"""A builder of ONNX graphs, in which applying an operator is one call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike

from seedpod_core import __version__

# Old enough for the runtimes that are found on robots.
OPSET = 13
IR_VERSION = 7


def _element_type(dtype: DTypeLike) -> int:
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class OnnxGraph:
    """A graph under construction. Values are named by strings, and all but constants have a leading batch axis."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Apply an operator. An input that is not a name becomes a constant: int64 if whole, else float32."""
        names = [each if isinstance(each, str) else self.constant(np.asarray(each)) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> str:
        self._inputs.append(onnx.helper.make_tensor_value_info(name, _element_type(dtype), ["batch", *shape]))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Sequence[int]) -> None:
        converted = self.cast(self.reshape(value, shape), dtype)
        self._nodes.append(onnx.helper.make_node("Identity", [converted], [name]))
        self._outputs.append(onnx.helper.make_tensor_value_info(name, _element_type(dtype), ["batch", *shape]))

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self("Cast", value, to=_element_type(dtype))

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self("Reshape", value, [-1, *shape])

    def columns(self, value: str, start: int, end: int) -> str:
        """A slice of the last axis."""
        return self("Slice", value, [start], [end], [-1])

    def concat(self, values: Sequence[str]) -> str:
        """Side by side along the last axis."""
        return values[0] if len(values) == 1 else self("Concat", *values, axis=-1)

    def clip(self, value: str, low: Any, high: Any) -> str:
        return self("Min", self("Max", value, low), high)

    def to_bytes(self, metadata: Mapping[str, str]) -> bytes:
        graph = onnx.helper.make_graph(self._nodes, "policy", self._inputs, self._outputs, self._constants)
        model = onnx.helper.make_model(
            graph,
            opset_imports=[onnx.helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="seedpod",
            producer_version=__version__,
        )
        onnx.helper.set_model_props(model, dict(metadata))
        onnx.checker.check_model(model, full_check=True)
        return model.SerializeToString()

    def constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        typed = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._constants.append(onnx.numpy_helper.from_array(typed, name))
        return name
