"""Widgets with a live figure, whose place a still picture takes in a saved notebook."""

from collections.abc import Sequence
from typing import Any

from ipympl.backend_nbagg import Canvas, FigureManager
from ipywidgets import VBox, Widget
from matplotlib.figure import Figure


def live_canvas(figure: Figure) -> Canvas:
    """Return a widget that shows `figure`, with no toolbar. Call its `draw_idle` after a change.

    pyplot is not involved, so this needs no `%matplotlib` line and changes no backend.
    """
    canvas = Canvas(figure)
    FigureManager(canvas, 0)
    canvas.header_visible = canvas.footer_visible = canvas.toolbar_visible = False
    return canvas


class StillBox(VBox):  # type: ignore[misc]
    """A column of widgets. Where widgets cannot run, as on GitHub, `canvas` shows as a picture.

    The picture is taken when the box is displayed; `description` is its text form.
    """

    def __init__(self, children: Sequence[Widget], canvas: Canvas, description: str) -> None:
        super().__init__(children)
        self.canvas = canvas
        self._description = description

    def __repr__(self) -> str:
        return self._description

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        picture = self.canvas._repr_mimebundle_(**options)["image/png"]
        return {**super()._repr_mimebundle_(**options), "image/png": picture}

    def close(self) -> None:
        """Close the box and all in it. Until then ipywidgets keeps them and the figure alive."""
        if self.comm is not None:
            for widget in (*self.children, self.layout, self.canvas.toolbar):
                close_all(widget)
        super().close()


def close_all(widget: Widget | None) -> None:
    """Close a widget, with its children, layout and style."""
    if isinstance(widget, Widget):
        parts = getattr(widget, "layout", None), getattr(widget, "style", None)
        for part in (*getattr(widget, "children", ()), *parts):
            close_all(part)
        widget.close()
