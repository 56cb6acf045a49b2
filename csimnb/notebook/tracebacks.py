"""Errors as a notebook shows them: the user's own lines, and none of csimnb's."""

from __future__ import annotations

import linecache
import sys
from types import TracebackType
from typing import Any

from csimnb.model.hints import add_hint
from csimnb.notebook.scopes import SCOPE

_SELF_EXPLANATORY = ("ModelError", "TraceError")  # by name, so that NumPy need not be loaded


def install(shell: Any) -> None:
    show = shell.showtraceback

    def showtraceback(exc_tuple: Any = None, *arguments: Any, **options: Any) -> None:
        kind, error, traceback = exc_tuple or sys.exc_info()
        if error is not None:
            add_hint(error)
        entries = _entries(traceback)
        is_brief = kind is not None and kind.__name__ in _SELF_EXPLANATORY
        is_brief = is_brief and kind.__module__.startswith("csimnb.")
        if not is_brief and not any(map(_is_ours, entries)):
            show(exc_tuple, *arguments, **options)
            return
        if isinstance(error, SyntaxError):
            options["running_compiled_code"] = False  # which leaves out the frames
        entries = _users(entries, is_brief or isinstance(error, KeyboardInterrupt))
        if is_brief:
            vars(error)["_render_traceback_"] = lambda: _brief(shell, error, entries)
        try:
            show((kind, error, _linked(entries)), *arguments, **options)
        finally:
            vars(error).pop("_render_traceback_", None)

    # IPython's own hook, set_custom_exc, has one slot, which is the user's to fill.
    shell.showtraceback = showtraceback


def _entries(traceback: TracebackType | None) -> list[TracebackType]:
    entries = []
    while traceback is not None:
        entries.append(traceback)
        traceback = traceback.tb_next
    return entries


def _linked(entries: list[TracebackType]) -> TracebackType | None:
    traceback = None
    for entry in reversed(entries):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def _module(entry: TracebackType) -> str:
    return str(entry.tb_frame.f_globals.get("__name__"))


def _is_ours(entry: TracebackType) -> bool:
    return _module(entry).startswith("csimnb.") or entry.tb_frame.f_code.co_name == SCOPE


def _users(entries: list[TracebackType], is_expected: bool) -> list[TracebackType]:
    """The frames to show. If the error may be a fault in csimnb, where it arose is one of them."""
    last = entries[-1:]
    for place, entry in enumerate(entries):
        if _module(entry) == "csimnb.notebook.magics":
            entries = entries[:1] + entries[place:]  # between them, IPython calls the magic
            break
    shown = [entry for entry in entries if not _is_ours(entry)]
    return shown if is_expected or shown[-1:] == last else shown + last


def _brief(shell: Any, error: object, entries: list[TracebackType]) -> list[str]:
    lines = []
    for entry in [each for each in entries if not _module(each).startswith("IPython.")][-3:]:
        file, line = entry.tb_frame.f_code.co_filename, entry.tb_lineno
        place = " ".join(shell.compile.format_code_name(file) or ("File", file))
        lines += [f"{place}, line {line}", f"    {linecache.getline(file, line).strip()}"]
    return [*lines, f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
