"""The notebook around a widget: its names, and when the widget's cell is rerun or deleted."""

from collections.abc import Callable
from functools import cache
from typing import Any

from IPython.core.getipython import get_ipython


def notebook_names() -> dict[str, Any]:
    """Return the notebook's own names and their values. A script has none."""
    shell: Any = get_ipython()
    return shell.user_ns if shell else {}


def cell_of(file: str) -> str | None:
    """Return a name such as "Cell In[3]", if the file is a cell's."""
    shell: Any = get_ipython()
    if shell is None:
        return None
    if hasattr(shell.compile, "format_code_name"):
        return " ".join(shell.compile.format_code_name(file) or ()) or None
    # IPython 7 keeps no such names, but makes the file's from the cell's text.
    history = reversed(list(enumerate(shell.history_manager.input_hist_raw)))
    return next((f"Cell In[{n}]" for n, text in history if file in _files(shell, text, n)), None)


@cache
def _files(shell: Any, text: str, number: int) -> list[str]:
    """The history has dropped any last newline."""
    return [shell.compile.get_code_name(one, one, number) for one in (text, text + "\n")]


class CellWatch:
    """Calls `ran` after every cell, and `gone` when the present cell is rerun or deleted."""

    def __init__(self, ran: Callable[[], None], gone: Callable[[], None]) -> None:
        self._shell: Any = get_ipython()
        self._ran, self._gone = ran, gone
        self._cell = self._request()[0]
        self._hooks = {"pre_run_cell": self._before, "post_run_cell": self._after}
        if self._shell is not None:
            for event, hook in self._hooks.items():
                self._shell.events.register(event, hook)

    def close(self) -> None:
        """Stop watching."""
        while self._shell is not None and self._hooks:
            self._shell.events.unregister(*self._hooks.popitem())

    def _request(self) -> tuple[str | None, list[str]]:
        """The running cell, known by its text where it has no id, and those deleted before it."""
        request = self._shell.get_parent() if hasattr(self._shell, "kernel") else {}
        metadata = request.get("metadata", {})
        cell = metadata.get("cellId") or request.get("content", {}).get("code")
        return cell, metadata.get("deletedCells", [])

    def _before(self, _info: object) -> None:
        cell, deleted = self._request()
        if self._cell is not None and self._cell in (cell, *deleted):
            self._gone()

    def _after(self, _result: object) -> None:
        self._ran()
