"""Checks for exercises. Each prints a tick or a hint, and never stops a notebook."""

import ast
import re
from collections.abc import Mapping
from math import isclose
from numbers import Integral, Real
from typing import Any

from IPython.core.getipython import get_ipython

from csimnb.model.model import Model
from csimnb.simulation.simulation import Simulation

TICK, NOT_YET = "✓", "Not yet:"

# Text and not syntax, as the cell may have failed to parse.
_DEFINITION = re.compile(
    r"^(?:%%(?:device|thread|topology|sr)|class|def)[ \t]+(\w+)|^(\w+)[ \t]*=(?!=)", re.MULTILINE
)


def trial_of(model: Model, seed: int = 0, **options: Any) -> Simulation:
    """Return a Simulation of a student's model, which soon stops a loop that takes no time."""
    return Simulation(model, seed=seed, **{"livelock_limit": 10_000, **options})


def check(
    what: str,
    got: object,
    expected: object,
    *,
    within: float = 0,
    hint: str = "",
    trial: Simulation | None = None,
) -> None:
    """Say whether a student's model did as asked, and if not, what it did instead.

        check("the jobs done", sim["server"].done, 5, hint="Does the routine loop?", trial=sim)

    Numbers, also those inside lists, arrays and dicts, may be out by `within`. Give the `trial`
    that was run: a livelock, deadlock or violation fails the check, and a jam is shown with it.
    """
    if _CELLS.report_failure():
        return
    got, expected = _plain(got), _plain(expected)
    stop = None if trial is None else trial.last_stop
    if stop is not None and stop.reason in ("livelock", "deadlock"):
        _not_yet(f"the model is stuck. {stop}", hint)
    elif stop is not None and stop.reason == "violation":
        _not_yet(str(stop), hint)
    elif _agree(got, expected, within):
        print(f"{TICK} Right: {what}.")
    else:
        wanted = _text(expected) + (f" ± {_text(within)}" if within else "")
        jam = "" if trial is None else _jam(trial)
        _not_yet(f"for {what}, expected {wanted}, got {_text(got)}.{jam}", hint)


def check_answer(answer: object, right: object, *, within: float = 0, hint: str = "") -> None:
    """Say whether an answer is right, without showing the right one. `...` is no answer yet.

    Work `right` out by running a model, so that the cell does not give it away either.
    """
    if _CELLS.report_failure():
        return
    answer, right = _plain(answer), _plain(right)
    if answer is ...:
        _not_yet("put your answer in place of the three dots.", hint)
    elif _agree(answer, right, within):
        print(f"{TICK} Right: {_text(answer)}.")
    elif isinstance(answer, Real) and isinstance(right, Real) and answer == answer:  # not NaN
        _not_yet(f"{_text(answer)} is too {'low' if answer < right else 'high'}.", hint)
    else:
        _not_yet(f"it is not {_text(answer)}.", hint)


class _FailedCells:
    """Knows the names whose cell failed when last run, and which so keep an older meaning."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._names: set[str] = set()
        self._running = ""
        if shell is not None:
            shell.events.register("pre_run_cell", self._before)
            shell.events.register("post_run_cell", self._after)

    def report_failure(self) -> bool:
        """If the running cell reads such a name, say so and return True."""
        if not self._names:
            return False
        tree = ast.parse(self._shell.transform_cell(self._running))
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        failed = sorted(self._names & {name.id for name in names} - own)
        if failed:
            _not_yet(f"the cell that defines {failed[0]} failed.", "Mend it, and run it again.")
        return bool(failed)

    def _before(self, info: Any) -> None:
        self._running = info.raw_cell

    def _after(self, result: Any) -> None:
        if result is None:  # the cell was cancelled
            return
        defined = {"".join(found) for found in _DEFINITION.findall(result.info.raw_cell)}
        self._names = self._names - defined if result.success else self._names | defined


_CELLS = _FailedCells(get_ipython())


def _jam(trial: Simulation) -> str:
    """What a run that has no events left has left undone. To wait for a message is only to idle."""
    stop = trial.last_stop
    if stop is None or stop.reason != "finished":
        return ""
    unread = list(dict.fromkeys(trial.messages.target))
    behind = {port.rpartition(".")[0] for port in unread}
    faults = [f"nothing receives the messages at {port}" for port in unread] + [
        str(waiter)
        for waiter in stop.waiting
        if waiter.device in behind or not waiter.waiting_for.startswith("RECEIVE")
    ]
    return f"\nNo events are left, but {', and '.join(faults[:3])}." if faults else ""


def _not_yet(fault: str, hint: str) -> None:
    print(f"{NOT_YET} {fault}" + (f"\nHint: {hint}" if hint else ""))


def _plain(value: Any) -> Any:
    """The value with Python's own numbers and lists in place of NumPy's and pandas's."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, Mapping):
        return {_plain(key): _plain(part) for key, part in value.items()}
    return value


def _agree(got: object, expected: object, within: float) -> bool:
    if isinstance(got, Integral) and isinstance(expected, Integral):
        return abs(int(got) - int(expected)) <= within
    if isinstance(got, Real) and isinstance(expected, Real):
        return isclose(got, expected, rel_tol=1e-12, abs_tol=within * (1 + 1e-12))
    if isinstance(got, list | tuple) and isinstance(expected, list | tuple):
        pairs = zip(got, expected, strict=False)
        return len(got) == len(expected) and all(_agree(*pair, within) for pair in pairs)
    if isinstance(got, dict) and isinstance(expected, dict):
        same_keys = got.keys() == expected.keys()
        return same_keys and all(_agree(got[key], expected[key], within) for key in got)
    # A DataFrame compares element by element, and is neither true nor false.
    return (got == expected) is True


def _text(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, int):
        return f"{float(value):.6g}"
    if isinstance(value, list | tuple):
        brackets = "[]" if isinstance(value, list) else "()"
        return brackets[0] + ", ".join(map(_text, value)) + brackets[1]
    return repr(value)
