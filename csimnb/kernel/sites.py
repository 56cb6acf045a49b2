"""The calls of rewritten code. Each decides by what it is given to call now.

In a function that can yield, a call `f(x)` becomes one of

    result(site.ask(f, x) and (yield))       where `f` should be a call of the kernel
    result((yield from site.begin(f, x)))    where it could be a helper, or anything

and in any other `site.call(f, x)`. If nothing uses the value of the first, it has no `result`.
"""

from __future__ import annotations

import sys
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any, Final, cast

from mypy_extensions import i64

from csimnb.kernel.core.context import CONTEXT, duration
from csimnb.kernel.core.routines import check_result
from csimnb.kernel.core.scheduler import BLOCKED, NOTHING, Scheduler
from csimnb.kernel.core.variants import HELPER, PLAIN, Variant
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.scopes import Acquisition
from csimnb.kernel.primitives.stores import Container, Store
from csimnb.kernel.primitives.vocabulary import BLOCKING_WORDS, DELAY, RECEIVE, SEND
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.writes import (
    CHANGES,
    LIST_FUNCTIONS,
    METHOD_EFFECTS,
    NO_EFFECT,
    Write,
    is_recorded_collection,
    length_of,
)

_ABSENT: Final = object()
_PACKED: Final = object()  # as the third argument: the first two are *args and **kwargs
# As the third argument: the last one given has that keyword.
_TIMEOUT: Final = object()
_WHERE: Final = object()
KEYWORDS: Final = {"timeout": _TIMEOUT, "where": _WHERE}
_OVER: Final[object] = iter(())
_WAIT: Final[object] = (None,)
_WORDS: Final[frozenset[object]] = BLOCKING_WORDS
_DELAY: Final[object] = DELAY
_SEND: Final[object] = SEND
_RECEIVE: Final[object] = RECEIVE
_FUNCTION: Final[object] = FunctionType
_METHOD: Final[object] = MethodType
_BIND: Final[Any] = MethodType
_BUILTIN: Final[object] = BuiltinFunctionType
_PARTIAL: Final[object] = partial


