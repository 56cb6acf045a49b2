"""Errors as a notebook shows them: the user's own lines, and none of csimnb's."""

from __future__ import annotations

import linecache
from types import TracebackType
from typing import Any

import IPython

from csimnb.model.hints import add_hint
from csimnb.notebook.cell_watch import cell_of
from csimnb.notebook.scopes import SCOPE

_SELF_EXPLANATORY = ("ModelError", "TraceError")  # by name, so that NumPy need not be loaded


def install(shell: Any) -> None:
    """IPython has room for one handler. An earlier one, such as Colab's, keeps its exceptions."""
    claimed, earlier = shell.custom_exceptions, getattr(shell, "CustomTB", None)

    def handle(_shell: Any, kind: Any, error: Any, traceback: Any, tb_offset: Any = None) -> None:
        add_hint(error)
        if earlier and isinstance(error, claimed):
            earlier(kind, error, traceback, tb_offset=tb_offset)
        else:
            _show(shell, error, _entries(traceback))

    shell.set_custom_exc((Exception, KeyboardInterrupt, *claimed), handle)


def _show(shell: Any, error: BaseException, entries: list[TracebackType]) -> None:
    kind = type(error)
    is_brief = kind.__name__ in _SELF_EXPLANATORY and kind.__module__.startswith("csimnb.")
    has_run = any(entry.tb_frame.f_globals is shell.user_global_ns for entry in entries)
    if is_brief or any(map(_is_ours, entries)):
        entries = _users(entries, is_brief or isinstance(error, KeyboardInterrupt))
        has_run = False  # which leaves out the frames of a SyntaxError
    traceback, lines = _linked(entries), None
    if is_brief:
        lines = _brief(error, entries)
    elif hasattr(error, "__notes__") and IPython.version_info < (8,):  # which shows no notes
        lines = shell.InteractiveTB.structured_traceback(kind, error, traceback) + error.__notes__
    if lines:
        vars(error)["_render_traceback_"] = lambda: lines
    try:
        shell.showtraceback((kind, error, traceback), running_compiled_code=has_run)
    finally:
        if lines:
            del vars(error)["_render_traceback_"]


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


def _brief(error: object, entries: list[TracebackType]) -> list[str]:
    lines = []
    for entry in [each for each in entries if not _module(each).startswith("IPython.")][-3:]:
        file, line = entry.tb_frame.f_code.co_filename, entry.tb_lineno
        place = cell_of(file) or f"File {file}"
        lines += [f"{place}, line {line}", f"    {linecache.getline(file, line).strip()}"]
    return [*lines, f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
