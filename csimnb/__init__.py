"""Discrete-event modelling in Jupyter: `%load_ext csimnb`, or `from csimnb import *`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.deferred import Deferred
from csimnb.experiments.hunting.faults import Faults
from csimnb.kernel import (
    ALL_OF,
    BROADCAST,
    CALL_ON_ACQUIRE,
    CALL_ON_ALL_OF,
    CALL_ON_GET,
    CALL_ON_JOIN,
    CALL_ON_PUT,
    CALL_ON_RECEIVE_ALL_PORTS,
    CALL_ON_RECEIVE_ANY,
    CALL_ON_SEND,
    CALL_ON_WAIT_ANY,
    CALL_ON_WAIT_UNTIL,
    CALL_THREAD,
    CAN_SEND,
    CHECK,
    COMPILED,
    CRASH,
    CSIM_PREEMPT_EVENT,
    CSIM_TIME,
    DELAY,
    DELAY_UNTIL,
    HEAL,
    INTERRUPT,
    JOIN,
    LEVEL,
    LOG_EVENT,
    NONQUEUABLE,
    PARTITION,
    QUEUABLE,
    RECEIVE,
    RECEIVE_ALL_PORTS,
    RECEIVE_ANY,
    RESTART,
    RESUME,
    RESUME_ALL,
    SEND,
    SET_WAITING_CALL,
    SET_WAITING_CALL_WITH_TIMEOUT,
    SET_WAITING_TRIGGER,
    SET_WAITING_TRIGGER_WITH_TIMEOUT,
    STATE,
    TALLY,
    THIS_THREAD,
    THREAD_VAR,
    TIMEOUT,
    TRIGGER_ACQUIRE,
    TRIGGER_ALL_OF,
    TRIGGER_GET,
    TRIGGER_JOIN,
    TRIGGER_PUT,
    TRIGGER_RECEIVE_ALL_PORTS,
    TRIGGER_RECEIVE_ANY,
    TRIGGER_SEND,
    TRIGGER_THREAD,
    TRIGGER_WAIT_ANY,
    TRIGGER_WAIT_UNTIL,
    WAIT,
    WAIT_ANY,
    WAIT_UNTIL,
    Container,
    Interrupted,
    Message,
    ModelError,
    Resource,
    Schedule,
    Store,
    Synchron,
    halt,
    list_in_ports,
    list_out_ports,
)
from csimnb.model.device import Device
from csimnb.model.model import Model, each
from csimnb.model.topology import parse_topology
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.stop import Stop

if TYPE_CHECKING:
    from csimnb.experiments import (
        compare,
        first_difference,
        hunt,
        plot_sweep,
        plot_warmup,
        summarize,
        sweep,
        thread_advice,
    )
    from csimnb.notebook.debugger import debug
    from csimnb.notebook.explore import explore
    from csimnb.notebook.thread_explorer import explore_threads
    from csimnb.plots.animation import animate
    from csimnb.plots.diagram import diagram
    from csimnb.plots.statistics import plot_histogram, plot_history
    from csimnb.plots.threads import plot_comparison, plot_threads
    from csimnb.plots.timeline import timeline
    from csimnb.plots.topology import topology
    from csimnb.simulation.loading import load_run
    from csimnb.trace import read_sr
else:
    load_run = Deferred("csimnb.simulation.loading", "load_run")
    read_sr = Deferred("csimnb.trace", "read_sr")
    diagram = Deferred("csimnb.plots.diagram", "diagram")
    explore = Deferred("csimnb.notebook.explore", "explore")
    debug = Deferred("csimnb.notebook.debugger", "debug")
    sweep = Deferred("csimnb.experiments", "sweep")
    hunt = Deferred("csimnb.experiments", "hunt")
    first_difference = Deferred("csimnb.experiments", "first_difference")
    summarize = Deferred("csimnb.experiments", "summarize")
    compare = Deferred("csimnb.experiments", "compare")
    thread_advice = Deferred("csimnb.experiments", "thread_advice")
    plot_sweep = Deferred("csimnb.experiments", "plot_sweep")
    plot_warmup = Deferred("csimnb.experiments", "plot_warmup")
    plot_history = Deferred("csimnb.plots.statistics", "plot_history")
    plot_histogram = Deferred("csimnb.plots.statistics", "plot_histogram")
    plot_threads = Deferred("csimnb.plots.threads", "plot_threads")
    plot_comparison = Deferred("csimnb.plots.threads", "plot_comparison")
    explore_threads = Deferred("csimnb.notebook.thread_explorer", "explore_threads")
    topology = Deferred("csimnb.plots.topology", "topology")
    timeline = Deferred("csimnb.plots.timeline", "timeline")
    animate = Deferred("csimnb.plots.animation", "animate")

__all__ = [
    "ALL_OF",
    "BROADCAST",
    "CALL_ON_ACQUIRE",
    "CALL_ON_ALL_OF",
    "CALL_ON_GET",
    "CALL_ON_JOIN",
    "CALL_ON_PUT",
    "CALL_ON_RECEIVE_ALL_PORTS",
    "CALL_ON_RECEIVE_ANY",
    "CALL_ON_SEND",
    "CALL_ON_WAIT_ANY",
    "CALL_ON_WAIT_UNTIL",
    "CALL_THREAD",
    "CAN_SEND",
    "CHECK",
    "COMPILED",
    "CRASH",
    "CSIM_PREEMPT_EVENT",
    "CSIM_TIME",
    "DELAY",
    "DELAY_UNTIL",
    "HEAL",
    "INTERRUPT",
    "JOIN",
    "LEVEL",
    "LOG_EVENT",
    "NONQUEUABLE",
    "PARTITION",
    "QUEUABLE",
    "RECEIVE",
    "RECEIVE_ALL_PORTS",
    "RECEIVE_ANY",
    "RESTART",
    "RESUME",
    "RESUME_ALL",
    "SEND",
    "SET_WAITING_CALL",
    "SET_WAITING_CALL_WITH_TIMEOUT",
    "SET_WAITING_TRIGGER",
    "SET_WAITING_TRIGGER_WITH_TIMEOUT",
    "STATE",
    "TALLY",
    "THIS_THREAD",
    "THREAD_VAR",
    "TIMEOUT",
    "TRIGGER_ACQUIRE",
    "TRIGGER_ALL_OF",
    "TRIGGER_GET",
    "TRIGGER_JOIN",
    "TRIGGER_PUT",
    "TRIGGER_RECEIVE_ALL_PORTS",
    "TRIGGER_RECEIVE_ANY",
    "TRIGGER_SEND",
    "TRIGGER_THREAD",
    "TRIGGER_WAIT_ANY",
    "TRIGGER_WAIT_UNTIL",
    "WAIT",
    "WAIT_ANY",
    "WAIT_UNTIL",
    "Breakpoint",
    "Container",
    "Device",
    "Faults",
    "Interrupted",
    "Message",
    "Model",
    "ModelError",
    "Resource",
    "Schedule",
    "Simulation",
    "Stop",
    "Store",
    "Synchron",
    "animate",
    "compare",
    "debug",
    "diagram",
    "each",
    "explore",
    "explore_threads",
    "first_difference",
    "halt",
    "hunt",
    "list_in_ports",
    "list_out_ports",
    "load_run",
    "parse_topology",
    "plot_comparison",
    "plot_histogram",
    "plot_history",
    "plot_sweep",
    "plot_threads",
    "plot_warmup",
    "read_sr",
    "summarize",
    "sweep",
    "thread_advice",
    "timeline",
    "topology",
]


def __getattr__(name: str) -> Any:
    if name in ("Trace", "TraceError"):
        return getattr(import_module("csimnb.trace"), name)
    if name == "logic":
        return import_module("csimnb.logic")
    raise AttributeError(f"module 'csimnb' has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext csimnb` calls."""
    import_module("csimnb.notebook.extension").load(shell)
