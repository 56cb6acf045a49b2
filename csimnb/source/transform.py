"""Rewriting a function, so that it yields where it blocks and reports what it writes.

The new code has the function's own lines, names and closure. What it needs of the kernel it holds
as constants, and its temporary variables have names that no program can spell.
"""

from __future__ import annotations

import ast
import sys
from copy import copy, deepcopy
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple, TypeGuard, TypeVar

from csimnb.kernel import (
    BLOCKING_METHODS,
    KEY,
    KEYWORDS,
    METHOD_EFFECTS,
    Assignment,
    HelperSite,
    Site,
    Write,
    carry_out,
    result,
    returned,
)
from csimnb.source.bytecode import COMPREHENSION
from csimnb.source.outline import Call, Outline, own_nodes
from csimnb.source.syntax import span_of

TEMPORARY = "@"  # begins the name of each
_CONSTANT = "\0constant "
_Node = TypeVar("_Node", bound=ast.AST)
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp
_COLLECTORS: dict[type, tuple[type, object]] = {
    ast.ListComp: (list, list.append),
    ast.SetComp: (set, set.add),
    ast.DictComp: (dict, dict.__setitem__),
}


class Plan(NamedTuple):
    calls: frozenset[Call]  # to rewrite
    blocking: frozenset[Call]  # if any of them are, the function becomes a generator
    helpers: frozenset[Call]  # those that may be of a function of the model's
    records: bool  # whether assignments are reported
    on_device: bool
    is_thread: bool


class _Original(NamedTuple):
    """The last constant of rewritten code."""

    code: CodeType


def original_of(code: CodeType) -> CodeType:
    """The user's own code, for code that may have been rewritten."""
    last = code.co_consts[-1] if code.co_consts else None
    return last.code if type(last) is _Original else code


@lru_cache(maxsize=2048)
def rewritten(outline: Outline, plan: Plan) -> CodeType:
    syntax, transformer = outline.syntax, _Transformer(outline, plan)
    code = syntax.compile(transformer.function_body(deepcopy(syntax.body)))

    def filled(value: object) -> object:
        if isinstance(value, CodeType):  # an inner function is rewritten when it is called
            name, constants = value.co_name, tuple(map(filled, value.co_consts))
            if name[0] == TEMPORARY:
                name = COMPREHENSION
                if sys.version_info >= (3, 12):  # where its lines are the function's own
                    constants += (_Original(syntax.code),)
            return syntax.inner.get(value, value.replace(co_name=name, co_consts=constants))
        return transformer.constants.get(value, value) if isinstance(value, str) else value

    return code.replace(co_consts=(*map(filled, code.co_consts), _Original(syntax.code)))


