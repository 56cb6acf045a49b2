"""The little that the widgets need from the page, and that ipywidgets has no setting for."""

import json
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as widgets

from csimnb.notebook.markup import styled

# JupyterLab takes keys pressed on a list or a slider for its own commands: R makes the cell Raw.
KEEP_KEYS = """
box.addEventListener("focusin", ({target}) =>
  target.matches("select, .noUi-handle, .ui-slider-handle")
  && target.setAttribute("data-lm-suppress-shortcuts", ""))
"""

# Messages go through a hidden text box. While the kernel is busy, ipywidgets sends only a box's
# newest value, so that value lists the recent messages too, each with a key of its own.
_PRELUDE = """
this.onload = null
const code = this.closest(".csimnb-code"), box = code.parentElement
const tell = (...message) => {
  const field = code.querySelector("input")
  if (!field) return box.isConnected && requestAnimationFrame(() => tell(...message))
  const recent = JSON.parse(field.value || "[]").slice(-50)
  field.value = JSON.stringify([...recent, [Math.random(), message]])
  field.dispatchEvent(new Event("input", {bubbles: true}))
};
"""

_MEASURE = """
let timer
const report = () =>
  box.clientWidth * box.clientHeight && tell(box.clientWidth, box.clientHeight, devicePixelRatio)
new ResizeObserver(() => { clearTimeout(timer); timer = setTimeout(report, 60) }).observe(box)
"""

# The text goes with the request, which a box's own Enter or a click could otherwise overtake.
_SUBMIT = """
const submit = event => { event.stopPropagation(); tell(box.querySelector("input").value) }
box.addEventListener("keyup", event =>
  event.key == "Enter" && event.target.matches("input") && submit(event))
box.addEventListener("click", event => event.target.closest("button") && submit(event), true)
"""


def page_code(
    style: str = "", script: str = "", heard: Callable[..., object] | None = None
) -> widgets.Box:
    """Return an unseen child for a box, with a style sheet and a script.

    The script knows that box as `box`, and its `tell(…)` calls `heard(…)`. A widget's HTML runs no
    `<script>`, so the script runs when the style sheet has loaded.
    """
    parts = [widgets.HTML(f'<style onload="{escape(_PRELUDE + script)}">{style}</style>')]
    if heard is not None:

        def deliver(change: Any) -> None:
            delivered = dict(json.loads(change.old or "[]"))
            for key, message in json.loads(change.new):
                if key not in delivered:
                    heard(*message)

        parts.append(widgets.Text())
        parts[-1].observe(deliver, "value")
    return styled(widgets.Box(parts, layout={"display": "none"}), "csimnb-code")


class Measured(widgets.Box):  # type: ignore[misc]
    """A box around one widget, which calls `resized(width, height, sharpness)` as the page changes.

    The size is in CSS pixels, and each is `sharpness` pixels of the screen. Give the box a size
    that does not depend on what is in it.
    """

    def __init__(
        self, child: widgets.Widget, resized: Callable[[float, float, float], object], **layout: str
    ) -> None:
        super().__init__([child, page_code(script=_MEASURE, heard=resized)], layout=layout)


class Entry(widgets.HBox):  # type: ignore[misc]
    """A `text` box and its `button`. Enter or a click calls `submitted` with all that was typed."""

    def __init__(
        self, hint: str, button: widgets.Button, submitted: Callable[[str], object]
    ) -> None:
        self.text = widgets.Text(placeholder=hint)
        self.button = button
        button.on_click(lambda _button: submitted(self.text.value))
        super().__init__([self.text, button, page_code(script=_SUBMIT, heard=submitted)])
