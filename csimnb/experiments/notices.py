"""What experiments tell their user: errors in arguments, failures of runs, and warnings."""

from __future__ import annotations

import sys
import traceback
import warnings
from collections.abc import Mapping
from typing import Any

from csimnb.source.files import is_library_file
from csimnb.wording import ModelError, text


def warn(message: str) -> None:
    """Warn at the user's own line, and every time: `warnings.warn` would hide a repeat."""
    frame = sys._getframe()
    while frame.f_back is not None and is_library_file(frame.f_code.co_filename):
        frame = frame.f_back
    warnings.warn_explicit(message, UserWarning, frame.f_code.co_filename, frame.f_lineno)


def failure(error: BaseException) -> str:
    """An exception in one line, with its notes and the user's line that raised it."""
    words = [f"{type(error).__name__}: {error}".rstrip(": .") + "."]
    words += getattr(error, "__notes__", ())
    if frame := own_frame(error):
        words.append(f"Raised on line {frame.lineno}, in {frame.name}.")
    return " ".join(" ".join(words).split())


def own_frame(error: BaseException) -> traceback.FrameSummary | None:
    """The innermost of the user's own."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame for frame in frames if not is_library_file(frame.filename)), None)


def spelled(values: Mapping[Any, Any]) -> str:
    return ", ".join(f"{name}={text(value)}" for name, value in values.items())


def checked_time(value: Any, what: str) -> float:
    if not hasattr(value, "__float__") or not float(value) >= 0:
        raise ModelError(f"{what} must be a time of 0 or more, not {value!r}.")
    return float(value)
