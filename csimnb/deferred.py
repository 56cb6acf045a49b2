"""Public functions that load on first use, so that `from csimnb import *` stays light."""

from __future__ import annotations

from importlib import import_module
from typing import Any


class Deferred:
    """Calls, signs and documents itself as the function that it names."""

    def __init__(self, module: str, name: str) -> None:
        self.__module__ = module
        self.__name__ = self.__qualname__ = name

    @property
    def __wrapped__(self) -> Any:
        return getattr(import_module(self.__module__), self.__name__)

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return self.__wrapped__.__doc__  # type: ignore[no-any-return]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<function {self.__module__}.{self.__name__}>"
