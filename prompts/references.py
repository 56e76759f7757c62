"""Every name that a template refers to, in every branch, looked up in sample values."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import Undefined, nodes
from jinja2.runtime import LoopContext

from .catalogue import TEMPLATES
from .faults import Fault, Severity, suggestion
from .rendering import Renderer
from .sandbox import attributes_of
from .template_files import SUFFIX, template_hint

_UNKNOWN: Any = object()
"""A value that can't be told without running the template."""
_SELECTING = {"list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique"}
_GUARDS = {"defined", "undefined", "default", "d"}
_SINGLE_BRACES = re.compile(r"\{ *((\w+)[\w.]*) *\}")

Scope = dict[str, Any]


class References:
    """One prompt's walk through its own template and all that it includes.

    `trees` are the templates that could be parsed, and `samples` a value for every variable.
    """

    def __init__(
        self,
        name: str,
        renderer: Renderer,
        trees: Mapping[str, nodes.Template],
        samples: Mapping[str, Any],
    ) -> None:
        self.faults: list[Fault] = []
        self.used: set[str] = set()
        self.complete = True
        """Whether all that the template includes could be read."""
        self._renderer, self._trees, self._samples = renderer, trees, samples
        self._open: list[str] = []
        given = {variable: samples[variable] for variable in TEMPLATES[name].variables}
        self._enter(name, dict.fromkeys(renderer.jinja.globals, _UNKNOWN) | given)

    def _enter(self, name: str, scope: Scope) -> None:
        if name not in self._trees:
            self.complete = False
            return
        self._open.append(name)
        self._walk(self._trees[name].body, dict(scope))
        self._open.pop()

    def _walk(self, body: Iterable[nodes.Node], scope: Scope) -> None:
        for node in body:
            self._visit(node, scope)

    def _visit(self, node: nodes.Node, scope: Scope) -> Any:
        """Follow a statement, or give an expression's sample value."""
        match node:
            case nodes.Name():
                return self._variable(node, scope)
            case nodes.Getattr():
                return self._attribute(node, self._visit(node.node, scope), node.attr)
            case nodes.Getitem():
                return self._item(node, scope)
            case nodes.Filter() | nodes.Test():
                return self._filtered(node, scope)
            case nodes.Call():
                self._walk(node.iter_child_nodes(exclude=("node",)), scope)
                method = self._visit(node.node, scope)
                listing = getattr(method, "__name__", "") in ("items", "keys", "values")
                return list(method()) if listing else _UNKNOWN
            case nodes.TemplateData():
                self._single_braces(node, scope)
            case nodes.Include():
                self._include(node, scope)
            case nodes.Assign():
                _bind(node.target, self._visit(node.node, scope), scope)
            case nodes.AssignBlock():
                self._walk(node.iter_child_nodes(exclude=("target",)), dict(scope))
                _bind(node.target, "", scope)
            case nodes.For():
                inner = scope | {"loop": LoopContext([], Undefined)}
                _bind(node.target, _element(self._visit(node.iter, scope)), inner)
                self._walk(node.iter_child_nodes(only=("test", "body")), inner)
                self._walk(node.else_, dict(scope))
            case nodes.With():
                inner = dict(scope)
                for target, value in zip(node.targets, node.values, strict=True):
                    _bind(target, self._visit(value, scope), inner)
                self._walk(node.body, inner)
            case nodes.Macro() | nodes.CallBlock():
                if isinstance(node, nodes.Macro):
                    scope[node.name] = _UNKNOWN
                names = ["caller", "varargs", "kwargs", *(one.name for one in node.args)]
                inner = scope | dict.fromkeys(names, _UNKNOWN)
                self._walk(node.iter_child_nodes(exclude=("args",)), inner)
            case _:
                self._walk(node.iter_child_nodes(), scope)
        return _UNKNOWN

    def _variable(self, node: nodes.Name, scope: Scope) -> Any:
        if node.name in scope:
            self.used.add(node.name)
            return scope[node.name]
        if node.name in self._samples:
            hint = f"{self._open[0]}{SUFFIX} doesn't get it."
        else:
            hint = suggestion(node.name, scope.keys() - self._renderer.jinja.globals.keys())
        return self._fault(node, f"'{node.name}' is undefined. {hint}")

    def _attribute(self, node: nodes.Node, owner: Any, name: str) -> Any:
        if owner is _UNKNOWN or owner is None:
            return _UNKNOWN
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        if name in attributes_of(owner):
            return _UNKNOWN if isinstance(owner, LoopContext) else getattr(owner, name)
        if not isinstance(owner, LoopContext) and hasattr(owner, name):
            return self._fault(node, f"'{name}' is unsafe: a template may only read data.")
        known = owner if isinstance(owner, dict) else attributes_of(owner)
        return self._fault(node, f"there is no attribute '{name}'. {suggestion(name, known)}")

    def _item(self, node: nodes.Getitem, scope: Scope) -> Any:
        owner = self._visit(node.node, scope)
        self._visit(node.arg, scope)
        if isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str):
            return self._attribute(node, owner, node.arg.value)
        return owner if isinstance(node.arg, nodes.Slice) else _element(owner)

    def _filtered(self, node: nodes.Filter | nodes.Test, scope: Scope) -> Any:
        jinja = self._renderer.jinja
        kind, known = (
            ("test", jinja.tests) if type(node) is nodes.Test else ("filter", jinja.filters)
        )
        if node.name not in known:
            hint = suggestion(node.name, filter(str.isalpha, known))
            self._fault(node, f"there is no {kind} '{node.name}'. {hint}")
        subject = node.node
        if (
            node.name in _GUARDS
            and isinstance(subject, nodes.Name)
            and subject.name in self._samples
        ):
            # A part may ask whether the prompt that includes it has a variable.
            scope.setdefault(subject.name, self._samples[subject.name])
        value = self._visit(subject, scope) if subject else _UNKNOWN
        self._walk(node.iter_child_nodes(exclude=("node",)), scope)
        named = [one.value for one in node.kwargs if one.key == "attribute"]
        for name in node.args[:1] if node.name in ("selectattr", "rejectattr") else named:
            if isinstance(name, nodes.Const) and str(name.value).isidentifier():
                self._attribute(node, _element(value), name.value)
        if node.name in ("first", "last"):
            return _element(value)
        return value if node.name in _SELECTING and not isinstance(value, dict) else _UNKNOWN

    def _include(self, node: nodes.Include, scope: Scope) -> None:
        file = str(getattr(node.template, "value", ""))
        if (name := file.removesuffix(SUFFIX)) == file or name not in TEMPLATES:
            self.complete = False
            self._fault(node, f"'{file}' is no template. {template_hint(name)}")
        elif name in self._open:
            self._fault(node, f"{file} includes itself.")
        else:
            self._enter(name, scope)

    def _single_braces(self, node: nodes.TemplateData, scope: Scope) -> None:
        for found in _SINGLE_BRACES.finditer(node.data):
            if found[2] in scope.keys() & self._samples.keys():
                cause = f"{found[0]} is sent as it stands. Did you mean {{{{ {found[1]} }}}}?"
                self._fault(node, cause, "error", node.data.count("\n", 0, found.start()))

    def _fault(
        self, node: nodes.Node, cause: str, severity: Severity = "fatal", lines_on: int = 0
    ) -> Any:
        file = self._renderer.files[self._open[-1]]
        self.faults.append(Fault.at(file, node.lineno + lines_on, cause.strip(), severity))
        return _UNKNOWN


def _element(many: Any) -> Any:
    return many[0] if isinstance(many, list | tuple) and many else _UNKNOWN


def _bind(target: nodes.Node, value: Any, scope: Scope) -> None:
    if isinstance(target, nodes.Name):
        scope[target.name] = value
    elif isinstance(target, nodes.Tuple):
        fits = isinstance(value, tuple) and len(value) == len(target.items)
        for at, item in enumerate(target.items):
            _bind(item, value[at] if fits else _UNKNOWN, scope)
