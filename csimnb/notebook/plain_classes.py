"""`class Source(Device)` in an ordinary cell, which is a definition just as `%%device` is."""

from __future__ import annotations

import ast

from csimnb.model.device import Device
from csimnb.notebook.definitions import Definitions, is_type
from csimnb.notebook.magics import ModelMagics
from csimnb.notebook.scopes import scope_of, syntax

_DEFINITIONS = f"get_ipython().magics_manager.registry[{ModelMagics.__name__!r}].definitions"


class PlainClasses:
    """An IPython AST transformer that decorates classes with `Definitions.define`.

    A hook after the cell would be too late for a Simulation made in the same cell. Only top-level
    statements count: a class in a loop or a function is a new type each time.
    """

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions

    def visit(self, cell: ast.AST) -> ast.AST:
        if isinstance(cell, ast.Module):
            lineages: dict[str, set[str]] = {}
            cell.body = [
                self._decorated(each, lineages) if isinstance(each, ast.ClassDef) else each
                for each in cell.body
            ]
        return cell

    def _decorated(self, statement: ast.ClassDef, lineages: dict[str, set[str]]) -> ast.stmt:
        """`lineages` has, for each device type so far in the cell, its name and its bases'."""
        bases: set[str] = set()
        for base in map(ast.unparse, statement.bases):
            kind = self.definitions.names.get(base)
            if base in lineages or is_type(kind) or kind is Device:
                bases |= lineages.get(base) or {base, *self.definitions.named(kind)}
        if bases:
            lineages[statement.name] = bases | {statement.name}
        body = (node for each in statement.body for node in ast.walk(each))
        used = {node.id for node in body if isinstance(node, ast.Name)}
        decorated: ast.ClassDef | ast.FunctionDef = statement
        method = "define"
        if bases and used & lineages[statement.name]:
            decorated, method = scope_of(statement, bases), "define_in_scope"
        if statement.bases:
            place = (*decorated.decorator_list, statement)[0]
            decorated.decorator_list.insert(0, syntax(f"{_DEFINITIONS}.{method}", place).value)
        return decorated
