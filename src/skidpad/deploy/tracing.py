"""Runs NumPy code on stand-ins that write an ONNX graph, so that a policy's network is written only once."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.lib.stride_tricks import sliding_window_view
from onnx import ModelProto, helper, numpy_helper

_OPSET, _IR_VERSION = 18, 8
_OPERATORS: dict[Any, str] = {np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div"}
_OPERATORS |= {np.maximum: "Max", np.minimum: "Min", np.matmul: "MatMul", np.equal: "Equal", np.absolute: "Abs"}
_OPERATORS |= {each: each.__name__.title() for each in (np.tanh, np.exp, np.log, np.sqrt, np.sign, np.sin, np.cos)}


class Graph:
    def __init__(self) -> None:
        self.nodes, self.constants, self.inputs = list[Any](), list[Any](), list[Any]()

    def input(self, name: str, shape: tuple[int, ...], kind: Any) -> "Traced":
        """`shape` leaves out the batch, which may be of any size."""
        value = Traced.like(self, name, np.zeros((1, *shape), kind))
        self.inputs.append(_declared(name, value))
        return value

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operator, names, [name := f"{operator}_{len(self.nodes)}"], **attributes))
        return name

    def model(self, name: str, outputs: dict[str, "Traced"]) -> ModelProto:
        ends = [helper.make_node("Identity", [value.name], [key]) for key, value in outputs.items()]
        declared = [_declared(key, value) for key, value in outputs.items()]
        graph = helper.make_graph(self.nodes + ends, name, self.inputs, declared, self.constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="skidpad")

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, name := f"constant_{len(self.constants)}"))
        return name


class Traced(NDArrayOperatorsMixin):
    """Looks like a batch of one. Slicing and reshaping act on `picks`, the place of each entry in the source's row."""

    def __init__(self, graph: Graph, source: str, source_shape: tuple[int, ...], picks: np.ndarray, dtype: Any) -> None:
        self.graph, self.source, self.source_shape, self.picks, self.dtype = graph, source, source_shape, picks, dtype
        self.shape, self.ndim = picks.shape, picks.ndim

    @classmethod
    def like(cls, graph: Graph, source: str, example: np.ndarray) -> "Traced":
        return cls(graph, source, example.shape, np.arange(example.size).reshape(example.shape), example.dtype)

    @cached_property
    def name(self) -> str:
        node = self.graph.node
        if not np.array_equal(self.picks.ravel(), np.arange(np.prod(self.source_shape))):
            return node("Gather", node("Flatten", self.source), np.array(self.picks[0], np.int32), axis=1)
        if self.shape != self.source_shape:
            return node("Reshape", self.source, np.array([-1, *self.shape[1:]], np.int64))
        return self.source

    def __len__(self) -> int:
        return 1

    def __getitem__(self, key: Any) -> "Traced":
        return self._picked(self.picks[key])

    def reshape(self, *shape: Any) -> "Traced":
        return self._picked(self.picks.reshape(*shape))

    def astype(self, kind: Any) -> "Traced":
        return self if self.dtype == kind else self._apply("Cast", self.picks.astype(kind), to=_tensor_type(kind))

    def argmax(self, axis: int) -> "Traced":
        return self._apply("ArgMax", self.picks.argmax(axis), axis=axis, keepdims=0)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, out: Any = None) -> "Traced":
        if ufunc is np.log1p:
            return np.log(self + 1)
        operands = tuple(each if isinstance(each, Traced) else np.asarray(each) for each in operands)
        kind = np.float32 if any(each.dtype.kind == "f" for each in operands) else np.int64
        operands = tuple(each.astype(kind) for each in operands)
        example = ufunc(*(np.ones(each.shape, kind) for each in operands))
        return self._apply(_OPERATORS[ufunc], example, operands)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        first, *rest = arguments
        if function is np.split:
            return [self._picked(each) for each in np.split(self.picks, *rest, **keywords)]
        if function is sliding_window_view:
            return self._picked(sliding_window_view(self.picks, *rest, **keywords))
        if function is np.clip:
            return np.minimum(np.maximum(first, rest[0]), rest[1])
        if function is np.tensordot:
            weight, axes = rest
            return self.reshape(*self.shape[:-axes], -1) @ weight.reshape(-1, *weight.shape[axes:])
        if function is np.where:
            return self._apply("Where", np.where(self.picks, rest[0], np.ones(rest[1].shape, rest[1].dtype)), arguments)
        if keywords.get("axis", -1) != -1:
            return NotImplemented
        if function is np.mean:
            example = np.mean(np.ones(self.shape, self.dtype), **keywords)
            return self._apply("ReduceMean", example, (self, np.array([-1])), keepdims=int(example.ndim == self.ndim))
        if function in (np.concatenate, np.hstack, np.stack):
            parts = [each[..., None] if function is np.stack else each for each in first]
            parts = [each for each in parts if each.picks.size]
            example = np.concatenate([each.picks for each in parts], -1).astype(self.dtype)
            return self._apply("Concat", example, parts, axis=-1)
        return NotImplemented

    def _picked(self, picks: np.ndarray) -> "Traced":
        return Traced(self.graph, self.source, self.source_shape, picks, self.dtype)

    def _apply(self, operator: str, example: np.ndarray, operands: Any = None, **attributes: Any) -> "Traced":
        inputs = [each.name if isinstance(each, Traced) else each for each in operands or [self]]
        return Traced.like(self.graph, self.graph.node(operator, *inputs, **attributes), example)


def _declared(name: str, value: Traced) -> Any:
    return helper.make_tensor_value_info(name, _tensor_type(value.dtype), ["batch", *value.shape[1:]])


def _tensor_type(kind: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))
