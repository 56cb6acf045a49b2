"""What the explorer tells of one record."""

from collections.abc import Callable
from html import escape
from pathlib import Path

import ipywidgets as widgets
import numpy as np

from csimnb.notebook.browser import page_code
from csimnb.notebook.cell_watch import cell_of
from csimnb.notebook.markup import styled
from csimnb.plots.diagram import Diagram
from csimnb.plots.style import one_line
from csimnb.trace import Trace
from csimnb.trace.columns import NONE
from csimnb.trace.trace import count_of

_HINT = (
    "Drag to pan and scroll to zoom. "
    "Point at a record for its details; click it for its causes and effects."
)
_FOLLOW_LINKS = """
box.addEventListener("click", ({target}) => target.dataset.row && tell(Number(target.dataset.row)))
"""


class Details:
    """The lines under the diagram. A click on a row that they name calls `go_to` with it."""

    def __init__(self, diagram: Diagram, go_to: Callable[[int], None]) -> None:
        self._diagram = diagram
        self.text = widgets.HTML()
        parts = [self.text, page_code(script=_FOLLOW_LINKS, heard=go_to)]
        self.widget = styled(widgets.VBox(parts), "csimnb-details")
        self.describe(None)

    def describe(self, row: int | None) -> None:
        """Tell of the record under the pointer, or else of the chosen one."""
        selection, focus = self._diagram.selection, self._diagram.focus
        row = focus.row if focus and row is None else row
        lines = [_HINT] if row is None else details_of(selection.trace, row)
        if focus and focus.row == row:
            causes, effects = (int(np.count_nonzero(cone)) for cone in focus[1:])
            lines[0] += f" · <b>{count_of(causes, 'cause')}, {count_of(effects, 'effect')}</b>"
        if row is not None and not selection.shown[row]:
            lines[1] += " · not drawn"
        self.text.value = f'<div style="line-height: 1.5">{"<br>".join(lines)}</div>'


def details_of(trace: Trace, row: int) -> list[str]:
    """Return lines of HTML about a record."""

    def text(words: str) -> str:
        return escape(one_line(words, 200))

    def code(words: str) -> str:
        # JupyterLab typesets `$...$` in a widget's HTML, but not inside a code element.
        return f"<code>{text(words)}</code>"

    name, value, peer = trace.name[row], trace.value[row], code(trace.peer[row])
    action = {
        "P": f"sets {code(f'{name} = {value}')}",
        "E": code(f"{name} {value}".strip()),
        "S": f"sends {code(f'{name} {value}')} to {peer}",
        "R": f"receives {code(f'{name} {value}')} from {peer}",
    }[trace.command[row]]
    facts = [_link(row)]
    if not np.isnan(trace.time[row]):
        facts.append(f"time {trace.time[row]:.15g}")
    if run := trace.run:
        if run.routine[row]:
            facts.append(
                f"{'call' if trace.thread[row] == 'S' else 'thread'} {code(run.routine[row])}"
            )
        if run.arrived[row] < trace.time[row]:
            facts.append(f"waited {trace.time[row] - run.arrived[row]:.6g} at the port")
    else:
        facts += [f"real time {trace.realtime[row]} ms", f"thread {trace.thread[row]}"]
    if (other_end := trace.loss[row]) != NONE:
        fate = text(trace.name[other_end]) if trace.is_send[row] else "sent"
        facts.append(f"{fate} in {_link(other_end)}")
    elif trace.is_send[row] or trace.is_receive[row]:
        partner, other = trace.match[row], "received" if trace.is_send[row] else "sent"
        facts.append("unmatched" if partner == NONE else f"{other} in {_link(partner)}")
    elif trace.parent[row] != NONE:
        facts.append(f"caused by {_link(trace.parent[row])}")
    if trace.rolled_back[row]:
        facts.append("rolled back")
    lines = [f"<b>{code(trace.processor[row])}</b> {action}", " · ".join(facts)]
    if source := run.source[row] if run else trace.command_text(row):
        lines.append(f"{code(_place(trace, row))}: {code(source.strip())}")
    return lines


def _link(row: int) -> str:
    return f'<button data-row="{row}">row {row}</button>'


def _place(trace: Trace, row: int) -> str:
    """Name a line of a model as a traceback does: by its cell, or else its file."""
    if trace.run is None:
        return trace.origin(row)
    file = trace.run.file[row]
    return f"{cell_of(file) or Path(file).name}, line {trace.run.line[row]}"
