"""The explorer's filters: a list for each, in a column beside the diagram."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from csimnb.notebook.markup import button, styled, with_tip
from csimnb.plots.diagram.selection import Filter, kinds_of_record, matching
from csimnb.plots.style import one_line
from csimnb.trace import Trace

_ROWS = 5
_MOST_MARKED = 1000  # ipywidgets searches all the options for each one that is marked


class Filters:
    """`wanted` has the arguments for `select`. `changed` is called with the names of those set."""

    def __init__(
        self, trace: Trace, wanted: dict[str, Filter], changed: Callable[[list[str]], None]
    ) -> None:
        self.wanted, self._at_first, self._changed = dict(wanted), wanted, changed
        self._trace, self._marking = trace, False
        self._known = {
            name: sorted(kind.names.distinct(kind.rows))
            for name, kind in kinds_of_record(trace).items()
        } | {"processors": trace.processors}
        self.lists: dict[str, widgets.SelectMultiple] = {}
        self._headings: dict[str, widgets.Label] = {}
        reset = button("Reset", "undo", "Reset the filters", lambda: self.set(self._at_first))
        parts = [self._part(name) for name, known in self._known.items() if known]
        self.widget = styled(widgets.VBox([reset, *parts]), "filters")

    def set(self, filters: dict[str, Filter]) -> None:
        """Change these filters, and their lists."""
        changed = [name for name, wanted in filters.items() if wanted is not self.wanted[name]]
        self.wanted |= filters
        for name in filters.keys() & self.lists.keys():
            self._mark(name)
        self._changed(changed)

    def _part(self, name: str) -> widgets.VBox:
        options = [(one_line(option, 60), option) for option in self._known[name]]
        box = widgets.SelectMultiple(options=options, rows=max(2, min(_ROWS, len(options))))
        with_tip(box, "Ctrl-click or shift-click to choose several")
        self.lists[name], self._headings[name] = box, widgets.Label()
        self._mark(name)
        box.observe(lambda change: self._picked(name, list(change.new)), "value")
        every = button("All", "", f"Show all {name}", partial(self.set, {name: True}))
        none = button("None", "", f"Show no {name}", partial(self.set, {name: False}))
        return widgets.VBox([widgets.HBox([self._headings[name], every, none]), box])

    def _picked(self, name: str, names: list[str]) -> None:
        if not self._marking:
            self.wanted[name] = names
            self._count(name, names)
            self._changed([name])

    def _mark(self, name: str) -> None:
        names = matching(self.wanted[name], self._known[name])[0]
        if self._trace.run and name == "variables" and self.wanted[name] is None:
            names = [variable for variable in names if variable != "LVT"]
        self._marking = True
        self.lists[name].value = names if len(names) <= _MOST_MARKED else []
        self._marking = False
        self._count(name, names)

    def _count(self, name: str, names: list[str]) -> None:
        self._headings[name].value = f"{name.title()} {len(names):,}/{len(self._known[name]):,}"
