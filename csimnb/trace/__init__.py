"""Cause-effect programs: the `Trace`, its causal order, and the `.sr` format."""

from csimnb.trace.errors import TraceError
from csimnb.trace.reader import parse_sr, read_sr
from csimnb.trace.trace import Trace

__all__ = ["Trace", "TraceError", "parse_sr", "read_sr"]
