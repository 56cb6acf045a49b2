"""Finding the user's own line from inside the kernel."""

import sys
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
    try:
        frame = _getframe()
    except ValueError:
        return None
    return frame if COMPILED else outside_kernel(frame)  # compiled code has no frames


def line_at(code: CodeType, offset: int) -> int:
    """The source line of a bytecode offset."""
    for start, end, line in code.co_lines():
        if start <= offset < end and line is not None:
            return line
    return code.co_firstlineno
