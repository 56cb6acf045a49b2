"""Mistakes in a device type that are best caught before it runs."""

from __future__ import annotations

import ast
import inspect
import random
from types import CodeType, FunctionType

from csimnb import kernel
from csimnb.kernel import Facility, ModelError, not_a_plain_function
from csimnb.source.reach import ALWAYS_WAITS
from csimnb.source.syntax import nodes_on_lines

_RESERVED = ("name", "index", "random", "stream", "_number", "_random", "_streams")
_TAKES_ROUTINE = {"CALL_THREAD", "TRIGGER_THREAD"} | {
    word for word in kernel.__all__ if word.startswith(("TRIGGER_", "CALL_", "SET_WAITING_"))
}
BLOCKING = {"SEND", "BROADCAST", *ALWAYS_WAITS}
NO_IMPORT_OF_RANDOM = (
    "remove this import. Every device has self.random, a seeded generator with the same "
    "functions, as in self.random.expovariate(2)."
)
_YIELDED = BLOCKING | {"acquire", "request", "timeout"}  # the last two are SimPy's


def check_type(kind: type) -> None:
    """Raise a ModelError for the first mistake in the body of a Device subclass."""
    body = vars(kind)
    if body.get("random") is random.random or inspect.ismodule(body.get("random")):
        raise ModelError(f"{kind.__name__} imports random: {NO_IMPORT_OF_RANDOM}")
    for name in _RESERVED:
        if name in body or name in inspect.get_annotations(kind):
            raise ModelError(
                f"{kind.__name__} defines {name!r}, but every device already has self.{name}. "
                "Call it something else."
            )
    if "__init__" in body:
        raise ModelError(
            f"{kind.__name__} defines __init__, which would never run. Declare variables as class "
            "attributes, set them in model.add(…), and do any other setting up in start_up."
        )
    if "start_up" in body and not callable(body["start_up"]):
        raise ModelError(f"{kind.__name__}.start_up must be a routine: write def start_up(self).")
    for name, value in body.items():
        if isinstance(value, FunctionType):
            _check_routine(kind, name, value.__code__)
        elif isinstance(value, type) and issubclass(value, Facility):
            raise ModelError(
                f"{kind.__name__}.{name} is the class {value.__name__} itself. To make one, add "
                f"parentheses: {name} = {value.__name__}()."
            )


def _check_routine(kind: type, name: str, code: CodeType) -> None:
    def mistake(line: int, problem: str) -> ModelError:
        return ModelError(f"{kind.__name__}.{name}, line {line}: {problem}")

    if name.replace("_", "").lower() == "startup" and not hasattr(kind, "start_up"):
        raise mistake(code.co_firstlineno, "nothing would start it. Did you mean start_up?")
    if name == "start_up" and not code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
        raise mistake(code.co_firstlineno, "it has no self parameter. Write def start_up(self).")
    is_async = code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
    is_generator = code.co_flags & inspect.CO_GENERATOR
    if is_async or (is_generator and name == "start_up"):
        raise mistake(code.co_firstlineno, not_a_plain_function(name))
    if not is_generator and _TAKES_ROUTINE.isdisjoint(code.co_names):
        return
    for node in nodes_on_lines(code):
        if isinstance(node, ast.Yield | ast.YieldFrom) and _callee(node.value) in _YIELDED:
            raise mistake(node.lineno, not_a_plain_function(name))
        if isinstance(node, ast.Call) and _callee(node) in _TAKES_ROUTINE and node.args:
            target = _method_called(node.args[0])
            method = getattr(kind, target, None)
            if isinstance(method, FunctionType) and _returns_nothing(method.__code__):
                raise mistake(
                    node.lineno,
                    f"self.{target}(…) runs {target} at once. Pass the routine itself, "
                    f"self.{target}, with no parentheses; give it a value through var.",
                )


def _callee(node: ast.AST | None) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "id", None) or getattr(node.func, "attr", "")


def _method_called(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)):
            return name
    return ""


def _returns_nothing(code: CodeType) -> bool:
    nodes = nodes_on_lines(code)
    return bool(nodes) and not any(isinstance(node, ast.Return) and node.value for node in nodes)