class _Transformer(ast.NodeTransformer):
    def __init__(self, outline: Outline, plan: Plan) -> None:
        self.outline = outline
        self.plan = plan
        self.calls = {(call.span, call.method == "with"): call for call in plan.calls}
        self.constants: dict[str, object] = {}
        self.can_yield = bool(plan.blocking)
        self.helpers: list[ast.stmt] = []  # the comprehensions that have become functions
        self.temporaries: list[str] = []  # those of the statement that is being rewritten

    def function_body(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        outer, self.helpers = self.helpers, []
        module = self.visit(ast.Module(statements, []))
        for helper in self.helpers:  # on the line that runs first, so that a tracer hears no more
            ast.copy_location(helper, next(filter(_has_code, module.body)))
        body, self.helpers = [*self.helpers, *module.body], outer
        if not self.can_yield:
            return body
        # This makes it a generator even if its only blocking calls are where it cannot yield.
        never = ast.If(ast.Constant(False), [ast.Expr(ast.Yield())], [])
        handler = ast.ExceptHandler(self._constant(StopIteration), None, [self._tell(carry_out)])
        return [_unplaced(ast.Try([*body, never], [handler], [], []))]

    def _constant(self, value: object) -> ast.expr:
        name = f"{_CONSTANT}{len(self.constants)}"
        self.constants[name] = value
        return ast.Constant(name)

    def _call(self, function: object, *arguments: ast.expr) -> ast.Call:
        return ast.Call(self._constant(function), list(arguments), [])

    def _tell(self, function: object, *arguments: ast.expr) -> ast.stmt:
        """A statement with no line, so that no tracer hears of it."""
        return _unplaced(ast.Expr(self._call(function, *arguments)))

    def _leave_alone(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = _leave_alone

    # Calls

    def visit_Call(self, node: ast.Call) -> ast.expr:
        call = self.calls.get((span_of(node), False)) if hasattr(node, "lineno") else None
        owner = self._changed_by(node, call) if call else ""
        self.generic_visit(node)
        if call is None:
            return node
        yields = self.can_yield and call in self.plan.blocking
        enters = yields and call in self.plan.helpers
        code, is_dropped = self.outline.syntax.code, call.is_dropped
        site = Site(code, call.span, owner, call.method, yields, enters, is_dropped)
        keyword = _take_keyword(node) if yields else None
        if keyword is not None:
            entry = site.begin_keyword if enters else site.ask_keyword
            node.func, node.args = (
                self._constant(entry),
                [self._constant(keyword), node.func, *node.args],
            )
            return self._awaited(node, node) if enters else self._asked(node, node, is_dropped)
        if enters and not _is_plain(node, 3):
            node.func = self._call(site.helper, node.func)
            return self._awaited(node, node)
        if (
            not yields
            and call in self.plan.helpers
            and not self._can_look_up_late(node, call, "call")
        ):
            node.func = self._call(HelperSite(site).find, node.func)
            return node
        form, first = "begin" if enters else "ask" if yields else "call", node.func
        if not _is_plain(node, 3):
            form += "_with"
        elif _is_plain(node, 1) and self._can_look_up_late(node, call, form):
            form, first = form + "_method", getattr(node.func, "value", first)
        as_written = deepcopy(node) if enters and not is_dropped and _is_all_names(node) else None
        node.func, node.args = self._constant(getattr(site, form)), [first, *node.args]
        if not yields:
            return node
        if not enters:
            return self._asked(node, node, is_dropped)
        if as_written is None:
            return self._awaited(node, node)
        is_plain = self._call(site.is_plain, as_written.func)
        return ast.copy_location(ast.IfExp(is_plain, as_written, self._awaited(node, node)), node)

    def _can_look_up_late(self, node: ast.Call, call: Call, form: str) -> bool:
        """Whether the site may be given the object, and find its method after the argument."""
        is_simple = all(isinstance(one, ast.Name | ast.Constant) for one in node.args)
        names = METHOD_EFFECTS if form == "call" else BLOCKING_METHODS
        return call.method in names and (is_simple or call.method not in self.outline.attributes)

    def _asked(self, ask: ast.expr, place: ast.AST, is_dropped: bool) -> ast.expr:
        waited = ast.BoolOp(ast.And(), [ask, ast.Yield()])
        return ast.copy_location(waited, place) if is_dropped else self._result(waited, place)

    def _result(self, wait: ast.expr, place: ast.AST) -> ast.expr:
        call = ast.copy_location(self._call(result, wait), place)
        # With no width, or leaving a `with` would look to a tracer like beginning its line.
        function = ast.copy_location(call.func, place)
        function.end_lineno, function.end_col_offset = function.lineno, function.col_offset
        return call

    def _awaited(self, generator: ast.expr, place: ast.AST) -> ast.expr:
        return self._result(ast.YieldFrom(generator), place)

    def _changed_by(self, node: ast.Call, call: Call) -> str:
        """The name of the collection that the call would change; empty if it does not matter."""
        if call.on_scratch:
            return ""
        changed = node.func
        if call.on_argument:
            changed = node.args[0]
        elif isinstance(changed, ast.Attribute):
            changed = changed.value
        return self._name(changed)

    def visit_With(self, node: ast.With) -> ast.stmt:
        spans = [span_of(item.context_expr) for item in node.items]
        self.generic_visit(node)
        for item, span in zip(node.items, spans, strict=True):
            if (span, True) in self.calls:
                site = Site(self.outline.syntax.code, span, "", "", True, False, False)
                manager = item.context_expr
                item.context_expr = self._asked(self._call(site.enter, manager), manager, False)
        return node

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        self.generic_visit(node)
        if node.value is not None and self.plan.is_thread and self.plan.blocking:
            node.value = ast.copy_location(self._call(returned, node.value), node.value)
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp | _Comprehension) -> ast.expr:
        could_yield, self.can_yield = self.can_yield, False
        self.generic_visit(node)
        self.can_yield = could_yield
        return node

    def _comprehension(self, node: _Comprehension) -> ast.expr:
        """One that may block becomes a loop in an inner generator, as it cannot yield itself."""
        inside = list(own_nodes(node))
        spans = {span_of(one) for one in inside if isinstance(one, ast.Call)}
        blocks = any(call.span in spans for call in self.plan.blocking)
        if not (self.can_yield and blocks) or any(map(_needs_its_scope, inside)):
            return self.visit_GeneratorExp(node)
        first, found = node.generators[0], f"{TEMPORARY}found"
        iterable, first.iter = self.visit(first.iter), _load(f"{TEMPORARY}items")
        kind, adder = _COLLECTORS[type(node)]
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        step: ast.stmt = ast.copy_location(ast.Expr(self._call(adder, _load(found), *parts)), node)
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                step = ast.If(condition, [step], [])
            step = ast.copy_location(ast.For(loop.target, loop.iter, [step], []), loop.target)
        start = ast.Assign([_store(found)], self._call(kind))
        helper: Any = ast.parse("def _(_): pass").body[0]
        helper.name = f"{TEMPORARY}{len(self.constants)}"
        helper.args.args[0].arg = f"{TEMPORARY}items"
        helper.body = self.function_body([ast.copy_location(start, node), step])
        helper.body.append(ast.copy_location(ast.Return(_load(found)), node))
        self.helpers.append(helper)
        return self._awaited(ast.Call(_load(helper.name), [iterable], []), node)

    visit_ListComp = visit_SetComp = visit_DictComp = _comprehension

    # Writes

    def _is_reported(self, target: ast.AST) -> bool:
        if isinstance(target, ast.Tuple | ast.List):
            return any(map(self._is_reported, target.elts))
        if isinstance(target, ast.Starred):
            return self._is_reported(target.value)
        return (
            self.plan.records
            and isinstance(target, ast.Attribute | ast.Subscript)
            and not self.outline.is_scratch(target.value)
            and not getattr(target, "attr", "").startswith("__")  # the compiler renames those
        )

    def _is_variable(self, target: ast.AST) -> TypeGuard[ast.Attribute]:
        return self.plan.on_device and self.outline.is_on_self(target)

    def _set_variable(self, target: ast.Attribute, value: ast.expr) -> ast.stmt:
        assignment = Assignment(self.outline.syntax.code, span_of(target), target.attr)
        return ast.Expr(self._call(assignment.assign, value, target.value))

    def _temporary(self) -> str:
        self.temporaries.append(f"{TEMPORARY}{len(self.temporaries)}t")
        return self.temporaries[-1]

    def _finished(self, statements: list[ast.stmt], place: ast.stmt) -> list[ast.stmt]:
        """Delete the temporary variables too, or they would keep their values alive."""
        names: list[ast.expr] = [ast.Name(name, ast.Del()) for name in self.temporaries]
        self.temporaries = []
        placed = [
            one if hasattr(one, "lineno") else ast.copy_location(one, place) for one in statements
        ]
        return [*placed, _unplaced(ast.Delete(names))]

    def visit_Assign(self, node: ast.Assign) -> Any:
        if not any(map(self._is_reported, node.targets)):
            return self.generic_visit(node)
        if len(node.targets) == 1 and self._is_variable(node.targets[0]):
            return ast.copy_location(
                self._set_variable(node.targets[0], self.visit(node.value)), node
            )
        value = self._temporary()
        statements: list[ast.stmt] = [ast.Assign([_store(value)], self.visit(node.value))]
        for target in node.targets:
            statements += self._assignment(target, value)
        return self._finished(statements, node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        if node.value is None or not self._is_reported(node.target):
            return self.generic_visit(node)
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def _assignment(self, target: ast.expr, value: str) -> list[ast.stmt]:
        if not self._is_reported(target):
            return [ast.Assign([self.visit(target)], _load(value))]
        if isinstance(target, ast.Tuple | ast.List):
            names = [self._temporary() for _ in target.elts]
            later: list[ast.stmt] = []
            for place, (element, name) in enumerate(zip(target.elts, names, strict=True)):
                if isinstance(element, ast.Starred):
                    later += self._assignment(element.value, name)
                    element.value = _store(name)
                else:
                    later += self._assignment(element, name)
                    target.elts[place] = _store(name)
            return [ast.Assign([target], _load(value)), *later]
        if self._is_variable(target):
            return [self._set_variable(target, _load(value))]
        report = self._noting(target, value)
        return [ast.Assign([target], _load(value)), report]

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not self._is_reported(node.target):
            return self.generic_visit(node)
        read: Any = node.target
        value = self._temporary()
        last = self._stores_again(read, value)
        read.ctx = ast.Load()
        statements: list[ast.stmt] = [
            ast.Assign([_store(value)], read),
            ast.AugAssign(_store(value), node.op, self.visit(node.value)),
        ]
        return self._finished([*statements, *last], node)

    def _stores_again(self, target: Any, value: str) -> list[ast.stmt]:
        """Statements that store into a target that has been read, without evaluating it again."""
        if self._is_variable(target):
            return [self._set_variable(target, _load(value))]
        report = self._noting(target, value)
        again = copy(target)
        again.value = _load(target.value.target.id)
        if isinstance(getattr(target, "slice", None), ast.NamedExpr):
            again.slice = _load(target.slice.target.id)
        return [ast.Assign([again], _load(value)), report]

    def visit_Delete(self, node: ast.Delete) -> Any:
        if not any(
            isinstance(one, ast.Subscript) and self._is_reported(one) for one in node.targets
        ):
            return self.generic_visit(node)
        statements: list[ast.stmt] = []
        for target in node.targets:
            is_item = isinstance(target, ast.Subscript) and self._is_reported(target)
            name = self._name(getattr(target, "value", target))
            statements.append(ast.Delete([self.visit(target)]))
            if is_item and isinstance(target, ast.Subscript):
                owner = self._temporary()
                target.value = ast.NamedExpr(_store(owner), target.value)
                write = Write(self.outline.syntax.code, span_of(target), name, "")
                statements.append(self._tell(write.changed, _load(owner)))
        return self._finished(statements, node)

    def _noting(self, target: Any, value: str) -> ast.stmt:
        """Have a target keep its object and keys, and return the statement that reports them."""
        keys: list[str] = []
        name = self._name(target.value, keys)
        part = self._part(target, keys)
        owner = self._temporary()
        self.generic_visit(target)
        target.value = ast.NamedExpr(_store(owner), target.value)
        write = Write(self.outline.syntax.code, span_of(target), name, part)
        noted: list[ast.expr] = [_load(key) for key in keys]
        if len(keys) > 1:
            noted = [ast.Tuple(noted, ast.Load())]
        return self._tell(write.stored, _load(owner), _load(value), *noted)

    def _name(self, node: ast.expr, keys: list[str] | None = None) -> str:
        """What the record calls an object. With `keys`, they are kept to be shown by value."""
        if isinstance(node, ast.Attribute | ast.Subscript):
            if self._is_variable(node):
                return self._part(node, keys).removeprefix(".")
            return self._name(node.value, keys) + self._part(node, keys)
        owner = self.outline.syntax.class_name
        is_self = isinstance(node, ast.Name) and node.id == self.outline.self_name == "self"
        return owner if is_self and owner else ast.unparse(node)

    def _part(self, node: ast.Attribute | ast.Subscript, keys: list[str] | None) -> str:
        if isinstance(node, ast.Attribute):
            return f".{node.attr}"
        if keys is None or isinstance(node.slice, ast.Constant):
            return f"[{ast.unparse(node.slice)}]"
        keys.append(self._temporary())
        node.slice = ast.NamedExpr(_store(keys[-1]), node.slice)
        return f"[{KEY}]"


def _is_plain(call: ast.Call, most: int) -> bool:
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return not is_starred and not call.keywords and len(call.args) <= most


def _is_all_names(call: ast.Call) -> bool:
    return all(isinstance(one, ast.Name) for one in (call.func, *call.args))


def _take_keyword(call: ast.Call) -> object:
    """If it has one keyword that sites know, after one argument at most, make that the last."""
    keywords, call.keywords = call.keywords, []
    if len(keywords) == 1 and keywords[0].arg in KEYWORDS and _is_plain(call, 1):
        call.args.append(keywords[0].value)
        return KEYWORDS[keywords[0].arg]
    call.keywords = keywords
    return None


def _has_code(statement: ast.stmt) -> bool:
    match statement:
        case ast.Global() | ast.Nonlocal() | ast.Expr(value=ast.Constant()):
            return False
    return hasattr(statement, "lineno")


def _needs_its_scope(node: ast.AST) -> bool:
    return isinstance(node, ast.NamedExpr) or getattr(node, "id", "") in ("super", "locals")


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def _unplaced(node: _Node) -> _Node:
    """Give a node no line; those in it that have none inherit that."""
    for position in ("lineno", "end_lineno", "col_offset", "end_col_offset"):
        setattr(node, position, -1)
    return node
