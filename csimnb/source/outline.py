"""The calls, `with`s and writes in a function, as they are spelt."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import BuiltinFunctionType, CodeType, ModuleType
from typing import Any, NamedTuple

from csimnb.kernel import LIST_FUNCTIONS
from csimnb.source.attributes import attribute_names
from csimnb.source.syntax import Span, Syntax, span_of, syntax_of

Path = tuple[str, ...]  # a name and its attributes, such as ("self", "desk", "acquire")
UNKNOWN: Any = object()

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_CONTAINERS = (list, dict, set, deque, defaultdict)
_READERS = (len, sum, sorted, any, all)  # they keep no reference to their argument
_MOST_OUTLINES = 2048
_outlines: dict[int, tuple[CodeType, Outline | None]] = {}  # by id: cells can have equal code


class Call(NamedTuple):
    """A call, or an item of a `with`. `path` is empty if it does not begin with a name."""

    span: Span
    path: Path
    method: str  # the attribute that is called, if any; "with" for a `with`
    is_dropped: bool  # nothing uses its result
    on_argument: bool  # what it may change is its first argument, as for heappush
    on_scratch: bool  # what it may change never leaves the function


class Outline:
    def __init__(self, syntax: Syntax, module: Mapping[str, Any]) -> None:
        code = syntax.code
        self.syntax = syntax
        self.module = str(module.get("__name__"))
        self.parents = {
            child: node
            for statement in syntax.body
            for node in ast.walk(statement)
            for child in ast.iter_child_nodes(node)
        }
        self.own_names = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        nodes = [node for statement in syntax.body for node in own_nodes(statement)]
        self.stored = stored = {
            one.id for one in nodes if isinstance(one, ast.Name) and _is_store(one)
        }
        self.own_names |= stored  # a comprehension's too
        first = code.co_varnames[0] if code.co_argcount else ""
        self.self_name = "" if first in stored else first
        self.scratch = self._scratch(stored, module)
        self.nodes = dict(pair for node in nodes for pair in self._calls(node, module))
        self.calls = list(self.nodes)
        targets = [one for one in nodes if isinstance(one, ast.Attribute | ast.Subscript)]
        self.writes = [one for one in targets if _is_store(one) and not self.is_scratch(one.value)]

    @cached_property
    def attributes(self) -> frozenset[str]:
        """The attribute names under which a function of the user's could be found."""
        return attribute_names(self.syntax.file, self.module)

    def node_at(self, span: Span) -> ast.AST | None:
        """The call or `with` item of an instruction. Its span begins otherwise, but ends alike."""
        ends = [one for one in self.calls if one.span[1::2] == span[1::2]]
        entered = [one for one in self.calls if one.method == "with" and one.span[0] == span[0]]
        found = [one for one in entered if one in ends] or ends or entered
        return self.nodes[found[0]] if found else None

    def is_scratch(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id in self.scratch

    def is_on_self(self, target: ast.AST) -> bool:
        return isinstance(target, ast.Attribute) and path_of(target.value) == (self.self_name,)

    def _calls(self, node: ast.AST, module: Mapping[str, object]) -> Iterator[tuple[Call, ast.AST]]:
        if isinstance(node, ast.With):
            for item in node.items:
                manager = item.context_expr
                yield Call(span_of(manager), path_of(manager), "with", False, False, False), item
        elif isinstance(node, ast.Call):
            callee = node.func
            method = callee.attr if isinstance(callee, ast.Attribute) else ""
            path = path_of(callee)
            on_argument = bool(node.args) and _is_list_function(self.global_value(path, module))
            changed = node.args[0] if on_argument else getattr(callee, "value", callee)
            is_dropped = isinstance(self.parents.get(node), ast.Expr)
            on_scratch = self.is_scratch(changed)
            yield Call(span_of(node), path, method, is_dropped, on_argument, on_scratch), node

    def _scratch(self, names: set[str], module: Mapping[str, object]) -> set[str]:
        """The locals that hold a collection made here, which nothing else can come to hold."""
        code = self.syntax.code
        found = names.intersection(code.co_varnames + code.co_cellvars)
        found -= set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        for node, parent in self.parents.items():
            if isinstance(node, ast.Name) and node.id in found:
                is_private = self._is_made_here if _is_store(node) else self._is_only_used
                if not is_private(node, parent, module):
                    found.discard(node.id)
        return found

    def _is_made_here(self, name: ast.Name, parent: ast.AST, module: Mapping[str, object]) -> bool:
        match parent:
            case ast.Assign(targets=[_], value=ast.Call(func=callee)):
                return any(self.global_value(path_of(callee), module) is one for one in _CONTAINERS)
            case ast.Assign(targets=[_], value=ast.BinOp(left=value) | value):
                return isinstance(value, _DISPLAYS)
        return False

    def _is_only_used(self, name: ast.Name, parent: ast.AST, module: Mapping[str, object]) -> bool:
        if isinstance(parent, ast.Call) and parent.args[:1] == [name]:
            callee = self.global_value(path_of(parent.func), module)
            return _is_list_function(callee) or any(callee is one for one in _READERS)
        if isinstance(parent, ast.Attribute):
            return getattr(self.parents.get(parent), "func", None) is parent
        uses = (ast.Compare, ast.For, ast.comprehension, ast.Return, ast.If, ast.While, ast.UnaryOp)
        return isinstance(parent, uses) or (
            isinstance(parent, ast.Subscript) and parent.value is name
        )

    def global_value(self, path: Path, module: Mapping[str, Any]) -> Any:
        """What a path refers to now, if it leads from a global through modules and classes."""
        if not path or path[0] in self.own_names:
            return UNKNOWN
        value = module.get(path[0], UNKNOWN)
        if value is UNKNOWN:
            value = vars(builtins).get(path[0], UNKNOWN)
        for name in path[1:]:
            if isinstance(value, ModuleType):
                value = vars(value).get(name, UNKNOWN)
            else:
                value = member_of(value, name) if isinstance(value, type) else UNKNOWN
        return value


def outline_of(code: CodeType, module: Mapping[str, Any]) -> Outline | None:
    """None if there is no source, or if it has changed since the function was defined."""
    if id(code) not in _outlines:
        if len(_outlines) >= _MOST_OUTLINES:
            del _outlines[next(iter(_outlines))]
        syntax = syntax_of(code)
        _outlines[id(code)] = code, Outline(syntax, module) if syntax else None
    return _outlines[id(code)][1]


def _is_list_function(value: object) -> bool:
    return type(value) is BuiltinFunctionType and value in LIST_FUNCTIONS


def member_of(kind: type, name: str) -> Any:
    """A class's attribute, found without running any of its code."""
    for base in kind.__mro__:
        member = vars(base).get(name, UNKNOWN)
        if member is not UNKNOWN:
            return member.__func__ if isinstance(member, staticmethod | classmethod) else member
    return UNKNOWN


def path_of(node: ast.AST) -> Path:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := path_of(node.value)):
        return (*start, node.attr)
    return ()


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """A node and those in it, but not those of an inner function or class."""
    nodes = [node]
    for one in nodes:
        if not isinstance(one, _SCOPES):
            yield one
            nodes += ast.iter_child_nodes(one)


def _is_store(node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(node.ctx, ast.Load)
