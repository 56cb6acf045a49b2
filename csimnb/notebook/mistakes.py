"""What people type into `%%device` and `%%thread` cells by mistake."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator, Sequence

from csimnb.model.checks import BLOCKING, NO_IMPORT_OF_RANDOM
from csimnb.wording import ModelError

_C = re.compile(
    r"""^[ \t]*(
        (END_)?DEFINE_[A-Z_]+ | \#include[ ]*[<"] | /\* | //.*[a-z]{2}[ ][a-z]{2}
      | (int|long|float|double|char|void|unsigned|struct|SYNCHRON)[ *]+\w+.*[;{]
      | (while|for|if|switch)[ ]*\(.*\)\s*\{ | for[ ]*\(.*;.*;
      | .*(\+\+|\w->\w.*|&\w.*\));
    )""",
    re.MULTILINE | re.VERBOSE,
)
_NOT_PLAIN = "routines are plain functions: write DELAY(1), with no yield, async or await."
_SCOPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef


def explained(error: SyntaxError, heading: str, source: str) -> Exception:
    """The error to show for a cell that Python cannot compile."""
    if found := _C.search(source):
        line = source.count("\n", 0, found.start()) + 1
        return ModelError(
            f"{heading}, line {line}: this looks like C, but the cell is Python. Keep CSIM's "
            "calls, such as DELAY(1); drop the types, braces and DEFINE lines; indent blocks; and "
            "write shared variables as self.name."
        )
    if "outside async" in error.msg or "outside of an asynchronous" in error.msg:
        return ModelError(f"{heading}, line {error.lineno}: {_NOT_PLAIN}")
    error.text = linecache.getline(error.filename or "", error.lineno or 0) or error.text
    return error


def check_class_body(name: str, statements: Sequence[ast.stmt]) -> None:
    for node in _own_nodes(statements):
        if isinstance(node, ast.ClassDef) and (
            node.name == name or "Device" in map(ast.unparse, node.bases)
        ):
            raise ModelError(
                f"{name}, line {node.lineno}: a %%device cell is already the body of a class. "
                "Remove either the `class` line or the %%device line."
            )
        if isinstance(node, ast.alias) and (node.asname or node.name) == "random":
            raise ModelError(f"{name}, line {node.lineno}: {NO_IMPORT_OF_RANDOM}")
        if isinstance(node, ast.Name) and node.id == "self":
            raise ModelError(
                f"{name}, line {node.lineno}: there is no self outside a routine. Declare a "
                "variable as `count = 0`, and put what the device does in `def start_up(self):`."
            )
        if isinstance(node, ast.Call) and (word := ast.unparse(node.func)) in BLOCKING:
            raise ModelError(
                f"{name}, line {node.lineno}: {word} is outside any routine. Put what the device "
                f"does in `def start_up(self):`, or in a cell %%thread {name}.start_up."
            )


def check_routine_body(owner: str, name: str, statements: Sequence[ast.stmt]) -> None:
    used = {node.id for each in statements for node in ast.walk(each) if isinstance(node, ast.Name)}
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name not in used:
            is_method = [parameter.arg for parameter in node.args.args[:1]] == ["self"]
            if is_method or node.name == name or len(statements) == 1:
                raise ModelError(
                    f"{owner}.{name}, line {node.lineno}: a %%thread cell is already the body of a "
                    f"routine, so `def {node.name}` would never run. Remove the `def` line, or "
                    f"move the whole routine to the cell %%device {owner}."
                )
    for part in _own_nodes(statements):
        if isinstance(part, ast.Yield | ast.YieldFrom | ast.Await | ast.AsyncFor | ast.AsyncWith):
            raise ModelError(f"{owner}.{name}, line {part.lineno}: {_NOT_PLAIN}")


def _own_nodes(statements: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """The syntax of a body, without the insides of the functions and classes in it."""
    pending = list(reversed(statements))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _SCOPES):
            pending += reversed(list(ast.iter_child_nodes(node)))
