"""The pieces that widgets are made of. Users' text reaches the page only through `escaped`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import ipywidgets as widgets

from csimnb.plots.style import one_line
from csimnb.wording import ModelError


def escaped(words: object, limit: int | None = None) -> str:
    """Return one line of HTML that reads as `words` does."""
    return escape(one_line(words, limit))


def note(words: str) -> str:
    """Return a quiet sentence."""
    return f'<p class="note">{escaped(words)}</p>'


def preformatted(words: str) -> str:
    """Return lines of text as they are."""
    return f"<pre>{escape(words)}</pre>"


def table(header: Iterable[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, whose rows are made of `cell`s."""
    head = "".join(f"<th>{escaped(name.replace('_', ' '))}</th>" for name in header)
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def cell(words: str, changed: bool = False) -> str:
    """Return a cell of a table."""
    return f"""<td{' class="changed"' * changed}>{escaped(words)}</td>"""


def styled(widget: Any, classes: str) -> Any:
    """Return the widget, with those classes of the style sheet."""
    for name in classes.split():
        widget.add_class(name)
    return widget


def with_tip(widget: Any, tip: str) -> Any:
    """Return the widget, with a tooltip. In ipywidgets 7 only a widget's label has one."""
    setattr(widget, "tooltip" if widget.has_trait("tooltip") else "description_tooltip", tip)
    return widget


def set_class(widget: widgets.Widget, name: str, wanted: object) -> None:
    """Give a widget a class of the style sheet, or take it away."""
    (widget.add_class if wanted else widget.remove_class)(name)


def bar(*children: widgets.Widget) -> widgets.HBox:
    """Return a row of controls."""
    return styled(widgets.HBox(children), "bar")


def button(
    label: str, icon: str, tip: str, action: Callable[[], object] | None = None
) -> widgets.Button:
    """Return a button that calls `action`."""
    made = widgets.Button(description=label, icon=icon, tooltip=tip)
    if action is not None:
        made.on_click(lambda _button: action())
    return made


def typed_time(typed: str) -> float:
    """Return the time that was typed in a box."""
    try:
        return float(typed)
    except ValueError:
        raise ModelError(f"Type a time, such as 12.5, not {typed!r}.") from None


class Picker(widgets.Dropdown):  # type: ignore[misc]
    """A drop-down list that calls `picked` for the user's choices, but not for its own changes."""

    options: Any

    def __init__(self, tip: str, picked: Callable[[Any], object]) -> None:
        super().__init__()
        with_tip(self, tip)
        self._offering = False
        self.observe(lambda change: self._offering or picked(change.new), "value")

    def offer(self, choices: Mapping[str, Any], value: Any) -> None:
        """Replace the list, and choose from it."""
        self._offering = True
        with self.hold_sync():
            if tuple(choices.items()) != self.options:
                self.options = tuple(choices.items())
            self.index = list(choices.values()).index(value) if choices else None
        self._offering = False


def show(widget: widgets.Widget, visible: object) -> None:
    """Show or hide a widget."""
    widget.layout.display = None if visible else "none"
