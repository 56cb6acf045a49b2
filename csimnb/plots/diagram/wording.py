"""What a record's label says."""

import re

from csimnb.plots.diagram.selection import Selection
from csimnb.plots.style import one_line
from csimnb.trace import Trace
from csimnb.trace.columns import NONE

LONGEST = 32  # characters of a name or a value
_LONG_FRACTION = re.compile(r"(?<![\w.])\d+\.\d{5,}(?![\d.])")


def label_of(selection: Selection, row: int) -> str:
    """Return a record's label. A message that has no arrow also names its peer."""
    trace = selection.trace
    name, value = one_line(trace.name[row], LONGEST), value_of(trace, row)
    if trace.run and trace.run.kind[row] == "wake":
        return value
    if trace.is_fault[row] and name == "heal":
        return name
    text = f"{name}={value}" if trace.is_variable[row] else f"{name} {value}".strip()
    partner = max(trace.match[row], trace.loss[row])
    if trace.peer[row] and (partner == NONE or not selection.shown[partner]):
        text += f" {'→' if trace.is_send[row] else '←'} {one_line(trace.peer[row], LONGEST)}"
    return text


def value_of(trace: Trace, row: int) -> str:
    """Return a value in brief. A file's stays as written; a simulation's fractions are rounded."""
    value = trace.value[row][:200]
    if trace.run:
        value = _LONG_FRACTION.sub(lambda found: _rounded(float(found[0])), value)
        if trace.run.kind[row] in ("block", "resource", "resume"):  # its lane names the device
            value = re.sub(rf"(?<!\S){re.escape(trace.processor[row])}\.", "", value)
    return one_line(value, LONGEST)


def _rounded(number: float) -> str:
    return f"{number:.3g}" if number < 10 else f"{number:.2f}"
