"""The order in which the parts of a function can run."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from csimnb.source.outline import Outline, own_nodes, path_of

_LOOPS = (ast.While, ast.For, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LEAVES = (ast.Return, ast.Raise)


def nodes_after(outline: Outline, start: ast.AST) -> Iterator[ast.AST]:
    """What can run after a call, or after the start of a `with`, until it is back there."""
    has_left = False  # on the way out of the function, through any `finally` blocks
    inner = start
    for outer in (*enclosing(outline, start), ast.Module(outline.syntax.body, [])):
        parts: list[ast.AST] = []
        if isinstance(outer, ast.Try | ast.TryStar):
            parts += [*outer.handlers, *outer.finalbody]
            has_left = has_left and not outer.handlers
        if not has_left:
            later = _later_children(outer, inner)
            leaves = [place for place, one in enumerate(later) if isinstance(one, _LEAVES)]
            is_block = isinstance(inner, ast.stmt)
            has_left = isinstance(outer, _LEAVES) or (is_block and bool(leaves))
            parts += later[: leaves[0] + 1] if has_left and leaves else later
            if not has_left:
                parts += ast.iter_child_nodes(outer) if isinstance(outer, _LOOPS) else ()
            yield outer
        yield from (node for part in parts for node in own_nodes(part) if node is not start)
        inner = outer


def _later_children(outer: ast.AST, inner: ast.AST) -> list[ast.AST]:
    """After a statement, the rest of its block; after anything else, all the other parts."""
    if not isinstance(inner, ast.stmt):
        return [child for child in ast.iter_child_nodes(outer) if child is not inner]
    blocks = (block for _, block in ast.iter_fields(outer) if isinstance(block, list))
    block = next(block for block in blocks if inner in block)
    goes_on = isinstance(outer, ast.Try | ast.TryStar) and block is outer.body
    return [*block[block.index(inner) + 1 :], *(getattr(outer, "orelse", ()) if goes_on else ())]


def enclosing(outline: Outline, node: ast.AST) -> Iterator[ast.AST]:
    while node in outline.parents:
        node = outline.parents[node]
        yield node


def endless_loop_around(
    outline: Outline, wait: ast.AST, module: Mapping[str, Any]
) -> ast.AST | None:
    """The innermost loop around a wait that only an exception can end."""
    for loop in enclosing(outline, wait):
        if isinstance(loop, ast.While):
            test = loop.test.value if isinstance(loop.test, ast.NamedExpr) else loop.test
            goes_on = test is wait or (isinstance(test, ast.Constant) and bool(test.value))
        elif isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call):
            source = outline.global_value(path_of(loop.iter.func), module)
            goes_on = source is itertools.count or source is itertools.cycle
        else:
            continue
        if goes_on and not any(_ends(outline, node, loop) for node in own_nodes(loop)):
            return loop
    return None


def _ends(outline: Outline, node: ast.AST, loop: ast.AST) -> bool:
    if isinstance(node, ast.Break):
        return next(one for one in enclosing(outline, node) if isinstance(one, _LOOPS)) is loop
    return isinstance(node, ast.Return)
