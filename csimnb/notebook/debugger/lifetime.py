"""A panel lives as long as its cell's output, and leaves a still picture in a saved notebook."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from IPython.core.getipython import get_ipython
from IPython.display import display
from ipywidgets import Box
from matplotlib.figure import Figure

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class CellWatch:
    """Calls `ran` after every cell, and `gone` when the present cell is rerun or deleted."""

    def __init__(self, ran: Callable[[], None], gone: Callable[[], None]) -> None:
        self._shell: Any = get_ipython()  # type: ignore[no-untyped-call]
        self._ran, self._gone = ran, gone
        self._cell = self._request()[0]
        self._hooks = (
            {"pre_run_cell": self._before, "post_run_cell": self._after} if self._shell else {}
        )
        for event, hook in self._hooks.items():
            self._shell.events.register(event, hook)

    def close(self) -> None:
        """Stop watching."""
        while self._hooks:
            self._shell.events.unregister(*self._hooks.popitem())

    def _request(self) -> tuple[str | None, list[str]]:
        """The running cell, known by its text where it has no id, and those deleted before it."""
        request = getattr(self._shell, "parent_header", None) or {}
        metadata = request.get("metadata", {})
        cell = metadata.get("cellId") or request.get("content", {}).get("code")
        return cell, metadata.get("deletedCells", [])

    def _before(self, _info: object) -> None:
        cell, deleted = self._request()
        if self._cell is not None and self._cell in (cell, *deleted):
            self._gone()

    def _after(self, _result: object) -> None:
        self._ran()


class Still:
    """A second output, which is nothing where widgets run and a picture where they do not.

    Replacing the panel's own output instead would rebuild it under the user's pointer.
    """

    def __init__(self) -> None:
        self.blank = Box()
        self._id = uuid4().hex
        self.is_shown = False

    def show(self, figure: Figure, words: str, update: bool) -> None:
        """Put the picture in the running cell's output, or `update` it wherever it is."""
        picture, size = figure._repr_png_()  # type: ignore[attr-defined]
        view = self.blank._repr_mimebundle_()[WIDGET_VIEW]
        bundle = {WIDGET_VIEW: view, "image/png": picture, "text/plain": words}
        options = {"raw": True, "display_id": self._id, "update": update}
        display(bundle, metadata={"image/png": size}, **options)  # type: ignore[no-untyped-call]
        self.is_shown = True
