"""Check: something that must hold in every run of a model."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from csimnb.kernel import ModelError


class Check(NamedTuple):
    function: Callable[[Any], object]
    at_end: bool

    def in_module(self, module: str) -> Check:
        return self._replace(function=lambda sim: self.function(_Module(sim, module)))


class _Module:
    """A simulation, in which a module's devices go by the names that they have inside it."""

    def __init__(self, sim: Any, module: str) -> None:
        self._sim, self._module = sim, module

    def __getitem__(self, name: str) -> Any:
        return self._sim[f"{self._module}/{name}"]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sim, name)


def checked(word: str, name: object, function: Any) -> Check:
    example = f'model.{word}("in stock", lambda sim: sim["shop"].stock >= 0)'
    if not isinstance(name, str) or not name:
        raise ModelError(f"{word} takes a name first, not {name!r}: {example}.")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise ModelError(
            f"The check {name!r} must be a function of the simulation, not {function!r}: {example}."
        ) from None
    return Check(function, word == "at_end")
