"""The little that the widgets need from the page, and that ipywidgets has no setting for."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets

from csimnb.notebook.markup import styled

# JupyterLab takes keys pressed on a list or a slider for its own commands: R makes the cell Raw.
KEEP_KEYS = """
box.addEventListener("focusin", ({target}) =>
  target.matches("select, .noUi-handle") && target.setAttribute("data-lm-suppress-shortcuts", ""))
"""

_MEASURE = """
let timer
const report = () => {
  const field = box.querySelector(":scope > .csimnb-size input")
  if (!field) return box.isConnected && requestAnimationFrame(report)
  if (!box.clientWidth || !box.clientHeight) return
  field.value = [box.clientWidth, box.clientHeight, devicePixelRatio].join(" ")
  field.dispatchEvent(new Event("input", {bubbles: true}))
}
new ResizeObserver(() => { clearTimeout(timer); timer = setTimeout(report, 60) }).observe(box)
"""


def page_code(style: str = "", script: str = "") -> widgets.HTML:
    """Return an unseen child for a box, with a style sheet and a script that knows it as `box`.

    A widget's HTML runs no `<script>`, so the script runs when the style sheet has loaded.
    """
    once = f"const box = this.closest('.widget-box'); this.onload = null; {script}"
    code = f'<style onload="{escape(once)}">{style}</style>'
    return widgets.HTML(code, layout={"display": "none"})


class Measured(widgets.Box):  # type: ignore[misc]
    """A box around one widget, which calls `resized(width, height, sharpness)` as the page changes.

    The size is in CSS pixels, and each is `sharpness` pixels of the screen. Give the box a size
    that does not depend on what is in it.
    """

    def __init__(
        self, child: widgets.Widget, resized: Callable[[float, float, float], object], **layout: str
    ) -> None:
        def report(change: Any) -> None:
            resized(*map(float, change.new.split()))

        size = styled(widgets.Text(layout={"display": "none"}), "csimnb-size")
        size.observe(report, "value")
        super().__init__([child, size, page_code(script=_MEASURE)], layout=layout)
