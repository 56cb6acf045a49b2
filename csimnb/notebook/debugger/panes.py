"""The grid of panes, any one of which can be enlarged to fill it."""

from collections.abc import Mapping
from functools import partial

import ipywidgets as widgets

from csimnb.notebook.markup import button, set_class, styled

_ENLARGE, _RESTORE = ("expand", "Enlarge this pane"), ("compress", "Show every pane")


class Panes:
    """Each pane's name is its class, and its place, in the style sheet."""

    def __init__(self, contents: Mapping[str, widgets.Widget]) -> None:
        self.enlarged: str | None = None
        self.buttons = {
            name: button("", *_ENLARGE, partial(self._toggle, name)) for name in contents
        }
        self.boxes = {
            name: styled(
                widgets.VBox([content, styled(self.buttons[name], "enlarge")]), f"pane {name}"
            )
            for name, content in contents.items()
        }
        self.widget = styled(widgets.Box(list(self.boxes.values())), "panes")

    def _toggle(self, chosen: str) -> None:
        self.enlarged = None if self.enlarged == chosen else chosen
        set_class(self.widget, "single", self.enlarged)
        for name, box in self.boxes.items():
            is_enlarged = name == self.enlarged
            set_class(box, "enlarged", is_enlarged)
            toggle = self.buttons[name]
            toggle.icon, toggle.tooltip = _RESTORE if is_enlarged else _ENLARGE