class Site(Write):
    """One call in the source. `owner` names what a call such as `append` would change.

    `method` is the attribute that it calls, if any. If its result `is_dropped`, that must not be a
    generator.
    """

    def __init__(
        self,
        code: CodeType,
        span: tuple[int, int, int, int],
        owner: str,
        method: str,
        can_yield: bool,
        enters_helpers: bool,
        is_dropped: bool,
    ) -> None:
        super().__init__(code, span, owner, "")
        self.effect: i64 = METHOD_EFFECTS.get(method, NO_EFFECT if method == "get" else -1)
        self.can_yield = can_yield
        self.use: i64 = HELPER if enters_helpers else PLAIN
        self.is_dropped = is_dropped
        self.method = method
        self.is_append, self.is_get, self.is_put = (
            method == "append",
            method == "get",
            method == "put",
        )
        self.word: object = _DELAY  # the word of the vocabulary that it last called

    def call(self, f: object, a: object = _ABSENT, b: object = _ABSENT, c: object = _ABSENT) -> Any:
        kernel = CONTEXT.running
        return _apply(f, a, b, c) if kernel is None else self._dispatch(kernel, f, a, b, c)

    # Compiled, even a positional-only parameter would take a user's keyword of the same name.
    def call_with(self, /, *arguments: object, **keywords: object) -> Any:
        return self.call(arguments[0], arguments[1:], keywords, _PACKED)

    def call_method(self, owner: Any, a: object = _ABSENT) -> Any:
        """A call such as `queue.append(job)`, which is recorded if it changes a collection."""
        if self.is_append and type(owner) is list and a is not _ABSENT and self.owner:
            cast(list[object], owner).append(a)
            self.changed(owner, True)
            return None
        kernel, f = CONTEXT.running, getattr(owner, self.method)
        if kernel is not None and type(f) is _BUILTIN and is_recorded_collection(kernel, owner):
            return self._change(kernel, owner, self.effect, f, a, _ABSENT, _ABSENT)
        return self.call(f, a)

    def begin(
        self, f: object, a: object = _ABSENT, b: object = _ABSENT, c: object = _ABSENT
    ) -> object:
        kernel = CONTEXT.running
        if kernel is None:
            return self._over(_closing(), _apply(f, a, b, c))
        return self._over(kernel, self._dispatch(kernel, f, a, b, c))

    def begin_keyword(self, keyword: object, f: object, a: object, b: object = _ABSENT) -> object:
        return self.begin(f, a, b, keyword)

    def begin_with(self, /, *arguments: object, **keywords: object) -> object:
        return self.begin(arguments[0], arguments[1:], keywords, _PACKED)

    def _over(self, kernel: Scheduler, value: object) -> object:
        """What to yield from, given what the call did. NOTHING stands for a helper's generator."""
        if value is NOTHING:
            generator, kernel.outcome = kernel.outcome, NOTHING
            return generator
        if value is BLOCKED:
            return _WAIT
        kernel.outcome = value
        return _OVER

    def ask(self, f: object, a: object = _ABSENT, b: object = _ABSENT, c: object = _ABSENT) -> bool:
        """Return whether the thread must wait. A helper that blocks here keeps its stack."""
        kernel = CONTEXT.running
        if kernel is None:
            return self._answer(_closing(), _apply(f, a, b, c))
        if f is not self.word:
            if not _is_word(f):
                return self._answer(kernel, self._dispatch(kernel, f, a, b, c))
            self.word = f
        if f is _DELAY and b is _ABSENT and a is not _ABSENT:
            kernel.site = self
            try:
                kernel.delay(duration(a, kernel.now, "the delay"))
            finally:
                kernel.site = None
            return True
        return self._answer(kernel, self._call_kernel(kernel, f, a, b, c))

    def ask_keyword(self, keyword: object, f: object, a: object, b: object = _ABSENT) -> bool:
        return self.ask(f, a, b, keyword)

    def ask_with(self, /, *arguments: object, **keywords: object) -> bool:
        return self.ask(arguments[0], arguments[1:], keywords, _PACKED)

    def ask_method(self, owner: Any, a: object = _ABSENT) -> bool:
        kernel = CONTEXT.running
        if kernel is None or not isinstance(owner, Facility):
            return self.ask(getattr(owner, self.method), a)
        return self._answer(kernel, self._call_facility(kernel, owner, a))

    def begin_method(self, owner: Any, a: object = _ABSENT) -> object:
        kernel = CONTEXT.running
        if kernel is None or not isinstance(owner, Facility):
            return self.begin(getattr(owner, self.method), a)
        return self._over(kernel, self._call_facility(kernel, owner, a))

    def _call_facility(self, kernel: Scheduler, facility: Facility, a: object) -> object:
        """The commonest calls are spelt out, which spares them a bound method."""
        kernel.site = self
        try:
            if isinstance(facility, Store):
                if self.is_get and a is _ABSENT:
                    return facility.get()
                if self.is_put and a is not _ABSENT:
                    return facility.put(a)
            elif isinstance(facility, Container) and a is not _ABSENT:
                if self.is_get:
                    return facility.get(a)
                if self.is_put:
                    return facility.put(a)
            return _apply(getattr(facility, self.method), a, _ABSENT, _ABSENT)
        finally:
            kernel.site = None

    def enter(self, manager: object) -> bool:
        """Begin a `with`. If it is on a resource, wait for the unit here, where that can yield."""
        kernel = CONTEXT.running
        if kernel is None:
            return self._answer(_closing(), manager)
        kernel.site = self
        try:
            if isinstance(manager, Resource):
                manager = manager._wait()
            elif isinstance(manager, Acquisition):
                manager = manager.wait()
        finally:
            kernel.site = None
        return self._answer(kernel, manager)

    def _answer(self, kernel: Scheduler, value: object) -> bool:
        if value is BLOCKED:
            return True
        if not self.is_dropped:
            kernel.outcome = value
        return False

    def is_plain(self, f: Any) -> bool:
        """Whether it is a function with nothing to rewrite, such as a filter that was passed in."""
        kernel = CONTEXT.running
        if kernel is None or type(f) is not _FUNCTION:
            return False
        return f.__code__ is kernel.routines.variants.last_unchanged[self.use]

    def helper(self, f: Any) -> object:
        """What to call in place of a helper whose arguments are not all plain."""
        kernel, kind = CONTEXT.running, type(f)
        function = f.__func__ if kind is _METHOD else f
        if kernel is not None and type(function) is _FUNCTION:
            variant = kernel.routines.variants.of(function, self.use, kind is _METHOD)
            if variant.yields:
                return variant.function if f is function else _BIND(variant.function, f.__self__)
        return partial(self.begin_with, f)

    def _dispatch(self, kernel: Scheduler, f: Any, a: Any, b: Any, c: object) -> object:
        kind: object = type(f)
        use = self.use
        if kind is _BUILTIN or kind is _METHOD:
            owner = f.__self__
            if isinstance(owner, (Acquisition, Facility)):
                return self._call_kernel(kernel, f, a, b, c)
            function = f.__func__ if kind is _METHOD else None
            if type(function) is _FUNCTION:
                variant = kernel.routines.variants.of(function, use, True)
                if variant.function is not None:
                    return self._entered(
                        kernel, variant, _apply_to(variant.function, owner, a, b, c)
                    )
            if is_recorded_collection(kernel, owner):
                effect = self.effect if self.effect >= 0 else METHOD_EFFECTS.get(f.__name__, 0)
                return self._change(kernel, owner, effect, f, a, b, c)
            if kind is _METHOD:
                return self._checked(_apply(f, a, b, c))
        elif kind is _PARTIAL:
            arguments, keywords = _unpacked(a, b, c)
            return self._dispatch(
                kernel, f.func, (*f.args, *arguments), {**f.keywords, **keywords}, _PACKED
            )
        if kind is _BUILTIN or kind is _FUNCTION:
            if f in _WORDS:
                return self._call_kernel(kernel, f, a, b, c)
            if kind is _BUILTIN:
                is_write = kernel.observer is not None and f in LIST_FUNCTIONS and type(a) is list
                return self._change(kernel, a, CHANGES if is_write else NO_EFFECT, f, a, b, c)
            variant = kernel.routines.variants.of(f, use, False)
        elif isinstance(f, type):
            return _apply(f, a, b, c)
        else:
            variant = kernel.routines.variants.of_callable(f, use)
        if variant.function is None:
            return self._checked(_apply(f, a, b, c))
        return self._entered(kernel, variant, _apply(variant.function, a, b, c))

    def _call_kernel(self, kernel: Scheduler, f: object, a: object, b: object, c: object) -> object:
        if not self.can_yield:
            return _apply(f, a, b, c)
        kernel.site = self
        try:
            if c is _ABSENT and a is not _ABSENT:  # compiled, these are then direct calls
                if f is _RECEIVE and b is _ABSENT:
                    return RECEIVE(a)
                if f is _SEND and b is not _ABSENT:
                    return SEND(a, b)
            return _apply(f, a, b, c)
        finally:
            kernel.site = None

    def _entered(self, kernel: Scheduler, variant: Variant, result: object) -> object:
        if not variant.yields:
            return self._checked(result)
        kernel.outcome = result
        return NOTHING

    def _checked(self, result: object) -> object:
        if self.is_dropped and result is not None:
            check_result(result)
        return result

    def _change(
        self, kernel: Scheduler, target: object, effect: i64, f: Any, a: Any, b: Any, c: object
    ) -> object:
        recorder = kernel.observer
        if effect == NO_EFFECT or not isinstance(recorder, Recorder) or not self.owner:
            return _apply(f, a, b, c)
        before = i64(-1) if effect == CHANGES else length_of(recorder, target)
        result = _apply(f, a, b, c)
        if before < 0 or before != length_of(recorder, target):
            self.changed(target, effect == CHANGES)
        return result


