"""The explorer's find box."""

import re
from collections.abc import Callable

import ipywidgets as widgets
import numpy as np

from csimnb.notebook.browser import page_code
from csimnb.notebook.markup import styled
from csimnb.plots.diagram import Diagram, Selection
from csimnb.trace import Trace
from csimnb.trace.columns import Ints, Mask, Words
from csimnb.trace.trace import count_of

_HINT = "Find: text, row 12, time 3.5"
_ROW = re.compile(r"row\s*(\d[\d,]*)")
_TIME = re.compile(r"time\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")
# The text goes with the request, which could otherwise overtake fast typing.
_SEARCH = """
const search = direction => tell(box.querySelector("input").value, direction)
box.addEventListener("keyup", ({key, target}) =>
  key == "Enter" && target.type == "text" && search(1))
box.addEventListener("click", ({target}) =>
  target.closest("button") && search(target.closest(".previous") ? -1 : 1))
"""


class FindBox:
    """Steps through the records that match what is typed, and calls `go_to` with each."""

    def __init__(self, diagram: Diagram, go_to: Callable[[int], None]) -> None:
        self._diagram, self._go_to = diagram, go_to
        self._searched: tuple[str, Selection] | None = None
        self._found: Ints = np.empty(0, np.int64)
        self.status = widgets.Label(layout={"min_width": "64px"})
        parts = [
            widgets.Text(placeholder=_HINT, continuous_update=False, layout={"width": "205px"}),
            styled(widgets.Button(icon="chevron-left", tooltip="Previous match"), "previous"),
            widgets.Button(icon="chevron-right", tooltip="Next match"),
            self.status,
            page_code(script=_SEARCH, heard=self.search),
        ]
        self.widget = styled(widgets.HBox(parts), "find")

    def search(self, query: str, direction: int = 1) -> None:
        """Go to the next match after the chosen record (1), or to the one before it (-1)."""
        selection, focus = self._diagram.selection, self._diagram.focus
        query = query.strip()
        is_new = not (self._searched and self._searched[0] == query)
        if is_new or (self._searched and self._searched[1] is not selection):
            self._searched, self._found = (query, selection), matches(selection, query)
        rows = self._found[selection.shown[self._found]]
        hidden = len(self._found) - len(rows)
        aside = f"{count_of(hidden, 'record')} hidden by filters" if hidden else ""
        if not len(rows):
            self.status.value = aside or ("not found" if query else "")
            return
        at = 0 if direction > 0 else -1
        if focus and not is_new:
            ranks, here = (_rank(selection.trace, one) for one in (rows, np.array(focus.row)))
            at = int(ranks.searchsorted(here, "right" if direction > 0 else "left")) + at
        at %= len(rows)
        self.status.value = f"{at + 1:,} of {len(rows):,}" + (f"; {aside}" if aside else "")
        self._go_to(int(rows[at]))


def matches(selection: Selection, query: str) -> Ints:
    """Return the rows that a query asks for, in causal order, whether they are shown or not."""
    trace, query = selection.trace, query.casefold()
    if row := _ROW.fullmatch(query):
        found = np.arange(len(trace)) == int(row[1][:18].replace(",", ""))
    elif time := _TIME.fullmatch(query):
        distance = np.where(selection.shown, np.abs(trace.time - float(time[1])), np.nan)
        found = distance == np.fmin.reduce(distance, initial=np.inf)
    else:
        terms = query.replace("=", " ").split()
        found = np.full(len(trace), bool(terms))
        for term in terms:
            found &= _having(trace, term)
    rows = np.flatnonzero(found)
    return rows[np.argsort(_rank(trace, rows))]


def _rank(trace: Trace, rows: Ints) -> Ints:
    return trace.position[rows] * len(trace) + rows


def _having(trace: Trace, term: str) -> Mask:
    """Which records have that text. A number matches whole: 7 finds no 17, and no node[7]."""
    before = r"(?<![\d.])" if term[0].isdigit() else ""
    after = r"(?!\.?\d)" if term[-1].isdigit() and "." not in term else ""
    pattern = re.compile(before + re.escape(term) + after)

    def among(column: Words) -> Mask:
        lower = map(str.casefold, column.words)
        hits = [term in word and pattern.search(word) is not None for word in lower]
        return np.array([*hits, False])[column.codes]

    found = among(trace.value)
    if not term.isdigit():
        routines = [trace.run.routine] if trace.run else []
        for column in (trace.name, trace.processor, trace.peer, *routines):
            found |= among(column)
    return found
