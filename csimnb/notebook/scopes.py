"""Class statements whose routines hold their own bases, whatever the names mean later.

`Base.start_up(self)` would look Base up in the notebook, and so find a newer definition than the
one that a running simulation has. So the statement is compiled in a function, its scope, where
Base is a parameter:

    def Burst(Base=Base):
        class Burst(Base): ...
        return Burst
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from types import CodeType, FunctionType
from typing import Any

SCOPE = "<class>"  # the name of such a function while it runs


def syntax(source: str, place: ast.AST) -> Any:
    """The statement in `source`, as if all of it were written at `place`."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement


def scope_of(statement: ast.ClassDef, types: Iterable[str]) -> ast.FunctionDef:
    parameters = ", ".join(f"{name}={name}" for name in types)
    source = f"def {statement.name}({parameters}): return {statement.name}"
    scope: ast.FunctionDef = syntax(source, statement)
    scope.body.insert(0, statement)
    return scope


def run_scope(scope: FunctionType) -> Any:
    """The class, with the qualified names that it would have had outside the scope."""
    prefix = f"{scope.__name__}.<locals>."

    def unscoped(value: Any) -> Any:
        if isinstance(value, CodeType):
            constants = tuple(map(unscoped, value.co_consts))
            return value.replace(co_qualname=unscoped(value.co_qualname), co_consts=constants)
        return value.removeprefix(prefix) if isinstance(value, str) else value

    scope.__code__ = unscoped(scope.__code__).replace(co_name=SCOPE)
    return scope()
