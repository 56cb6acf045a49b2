"""The exceptions that models meet, and their wording. Not compiled, so that they pickle."""

import operator
import os
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from math import inf
from typing import Any

KERNEL_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class ModelError(Exception):
    """A model, or a call on a simulation, breaks a rule. The text says where, and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class Interrupted(Exception):
    """Raised in a blocked thread by `INTERRUPT`, or when its unit of a resource is preempted.

    `cause` is what `INTERRUPT` was given, or the `Resource`. `remaining` is the time left of the
    thread's `DELAY`, and 0 in any other wait.
    """

    def __init__(self, cause: object = None, remaining: float = 0.0) -> None:
        super().__init__(cause, remaining)
        self.cause = cause
        self.remaining = remaining

    def __str__(self) -> str:
        return f"by {self.cause!r}, with {self.remaining:g} left"


def suggest(word: object, known: Iterable[str], plural: str) -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    names = list(islice(known, 2000))  # difflib is slow, and this is only a hint
    by_lower = {name.lower(): name for name in names}
    for near in get_close_matches(str(word).lower(), by_lower, n=1):
        return f"Did you mean {by_lower[near]!r}?"
    if not names:
        return f"There are no {plural}."
    return f"The {plural} are {', '.join(names[:8])}{', …' if len(names) > 8 else '.'}"


def whole(value: Any, what: str, least: float = -inf) -> int:
    """`value` as an int that is `least` or more."""
    if not hasattr(value, "__index__") or value < least:
        bound = f", {least} or more" if least > -inf else ""
        raise ModelError(f"{what} must be a whole number{bound}, not {value!r}.")
    return operator.index(value)


def whole_valued(value: Any, what: str, least: float = -inf) -> int:
    """`whole`, but 5.0 is taken too: pandas makes floats of a row's whole numbers."""
    is_exact = hasattr(value, "__float__") and abs(value) <= 2**53 and value == int(value)
    return whole(int(value) if is_exact else value, what, least)


def count_of(count: int, noun: str) -> str:
    """Such as "1 event" or "1,200 events"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
