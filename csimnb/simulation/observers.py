"""Those who want to know when a simulation has moved, such as the debugger's panel."""

from __future__ import annotations

import traceback
from collections.abc import Callable


class Observers:
    """Calls them on leaving the outermost `with`, however it is left."""

    def __init__(self) -> None:
        self.callbacks: dict[Callable[[], object], None] = {}
        self.depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *exception: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            for callback in list(self.callbacks):
                try:
                    callback()
                except Exception:  # it must not hide the result of a run, or the model's own error
                    traceback.print_exc()
