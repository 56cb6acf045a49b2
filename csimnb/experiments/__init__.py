"""Studies of many runs: sweeps, intervals, hunts, comparisons, and advice on threads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csimnb.experiments.advice import thread_advice
    from csimnb.experiments.comparison import compare
    from csimnb.experiments.difference import first_difference
    from csimnb.experiments.figures import plot_sweep, plot_warmup
    from csimnb.experiments.hunting.search import hunt
    from csimnb.experiments.intervals import summarize
    from csimnb.experiments.sweeps import sweep

__all__ = [
    "compare",
    "first_difference",
    "hunt",
    "plot_sweep",
    "plot_warmup",
    "summarize",
    "sweep",
    "thread_advice",
]

_MODULES = {
    "compare": "comparison",
    "first_difference": "difference",
    "hunt": "hunting.search",
    "plot_sweep": "figures",
    "plot_warmup": "figures",
    "summarize": "intervals",
    "sweep": "sweeps",
    "thread_advice": "advice",
}


def __getattr__(name: str) -> Any:
    # On first use, so that a worker process loads neither pandas nor matplotlib.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
