"""A panel lives as long as its cell's output, and leaves a still picture in a saved notebook."""

from base64 import b64encode
from collections.abc import Callable
from uuid import uuid4

from IPython.core.getipython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from csimnb.notebook.debugger.markup import escaped


class CellWatch:
    """Calls `ran` after every cell, and `gone` when the present cell is rerun or deleted."""

    def __init__(self, ran: Callable[[], None], gone: Callable[[], None]) -> None:
        self._shell = shell = get_ipython()
        self._ran, self._gone = ran, gone
        self._cell = self._request()[0]
        self._hooks = {"pre_run_cell": self._before, "post_run_cell": self._after}
        if shell is not None:
            for event, hook in self._hooks.items():
                shell.events.register(event, hook)

    def close(self) -> None:
        """Stop watching."""
        while self._shell is not None and self._hooks:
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
    """A second output: a picture, which `style` hides for as long as the live panel is on the page.

    Replacing the panel's own output instead would rebuild it under the user's pointer.
    """

    def __init__(self) -> None:
        self._id = f"csimnb-still-{uuid4().hex}"
        self.style = f"<style>.{self._id} {{ display: none !important; }}</style>"
        self.words: str | None = None  # of the picture, once there is one

    def show(self, figure: Figure, words: str, update: bool) -> None:
        """Put the picture in the running cell's output, or `update` it wherever it is."""
        picture, size = figure._repr_png_()  # type: ignore[attr-defined]
        tag = (
            f'<img class="{self._id}" alt="{escaped(words)}" width="{size["width"]}" '
            f'src="data:image/png;base64,{b64encode(picture).decode()}">'
        )
        bundle = {"text/html": tag, "image/png": picture, "text/plain": words}  # PDF needs the PNG
        options = {"raw": True, "display_id": self._id, "update": update}
        display(bundle, metadata={"image/png": size}, **options)  # type: ignore[no-untyped-call]
        self.words = words
