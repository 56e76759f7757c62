"""A Jinja environment in which a template reads only data, and always ends soon.

Jinja's own sandbox lets a template call any public method, such as pydantic's `parse_file`, and
limits neither time nor memory. Here every value that a template computes is paid for by its size,
out of an allowance, and the few operations that can multiply a size are paid for beforehand.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2 import (
    BaseLoader,
    StrictUndefined,
    Template,
    TemplateSyntaxError,
    Undefined,
    nodes,
    pass_context,
)
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from ..core import Record

LONGEST = 200_000
"""Characters in a prompt, besides its note."""
_ALLOWANCE = 20_000_000
_STEP = 100
"""What one value costs besides its characters."""
_WIDEST = 1000
_TOO_MUCH = "it makes too much text, or takes too many steps"

_METHODS = {
    str: (
        *("capitalize", "endswith", "join", "lower", "lstrip", "replace", "rstrip", "split"),
        *("splitlines", "startswith", "strip", "title", "upper"),
    ),
    dict: ("get", "items", "keys", "values"),
    LoopContext: (
        *("changed", "cycle", "first", "index", "index0", "last", "length", "nextitem"),
        *("previtem", "revindex", "revindex0"),
    ),
}
_MULTIPLYING = {"indent", "join", "replace", "round", "tojson", "trim", "wordwrap"}
_MULTIPLYING |= {"strip", "lstrip", "rstrip"}
# `random` would change a prompt from run to run. The others can multiply sizes, and suit no prompt.
_DROPPED_FILTERS = ("random", "batch", "center", "pprint", "slice", "striptags", "urlize")
_DROPPED_SYNTAX = {
    nodes.Extends: "extends",
    nodes.Block: "block",
    nodes.Import: "import",
    nodes.FromImport: "import",
    nodes.Pow: "**",
}

_left: ContextVar[int] = ContextVar("left")


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "%"})

    def __init__(self, loader: BaseLoader | None = None) -> None:
        super().__init__(
            loader=loader,
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            optimized=False,
        )
        self.globals = {name: self.globals[name] for name in ("range", "dict", "namespace")}
        for name in _DROPPED_FILTERS:
            del self.filters[name]
        for name in _MULTIPLYING & self.filters.keys():
            self.filters[name] = _guarded(self.filters[name], _pay_product)
        self.filters["format"] = _guarded(self.filters["format"], _require_narrow)
        self.filters["_paid"] = _paid

    def fill(self, template: Template, values: Mapping[str, Any]) -> str:
        _left.set(_ALLOWANCE)
        text = template.render(values)
        if len(text) > LONGEST + 2 * len(values.get("note", "")):
            raise SecurityError(f"it makes too much text: over {LONGEST:,} characters")
        return text

    def compile(self, source: Any, name: Any = None, filename: Any = None, *more: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        tree = self.parse(source, name, filename)
        for line, cause in refusals(tree):
            raise TemplateSyntaxError(cause, line, name, filename)
        return super().compile(_Metering().visit(tree).set_environment(self), name, filename, *more)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        allowed = isinstance(obj, Namespace) or attr in attributes_of(obj)
        return allowed and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> None:
        """Leave `str.format`, whose widths have no limit, to be refused as unsafe."""

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        _pay(10 * _STEP)
        if not isinstance(function, Undefined):
            owner = getattr(function, "__self__", None)
            if isinstance(owner, str) and function.__name__ in _MULTIPLYING:
                named = (value for key, value in kwargs.items() if not key.startswith("_"))
                _pay_product(owner, *args, *named)
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            _require_narrow(left, right)
        for many, times in ((left, right), (right, left)):
            if operator == "*" and isinstance(many, str | list | tuple) and isinstance(times, int):
                _pay(_size(many) * max(times, 0))
        return super().call_binop(context, operator, left, right)


def attributes_of(value: Any) -> list[str]:
    """What a template may read of a value: a record's data, and a few harmless methods."""
    if isinstance(value, Record):
        kind = type(value)
        own = (vars(base) for base in kind.__mro__[: kind.__mro__.index(Record)])
        derived = [name for one in own for name in one if isinstance(one[name], property)]
        return [*kind.model_fields, *derived]
    return [name for kind, names in _METHODS.items() if isinstance(value, kind) for name in names]


def refusals(tree: nodes.Template) -> Iterator[tuple[int, str]]:
    """The line and the cause, wherever a template uses a part of Jinja that is left out."""
    for node in tree.find_all(tuple(_DROPPED_SYNTAX)):
        yield node.lineno, f"a prompt can't use `{_DROPPED_SYNTAX[type(node)]}`."
    for node in tree.find_all(nodes.Include):
        if not (isinstance(node.template, nodes.Const) and isinstance(node.template.value, str)):
            yield node.lineno, 'include takes one name in quotes, such as "context.jinja".'


class _Metering(NodeTransformer):
    """Passes each value that a template reads or computes through `_paid`."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        # Reading one field of a large record is not reading the record.
        if not (isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name)):
            node = super().generic_visit(node)
        is_value = isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice | nodes.NSRef)
        if not is_value or getattr(node, "ctx", "load") != "load":
            return node
        return nodes.Filter(node, "_paid", [], [], None, None, lineno=node.lineno)


@pass_context  # That keeps Jinja from computing constants while it compiles.
def _paid(context: Context, value: Any) -> Any:
    if isinstance(value, Iterator) and not isinstance(value, LoopContext):
        return [_paid(context, item) for item in value]
    _pay(_STEP + _size(value))
    return value


def _pay(cost: int) -> None:
    _left.set(left := _left.get() - cost)
    if left < 0:
        raise SecurityError(_TOO_MUCH)


def _size(value: Any) -> int:
    """About the length of a value as text. Counting stops where no allowance would cover it."""
    size, pending = 0, [value]
    while pending and size <= _ALLOWANCE:
        one = pending.pop()
        if isinstance(one, Record | Namespace):
            one = object.__getattribute__(one, "__dict__")
        if isinstance(one, str):
            size += len(one)
        elif isinstance(one, int):
            size += one.bit_length() ** 2 // _STEP
        elif isinstance(one, Collection) and not isinstance(one, Undefined):
            items = [*one, *one.values()] if isinstance(one, dict) else one
            size += _STEP * len(items)
            pending += items
    return size


def _pay_product(*operands: Any) -> None:
    if any(isinstance(one, int) and abs(one) > _WIDEST for one in operands):
        raise SecurityError(_TOO_MUCH)
    sizes = (abs(one) if isinstance(one, int) else _size(one) for one in operands)
    _pay(math.prod(sorted(sizes)[-2:]))


def _require_narrow(pattern: Any, *values: Any) -> None:
    if re.search(r"%(?:\([^)]*\))?[-+ #.\d]*(?:\d{4}|\*)", str(pattern)):
        raise SecurityError(_TOO_MUCH)
    _pay(str(pattern).count("%") * (_WIDEST + _size(values)))


def _guarded(function: Callable[..., Any], guard: Callable[..., None]) -> Callable[..., Any]:
    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        guard(*args, *kwargs.values())
        return function(*args, **kwargs)

    return guarded