def _is_word(f: object) -> bool:
    kind: object = type(f)
    return (kind is _BUILTIN or kind is _FUNCTION) and f in _WORDS


def result(returned: object) -> object:
    """The value of a call: what the kernel has for it, or else what its helper has `returned`."""
    kernel = CONTEXT.running
    if kernel is None:
        kernel = _closing()
    outcome = kernel.outcome
    if outcome is not NOTHING:
        kernel.outcome = NOTHING
        return outcome
    escaping = kernel.escaping
    if escaping is None:
        return returned
    kernel.escaping = None
    raise escaping


def carry_out() -> None:
    """Pass the StopIteration that is being handled to the caller, as raising it there cannot."""
    (CONTEXT.running or _closing()).escaping = sys.exception()


def returned(value: object) -> None:
    """Called with what a thread's routine returns."""
    if value is not None:
        (CONTEXT.running or _closing()).note_result(value)


def _closing() -> Scheduler:
    """With no kernel running, a generator runs only because its kernel is ending it."""
    assert CONTEXT.closing is not None
    return CONTEXT.closing


def _unpacked(a: Any, b: Any, c: object) -> tuple[Any, Any]:
    if c is _PACKED:
        return a, b
    given = [argument for argument in (a, b, c) if argument is not _ABSENT]
    for name, keyword in KEYWORDS.items():
        if c is keyword:
            return given[:-2], {name: given[-2]}
    return given, {}


def _apply(f: Any, a: Any, b: Any, c: object) -> object:
    if c is _ABSENT:
        return f() if a is _ABSENT else f(a) if b is _ABSENT else f(a, b)
    if c is _TIMEOUT:
        return f(timeout=a) if b is _ABSENT else f(a, timeout=b)
    if c is _WHERE:
        return f(where=a) if b is _ABSENT else f(a, where=b)
    return f(*a, **b) if c is _PACKED else f(a, b, c)


def _apply_to(f: Any, owner: object, a: Any, b: Any, c: object) -> object:
    if c is _ABSENT:
        return f(owner) if a is _ABSENT else f(owner, a) if b is _ABSENT else f(owner, a, b)
    if c is _TIMEOUT or c is _WHERE or c is _PACKED:
        return _apply(_BIND(f, owner), a, b, c)
    return f(owner, a, b, c)
