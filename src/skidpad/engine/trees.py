"""Trees: named tuples whose leaves are float32, with arithmetic over all the leaves at once."""

import inspect
import operator
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from types import GenericAlias, new_class
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform, get_args

import numba
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
class _TreeType(type):
    """Makes a named tuple from a class's annotations. `typing.NamedTuple` would allow no inherited operators."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> type:
        draft = super().__new__(cls, name, bases, dict(namespace))
        if not bases:
            return draft
        fields = inspect.get_annotations(draft)
        defaults = [namespace.pop(field) for field in fields if field in namespace]
        return super().__new__(cls, name, (*bases, namedtuple(name, fields, defaults=defaults)), namespace)


class Tree(metaclass=_TreeType):
    """Subclass it with annotated fields: floats, other trees, or tuples of either."""

    __array_ufunc__ = None  # so that `np.float32(2) * tree` comes to `__rmul__`

    if TYPE_CHECKING:
        _fields: ClassVar[tuple[str, ...]]
        _field_defaults: ClassVar[dict[str, float]]

        def _replace(self, **changes: Any) -> Self: ...

        def __iter__(self) -> Iterator[Any]: ...

        def __getitem__(self, index: int | slice) -> Any: ...

        def __len__(self) -> int: ...

        def _asdict(self) -> dict[str, Any]: ...

    def __add__(self, other: Self | float) -> Self:
        return _map(operator.add, self, other)

    def __sub__(self, other: Self | float) -> Self:
        return _map(operator.sub, self, other)

    def __mul__(self, other: Self | float) -> Self:
        return _map(operator.mul, self, other)

    def __rmul__(self, other: float) -> Self:
        return _map(operator.mul, self, other)

    def __neg__(self) -> Self:
        return _map(operator.neg, self)


def leaves(tree: Any) -> list[Any]:
    return [leaf for part in tree for leaf in leaves(part)] if isinstance(tree, tuple) else [tree]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if not isinstance(tree, tuple):
        return function(tree)
    return getattr(tree, "_make", tuple)(map_leaves(function, part) for part in tree)


def leaf_names(kind: Any, prefix: str = "") -> list[str]:
    """The dotted name of each leaf of a tree class, in storage order."""
    if kind is float:
        return [prefix[:-1]]
    return [leaf for name, part in _parts(kind).items() for leaf in leaf_names(part, f"{prefix}{name}.")]


def part_kind(kind: Any, part: str) -> Any:
    """The class of a dotted part of a tree class, or with no part, that class."""
    names = filter(None, part.split("."))
    return reduce(lambda whole, name: _parts(whole)[int(name) if name.isdigit() else name], names, kind)


def new_kind(name: str, fields: dict[str, Any]) -> Any:
    """A tree class, made as the program runs."""
    return new_class(name, (Tree,), exec_body=lambda body: body.update(__annotations__=fields))


@cache
def with_swapped(kind: Any, old: Any, new: Any) -> Any:
    """A class like `kind`, with `new` in the place of each of its parts that is an `old`."""
    if kind is old or kind is float:
        return new if kind is old else kind
    parts = {name: with_swapped(part, old, new) for name, part in _parts(kind).items()}
    if parts == _parts(kind):
        return kind
    return new_kind(kind.__name__, parts) if isinstance(kind, _TreeType) else GenericAlias(tuple, tuple(parts.values()))


def has_field(tree: Any, name: str) -> bool:
    """Of a tree, or of its type while it is being compiled."""
    return name in (tree.fields if isinstance(tree, types.Type) else tree._fields)


def unflatten(kind: Any, values: Iterator[Any]) -> Any:
    """Build a tree of class `kind`, taking its leaves from `values`."""
    if kind is float:
        return next(values)
    return getattr(kind, "_make", tuple)([unflatten(part, values) for part in _parts(kind).values()])


def numba_type(value: Any) -> Any:
    """The type that kernels see for a value: floats are float32, whatever they were."""
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([numba_type(part) for part in value], type(value))
    return types.float32 if isinstance(value, float) else numba.typeof(value)


def leafwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lift a kernel on floats to a kernel on trees. Plain floats among the arguments go to every leaf."""

    def lifted(*arguments: Any) -> Any:
        return _map(function, *arguments)

    _compile_leafwise(lifted, function, lambda kind: isinstance(kind, types.BaseTuple))
    lower_builtin(lifted, types.VarArg(types.Any))(_emit_leafwise(function))
    return lifted


def total(tree: Any) -> float:
    """The sum of a tree's leaves."""
    return reduce(operator.add, leaves(tree))


def emit_leaves(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """`leaves` at compile time, each cast to float32."""
    if not isinstance(kind, types.BaseTuple):
        return [context.cast(builder, value, kind, types.float32)]
    parts = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
    return [leaf for part in parts for leaf in emit_leaves(context, builder, *part)]


def emit_tree(context: Any, builder: Any, kind: Any, values: Iterator[Any]) -> Any:
    """`unflatten` at compile time."""
    if not isinstance(kind, types.BaseTuple):
        return context.cast(builder, next(values), types.float32, kind)
    return context.make_tuple(builder, kind, [emit_tree(context, builder, part, values) for part in kind])


def _parts(kind: Any) -> dict[Any, Any]:
    return inspect.get_annotations(kind) if isinstance(kind, _TreeType) else dict(enumerate(get_args(kind)))


def _map(function: Callable[..., Any], *arguments: Any) -> Any:
    tree = next((argument for argument in arguments if isinstance(argument, tuple)), None)
    if tree is None:
        return function(*arguments)
    columns = [argument if isinstance(argument, tuple) else [argument] * len(tree) for argument in arguments]
    return getattr(tree, "_make", tuple)([_map(function, *parts) for parts in zip(*columns, strict=True)])


def _compile_leafwise(name: Any, function: Any, is_tree: Callable[[Any], bool]) -> None:
    def result(*kinds: Any) -> Any:
        trees = [kind for kind in kinds if kind is not None and not isinstance(kind, types.Number)]
        return trees[0] if trees and is_tree(trees[0]) and len({_size(tree) for tree in trees}) == 1 else None

    type_callable(name)(lambda _: lambda a, b=None, c=None: result(a, b, c))


def _size(kind: Any) -> int:
    return sum(map(_size, kind)) if isinstance(kind, types.BaseTuple) else 1


def _emit_leafwise(function: Any) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        callee = context.typing_context.resolve_value_type(function)
        on_floats = context.typing_context.resolve_function_type(callee, (types.float32,) * len(values), {})
        call, size = context.get_function(callee, on_floats), _size(signature.return_type)
        columns = [emit_leaves(context, builder, *argument) for argument in zip(signature.args, values, strict=True)]
        rows = zip(*(column * (size // len(column)) for column in columns), strict=True)
        return emit_tree(context, builder, signature.return_type, (call(builder, row) for row in rows))

    return emit


for _operator in (operator.add, operator.sub, operator.mul, operator.neg):
    _compile_leafwise(_operator, _operator, lambda kind: isinstance(getattr(kind, "instance_class", 0), _TreeType))
    for _tree in (types.NamedTuple, types.NamedUniTuple):
        for _operands in ([_tree], [_tree, _tree], [_tree, types.Number], [types.Number, _tree]):
            lower_builtin(_operator, *_operands)(_emit_leafwise(_operator))


@type_callable(total)
def _type_total(_: Any) -> Any:
    return lambda tree: types.float32


@lower_builtin(total, types.Any)
def _emit_total(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return reduce(builder.fadd, emit_leaves(context, builder, signature.args[0], values[0]))
