"""Those who want to know when a simulation has moved, such as the debugger's panel."""

from __future__ import annotations

from collections.abc import Callable
from traceback import print_exc

from csimnb.running.ctrl_c import HELD_CTRL_C


class Observers:
    """Every change to a simulation is made inside this `with`, which holds Ctrl-C back.

    The observers are called on leaving the outermost one, however it is left.
    """

    def __init__(self) -> None:
        self.callbacks: dict[Callable[[], object], None] = {}
        self.depth = 0

    def __enter__(self) -> None:
        HELD_CTRL_C.__enter__()
        self.depth += 1

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.depth -= 1
        try:
            HELD_CTRL_C.__exit__(kind, error, traceback)
        finally:
            if self.depth == 0 and self.callbacks:
                self._call()

    def _call(self) -> None:
        for callback in list(self.callbacks):
            try:
                callback()
            except Exception:  # it must not hide the result of a run, or the model's own error
                print_exc()
