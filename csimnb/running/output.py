"""What a model prints: kept with the event that printed it, and echoed or not."""

from __future__ import annotations

import io
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from threading import get_ident
from typing import Any

from csimnb.kernel import Kernel

EVENTS = 10_000  # the output of the last so many events that printed is kept
CHARACTERS = 5_000  # and of each, the end

Printed = deque[tuple[int, str]]


class Capture:
    """Stands in for `sys.stdout` while a kernel runs."""

    def __init__(self, kernel: Kernel, printed: Printed, echo: bool) -> None:
        self._kernel = kernel
        self._printed = printed
        self._echo = echo
        self._stream = sys.stdout
        self._thread = get_ident()

    def __enter__(self) -> None:
        sys.stdout = self

    def __exit__(self, *exception: object) -> None:
        sys.stdout = self._stream

    def write(self, text: str) -> int:
        kernel, printed = self._kernel, self._printed
        is_the_models = kernel.is_running() and get_ident() == self._thread
        if is_the_models and text:
            earlier = printed.pop()[1] if printed and printed[-1][0] == kernel.count else ""
            printed.append((kernel.count, (earlier + text)[-CHARACTERS:]))
        if (self._echo or not is_the_models) and self._stream is not None:
            self._stream.write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def silence() -> Iterator[None]:
    """Nothing is printed, logged or displayed."""
    logging = sys.modules.get("logging")
    level = logging.root.manager.disable if logging else 0
    if logging:
        logging.disable()
    ipython = sys.modules.get("IPython.utils.capture")
    displays = ipython.capture_output(stdout=False, stderr=False) if ipython else nullcontext()
    try:
        with redirect_stdout(_Nowhere()), redirect_stderr(_Nowhere()), displays:
            yield
    finally:
        if logging:
            logging.disable(level)
