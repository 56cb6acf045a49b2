"""Finding the user's own line from inside the kernel."""

import sys
from itertools import islice
from types import CodeType, FrameType
from typing import Any, Final

from csimnb.kernel.core.errors import KERNEL_FOLDER

_getframe: Final[Any] = sys._getframe


def outside_kernel(frame: FrameType | None) -> FrameType | None:
    """The nearest frame, from this one outwards, that is not the kernel's."""
    while frame is not None and frame.f_code.co_filename.startswith(KERNEL_FOLDER):
        frame = frame.f_back
    return frame


COMPILED: Final = not hasattr(outside_kernel, "__code__")


def caller() -> Any:
    """The frame that called into the kernel, or None if the routine has no Python frame."""
    try:  # compiled code has no frames
        return _getframe() if COMPILED else outside_kernel(_getframe())
    except ValueError:
        return None


class Place:
    """A call or a write in the user's source. `span` is its lines and columns."""

    def __init__(self, code: CodeType, span: tuple[int, int, int, int]) -> None:
        self.code = code
        self.span = span
        self.is_dropped = False  # whether nothing uses the call's result
        self.note: object = None  # for the observer


def span_at(code: CodeType, offset: int) -> tuple[int, int, int, int]:
    """The lines and columns of a bytecode offset; -1 stands for the code's first line."""
    line, end_line, column, end_column = next(
        islice(code.co_positions(), max(offset, 0) // 2, None)
    )
    if offset < 0 or not line:
        return code.co_firstlineno, code.co_firstlineno, 0, 0
    return line, end_line or line, column or 0, end_column or 0
