"""What a routine may yet ask of the kernel, by what its names refer to on a live device."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from inspect import getattr_static
from types import (
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

from csimnb.kernel import Actor, Facility, variables_of
from csimnb.source.bytecode import assigned_by
from csimnb.source.files import is_library_file
from csimnb.source.flow import nodes_after
from csimnb.source.outline import UNKNOWN, Call, Outline, Path, member_of, outline_of, path_of
from csimnb.source.syntax import Span
from csimnb.source.transform import original_of

ANYTHING = "anything"  # the verb of code that cannot be read or identified
_METHODS = {"get": "get", "put": "put", "acquire": "acquire", "with": "acquire", "using": "acquire"}
RECEIVES = ("RECEIVE", "RECEIVE_ANY", "RECEIVE_ALL_PORTS")
COMPOSED_WAITS = ("ALL_OF", "DELAY_UNTIL", "JOIN", "WAIT_ANY", "WAIT_UNTIL")
ALWAYS_WAITS = ("DELAY", "WAIT", *RECEIVES, *COMPOSED_WAITS)  # SEND waits only on a full link
_TAKES_ROUTINE = ("TRIGGER_", "CALL_", "SET_WAITING_")
_HARMLESS_DESCRIPTORS = (
    FunctionType,
    MethodDescriptorType,
    MemberDescriptorType,
    staticmethod,
    classmethod,
)


class Action(NamedTuple):
    """A call of the kernel. `verb` is the word, or "get", "put" or "acquire"."""

    verb: str
    target: object  # the facility or the port, as far as can be seen now
    is_certain: bool  # whether no routine could come to mean another target by it
    code: CodeType | None = None
    line: int = 0


class Scope(NamedTuple):
    """Some code, with what its names refer to."""

    code: CodeType
    module: Mapping[str, Any]
    names: Mapping[str, Any]  # those of its own that are known


def scope_of(target: Any) -> Scope | None:
    """That of a function, a method or a partial; None for anything else."""
    if type(target) is partial:
        return scope_of(target.func)
    function = target.__func__ if type(target) is MethodType else target
    if type(function) is not FunctionType:
        return None
    code, names = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if cell != CellType():
            names[name] = cell.cell_contents
    if function is not target and code.co_argcount:
        names[code.co_varnames[0]] = target.__self__
    return Scope(code, function.__globals__, names)


class Reach:
    """Follows calls. If it `follows_triggers`, it also follows the routines that they start."""

    def __init__(self, follows_triggers: bool) -> None:
        self.follows_triggers = follows_triggers
        self.seen: set[tuple[int, int]] = set()

    def of_routine(self, routine: object) -> Iterator[Action]:
        scope = scope_of(routine)
        if scope is None or is_library_file(scope.code.co_filename):
            yield from self._of_value(routine, None, True)
        else:
            yield from self.of_scope(scope, None)

    def of_scope(self, scope: Scope, after: Span | None) -> Iterator[Action]:
        """In all of the code, or in what can run after a call in it."""
        outline = outline_of(original_of(scope.code), scope.module)
        node = outline and after and outline.node_at(after)
        if outline is None:
            yield Action(ANYTHING, UNKNOWN, False)
        elif node:
            yield from self.of_nodes(scope, outline, nodes_after(outline, node))
        else:
            yield from self._of_calls(scope, outline, outline.calls)

    def of_nodes(
        self, scope: Scope, outline: Outline, nodes: Iterable[ast.AST]
    ) -> Iterator[Action]:
        wanted = set(nodes)
        return self._of_calls(
            scope, outline, [c for c in outline.calls if outline.nodes[c] in wanted]
        )

    def _of_calls(self, scope: Scope, outline: Outline, calls: list[Call]) -> Iterator[Action]:
        for call in calls:
            for action in self._of_call(scope, outline, call):
                yield action if action.code else action._replace(code=scope.code, line=call.span[0])

    def _of_call(self, scope: Scope, outline: Outline, call: Call) -> Iterator[Action]:
        node: Any = outline.nodes[call]
        if call.method == "with":
            if not isinstance(node.context_expr, ast.Call):
                manager, is_certain = _resolved(call.path, scope, outline)
                if manager is UNKNOWN or isinstance(manager, Facility):
                    yield Action("acquire", manager, is_certain)
            return
        owner, is_certain = _resolved(call.path[:-1], scope, outline)
        if call.method in _METHODS and (owner is UNKNOWN or isinstance(owner, Facility)):
            yield Action(_METHODS[call.method], owner, is_certain)
            if owner is not UNKNOWN or call.method not in outline.attributes:
                return
        if _is_super(node.func):
            device = scope.names.get(outline.self_name, UNKNOWN)
            members = [vars(base).get(call.method) for base in type(device).__mro__]
            callees = [MethodType(one, device) for one in members if type(one) is FunctionType]
        else:
            callees = [_resolved(call.path, scope, outline)[0]]
        for callee in callees:
            if callee is not UNKNOWN:
                yield from self._of_value(callee, _first_argument(node, scope, outline), False)
            elif not call.method or call.method in outline.attributes:
                yield Action(ANYTHING, UNKNOWN, False)

    def _of_value(self, callee: Any, first: Any, is_routine: bool) -> Iterator[Action]:
        owner = getattr(callee, "__self__", None) if callable(callee) else None
        name = getattr(callee, "__name__", "") if callable(callee) else ""
        if isinstance(owner, Facility):
            yield Action(_METHODS.get(name, name), owner, True)
        elif str(getattr(callee, "__module__", "")).startswith("csimnb.kernel"):
            is_port = isinstance(first, str) and name != "BROADCAST"
            name = "SEND" if name == "BROADCAST" else name
            yield Action(name, first if is_port else UNKNOWN, is_port)
            if name == "WAIT_ANY":  # it may take from any store or port
                yield from (Action(verb, UNKNOWN, False) for verb in ("get", "RECEIVE_ANY"))
            if self.follows_triggers and name.startswith(_TAKES_ROUTINE):
                yield from self._of_value(first, None, True)
        elif (scope := scope_of(callee)) and not is_library_file(scope.code.co_filename):
            key = id(scope.code), id(owner)
            if key not in self.seen:
                self.seen.add(key)
                yield from self.of_scope(scope, None)
        elif is_routine or not callable(callee) or hasattr(callee, "__wrapped__"):
            wrapped = getattr(callee, "__wrapped__", UNKNOWN)
            if wrapped is UNKNOWN:
                yield Action(ANYTHING, UNKNOWN, False)
            else:
                yield from self._of_value(wrapped, first, is_routine)


def _is_super(callee: ast.AST) -> bool:
    match callee:
        case ast.Attribute(value=ast.Call(func=ast.Name(id="super"))):
            return True
    return False


def _first_argument(call: ast.Call, scope: Scope, outline: Outline) -> object:
    if not call.args:
        return UNKNOWN
    first = call.args[0]
    if isinstance(first, ast.Constant):
        return first.value
    value, is_certain = _resolved(path_of(first), scope, outline)
    return value if is_certain else UNKNOWN


def _resolved(path: Path, scope: Scope, outline: Outline) -> tuple[Any, bool]:
    """What a path refers to now, and whether the model's code leaves that as it is."""
    if not path:
        return UNKNOWN, False
    root, *attributes = path
    value = scope.names.get(root, outline.global_value((root,), scope.module))
    is_certain = root not in outline.stored
    for name in attributes:
        if value is UNKNOWN or value is None:
            return UNKNOWN, False
        is_certain = is_certain and name not in assigned_by(type(value))
        value = _attribute(value, name)
    return (UNKNOWN, False) if value is None else (value, is_certain)


def _attribute(owner: Any, name: str) -> Any:
    """Without running any of the model's code, as a property would."""
    if isinstance(owner, Actor) and name in (own := variables_of(owner)):
        return own[name]
    if isinstance(owner, type):
        return member_of(owner, name)
    member = getattr_static(owner, name, UNKNOWN)
    if isinstance(owner, ModuleType) or member is not getattr_static(type(owner), name, None):
        return member
    if type(member) in _HARMLESS_DESCRIPTORS:
        return getattr(owner, name, UNKNOWN)
    return UNKNOWN if hasattr(type(member), "__get__") else member
