"""What the explorer tells of one record."""

from html import escape
from pathlib import Path

import numpy as np
from IPython.core.getipython import get_ipython

from csimnb.plots.style import one_line
from csimnb.trace import Trace
from csimnb.trace.columns import NONE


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
    facts = [f"row {row}"]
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
    if trace.is_send[row] or trace.is_receive[row]:
        partner, other = trace.match[row], "received" if trace.is_send[row] else "sent"
        facts.append("unmatched" if partner == NONE else f"{other} in row {partner}")
    if trace.rolled_back[row]:
        facts.append("rolled back")
    lines = [f"<b>{code(trace.processor[row])}</b> {action}", " · ".join(facts)]
    if source := run.source[row] if run else trace.command_text(row):
        lines.append(f"{code(_place(trace, row))}: {code(source.strip())}")
    return lines


def _place(trace: Trace, row: int) -> str:
    """Name a line of a model as a traceback does: by its cell, or else its file."""
    if trace.run is None:
        return trace.origin(row)
    file, shell = trace.run.file[row], get_ipython()
    cell = shell.compile.format_code_name(file) if shell else None
    return f"{' '.join(cell) if cell else Path(file).name}, line {trace.run.line[row]}"
