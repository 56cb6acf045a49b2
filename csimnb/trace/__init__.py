"""Cause-effect programs: the `Trace`, its causal order, and the `.sr` format."""

from csimnb.trace.errors import TraceError
from csimnb.trace.history import from_history
from csimnb.trace.reader import parse_sr, read_sr
from csimnb.trace.trace import Trace

__all__ = ["Trace", "TraceError", "from_history", "parse_sr", "read_sr"]
