"""The syntax of a function, checked to compile to the code that the function really has."""

from __future__ import annotations
import __future__

import ast
import linecache
import re
import symtable
import warnings
from collections.abc import Iterator
from copy import copy
from functools import cached_property, lru_cache
from inspect import CO_OPTIMIZED, CO_VARARGS, CO_VARKEYWORDS
from itertools import pairwise
from types import CodeType
from typing import Any

Span = tuple[int, int, int, int]  # the first and last line, and the first and last column

_MAGIC = re.compile(r"\A(\s*)%%")  # a cell's own magic line is not Python
_FUTURE = __future__.annotations.compiler_flag


def span_of(node: Any) -> Span:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


class File:
    """A module or a cell. One that does not parse has no statements."""

    def __init__(self, text: str) -> None:
        magic = _MAGIC.match(text)
        self.magic_line = magic[1].count("\n") + 1 if magic else 0
        self.text = _MAGIC.sub(r"\1#%", text)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError):
            self.tree = ast.Module([], [])

    @cached_property
    def by_line(self) -> dict[int, list[ast.AST]]:
        """The nodes that begin on each line. A function begins at its first decorator."""
        nodes: dict[int, list[ast.AST]] = {}
        for node in ast.walk(self.tree):
            first = (*getattr(node, "decorator_list", ()), node)[0]
            nodes.setdefault(getattr(first, "lineno", 0), []).append(node)
        return nodes

    @cached_property
    def imports(self) -> list[str]:
        try:
            with warnings.catch_warnings(action="ignore"):
                names = symtable.symtable(self.text, "", "exec").get_symbols()
        except SyntaxError:  # a cell with an `await` at its top, say
            return []
        return [name.get_name() for name in names if name.is_imported()]


def file_of(code: CodeType) -> File:
    return _parsed("".join(linecache.getlines(code.co_filename)))


_parsed = lru_cache(maxsize=32)(File)


def nodes_on_lines(code: CodeType) -> list[ast.AST]:
    """The syntax on a function's lines, unchecked; none if its source is not to be had."""
    lines = [line for _, _, line in code.co_lines() if line]
    by_line = file_of(code).by_line
    return [node for line in range(min(lines), max(lines) + 1) for node in by_line.get(line, ())]


class Syntax:
    """`body` is the function's statements. A lambda has one, which returns."""

    def __init__(
        self, code: CodeType, file: File, body: list[ast.stmt], imports: list[str]
    ) -> None:
        self.code = code
        self.file = file
        self.body = body
        self.imports = imports
        self.inner: dict[CodeType, CodeType] = {}  # the original of each inner function's code
        scopes = code.co_qualname.split(".")
        pairs = pairwise(scopes)
        classes = [name for name, inner in pairs if "<" not in name and inner != "<locals>"]
        self.class_name = classes[-1] if classes else ""

    def compile(self, body: list[ast.stmt] | ast.expr) -> CodeType:
        """Code like the function's, with the same parameters and scope, and with this body."""
        code, owner = self.code, self.class_name or "_"  # the class's name mangles private names
        head = "".join(f"import {name}\n" for name in self.imports)
        free = ", ".join(name for name in code.co_freevars if name != "__class__")
        outer = "pass" if owner in code.co_freevars else f"global {owner}"
        module = ast.parse(f"{head}def _({free}):\n {outer}\n class {owner}:\n  def _(): pass")
        scope: Any = module.body[-1]
        function = scope.body[-1].body[0]
        function.args = _parameters(code)
        function.body = body
        if isinstance(body, ast.expr):
            function = ast.Lambda(function.args, body)
            scope.body[-1].body = [ast.Expr(function)]
        function.lineno = function.end_lineno = code.co_firstlineno
        function.col_offset = function.end_col_offset = 0
        ast.fix_missing_locations(module)
        with warnings.catch_warnings(action="ignore"):
            made: CodeType = compile(
                module, code.co_filename, "exec", code.co_flags & _FUTURE, True
            )
        for _ in ("scope", "class", "function"):
            made = next(inner_codes(made))
        return made.replace(co_name=code.co_name, co_qualname=code.co_qualname)


def inner_codes(code: CodeType) -> Iterator[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))


def syntax_of(code: CodeType) -> Syntax | None:
    """None if there is no source, or if it has changed since the function was defined."""
    file = file_of(code)
    for body in _bodies(code, file):
        statements: Any = (
            body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        )
        # A method call on an imported name compiles differently, but not in a notebook's cell.
        for has_imports in (False, True):
            syntax = Syntax(code, file, statements, file.imports if has_imports else [])
            try:
                made = syntax.compile(body)
            except SyntaxError:
                break
            if _essence(made) == _essence(code):
                syntax.inner = dict(zip(inner_codes(made), inner_codes(code), strict=True))
                return syntax
    return None


def _bodies(code: CodeType, file: File) -> Iterator[list[ast.stmt] | ast.expr]:
    if file.magic_line == code.co_firstlineno and file.tree.body:  # the cell is the routine's body
        yield copy(file.tree.body)
    for node in file.by_line.get(code.co_firstlineno, ()):
        if isinstance(node, ast.Lambda | ast.FunctionDef):
            yield node.body


def _parameters(code: CodeType) -> ast.arguments:
    names = (ast.arg(name) for name in code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    by_keyword = [next(names) for _ in range(code.co_kwonlyargcount)]
    return ast.arguments(
        posonlyargs=positional[: code.co_posonlyargcount],
        args=positional[code.co_posonlyargcount :],
        kwonlyargs=by_keyword,
        kw_defaults=[None] * len(by_keyword),
        vararg=next(names) if code.co_flags & CO_VARARGS else None,
        kwarg=next(names) if code.co_flags & CO_VARKEYWORDS else None,
        defaults=[],
    )


def _essence(code: CodeType) -> object:
    """What code does. The body of an inner class is left out, as it holds its qualified name."""
    if not code.co_flags & CO_OPTIMIZED:
        return code.co_name
    constants = [
        _essence(one) if isinstance(one, CodeType) else (type(one), one) for one in code.co_consts
    ]
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return code.co_code, names, constants, [line for _, _, line in code.co_lines()]
