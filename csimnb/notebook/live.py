"""What every widget shares: it lives as long as its cell's output, and leaves a still picture.

The still is a second output, hidden while the widget works. Updating the widget's own output
instead would rebuild the widget under the user's pointer.
"""

from base64 import b64encode
from collections.abc import Collection, Sequence
from typing import Any
from uuid import uuid4

from IPython.display import display
from ipywidgets import VBox, Widget
from matplotlib.figure import Figure
from traitlets import HasTraits

from csimnb.notebook import stills
from csimnb.notebook.browser import KEEP_KEYS, page_code
from csimnb.notebook.cell_watch import CellWatch
from csimnb.notebook.markup import escaped, styled

_VIEW = "application/vnd.jupyter.widget-view+json"
_REVIVE = "To make this live again, run this cell and those that it needs."
_DEAD = ".jupyter-widgets-disconnected"
_OUTPUT = ".jp-OutputArea-child"


def _holding(content: str) -> str:
    """The selector of an output's own content. A `*` in `:has` would slow every repaint."""
    return f"> .jp-OutputArea-output > {content}"


# This is saved with the still. It hides the output before it while no widget works there.
_STILL_STYLE = f"""<style>
{_OUTPUT}:has(+ {_OUTPUT} {_holding(".csimnb-still")})\
:not(:has({_holding(f".csimnb-live:not({_DEAD})")})) {{ display: none }}
.csimnb-still p {{ margin: 0; color: var(--jp-ui-font-color2, #666) }}
</style>"""


def _live_style(still: str) -> str:
    """This is on the page only while the widget is. One in a layout of the user's has no still."""
    row = f"{_OUTPUT}:has({_holding(still)})"
    after_dead = f"{_OUTPUT}:has({_holding(_DEAD)}) + {_OUTPUT}"
    return f"""
.csimnb-live {{ width: 100%; contain: inline-size }}
{row}:not({after_dead}), {still}:not({after_dead} {still}) {{ display: none }}
.csimnb-live{_DEAD} > .jupyter-widgets {{ display: none }}
.csimnb-live{_DEAD}::before {{ all: unset; content: "{_REVIVE}" }}
"""


class LiveBox(VBox):  # type: ignore[misc]
    """A column of widgets, which closes when the cell that made it is run again or deleted.

    Where it cannot run, as on GitHub or after a restart, a picture of `still()` shows instead.
    `description` is its text form. It does not close the widgets that it has `borrowed`.
    """

    children: tuple[Widget, ...]
    _description = None
    _borrowed: Collection[Widget] = ()

    def __init__(
        self, children: Sequence[Widget], description: str, borrowed: Collection[Widget] = ()
    ) -> None:
        self._description, self._borrowed = description, borrowed
        self._still_id = f"csimnb-still-{uuid4().hex}"
        self._has_still = False
        code = page_code(_live_style(f".{self._still_id}"), KEEP_KEYS)
        super().__init__([*children, code])
        # MathJax would take `$…$` in the user's text for a formula.
        styled(self, "csimnb-live mathjax_ignore tex2jax_ignore")
        self._watch = CellWatch(ran=self._after_cell, gone=self.close)

    def still(self) -> Figure:
        """Return the figure that a saved notebook shows in the widget's place."""
        raise NotImplementedError

    def close(self) -> None:
        """Close the box and all in it. Until then ipywidgets keeps them alive."""
        if self._description is None:
            return
        self._watch.close()
        for part in (*self.children, self.layout):
            close_all(part, self._borrowed)
        super().close()
        self.children = ()
        # IPython's Out keeps the box, which must not keep a figure or a run.
        for name in vars(self).keys() - vars(HasTraits()).keys():
            delattr(self, name)

    def _after_cell(self) -> None:
        """Called after every cell that runs while the box is open."""

    def _caption(self) -> str:
        """The still in words."""
        return repr(self)

    def _update_still(self) -> None:
        if self._has_still:
            self._show_still(update=True)

    def _show_still(self, update: bool) -> None:
        bundle, metadata = self._still_bundle()
        options = {"raw": True, "display_id": self._still_id, "update": update}
        display(bundle, metadata=metadata, **options)  # type: ignore[no-untyped-call]
        self._has_still = True
        if update:
            stills.leave_for_server(bundle, metadata)

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        """The still alone, for tools that cannot take two outputs."""
        return self._still_bundle()[0]

    def _still_bundle(self) -> tuple[dict[str, Any], dict[str, Any]]:
        figure, words = self.still(), self._caption()
        png, size = figure._repr_png_()  # type: ignore[attr-defined]
        picture = b64encode(png).decode()
        page = (
            f'<div class="csimnb-still {self._still_id}"><img alt="{escaped(words)}" '
            f'width="{size["width"]}" src="data:image/png;base64,{picture}">'
            f"<p>{_REVIVE}</p></div>{_STILL_STYLE}"
        )
        bundle = {"text/html": page, "image/png": picture, "text/plain": words}  # PDF needs the PNG
        return bundle, {"image/png": size, stills.KEY: self._still_id}

    def _ipython_display_(self, **_options: Any) -> None:
        bundle: dict[str, Any] = {"text/plain": repr(self)}
        if self._description is not None:
            bundle[_VIEW] = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        display(bundle, raw=True)  # type: ignore[no-untyped-call]
        if self._description is not None:
            self._show_still(update=False)

    def __repr__(self) -> str:
        return self._description or f"<{type(self).__name__}: closed>"


def close_all(widget: object, but: Collection[Widget] = ()) -> None:
    """Close a widget, with its children and the widgets that give it its looks."""
    if isinstance(widget, Widget) and widget not in but:
        parts = (getattr(widget, name, None) for name in ("layout", "style"))
        for part in (*getattr(widget, "children", ()), *parts):
            close_all(part, but)
        widget.close()
