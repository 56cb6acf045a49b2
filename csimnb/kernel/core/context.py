"""Which simulation is running, and errors that say where in it they arose."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from csimnb.kernel.core.errors import ModelError
from csimnb.kernel.core.frames import caller

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler


class Context:
    def __init__(self) -> None:
        self.running: Scheduler | None = None
        self.building: Scheduler | None = None
        self.closing: Scheduler | None = None


CONTEXT: Final = Context()


def is_any_running() -> bool:
    return CONTEXT.running is not None


def running_scheduler(word: str) -> Scheduler:
    """The one that `word`, a call of the vocabulary, acts on."""
    kernel = CONTEXT.running
    if kernel is not None:
        return kernel
    closing = CONTEXT.closing
    if closing is not None:
        closing.pool.unwind()
    raise ModelError(
        f"{word} was called outside a simulation. Call it from a device's routine, and let "
        "Simulation(model).run() start that routine."
    )


def misuse(problem: str) -> ModelError:
    """A ModelError that begins with the running device, routine and line, if there are any."""
    kernel = CONTEXT.running
    if kernel is None:
        return ModelError(problem)
    frame = caller()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("csimnb.model."):
        frame = frame.f_back
    line = "" if frame is None else f", line {frame.f_lineno}"
    return ModelError(f"{kernel.title(kernel.task)}{line}: {problem}")


def call_would_block(what: str) -> ModelError:
    return misuse(
        f"{what} would block, and a call cannot. Start this routine with the TRIGGER form in "
        "place of the CALL form, or put what follows in a routine of its own and set a call for it."
    )


def number(value: Any, what: str) -> float:
    """`value` as a float that is not NaN."""
    if isinstance(value, float):
        result = float(value)  # it may be a subclass, such as NumPy's
    elif isinstance(value, int):
        return float(value)
    elif hasattr(value, "__float__"):
        result = float(value)
    else:
        raise misuse(f"{what} must be a number, not {value!r}.")
    if result != result:
        raise misuse(f"{what} is NaN. Check the arithmetic that gives it.")
    return result


def amount(value: object, what: str) -> float:
    """`value` as a float that is 0 or more."""
    result = number(value, what)
    if result < 0.0:
        raise misuse(
            f"{what} is negative ({value}). It must be 0 or more; if it is a random draw or a "
            "difference, use max(0, …)."
        )
    return result


def duration(value: object, now: float, what: str) -> float:
    """An `amount` of time. `t - CSIM_TIME()` can be negative by the clock's rounding of `t`."""
    result = number(value, what)
    if result >= 0.0:
        return result
    return 0.0 if -result <= now * 1e-14 else amount(value, what)
