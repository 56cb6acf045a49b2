"""The control for a parameter of `explore_threads`."""

from decimal import Decimal
from math import isfinite
from numbers import Integral, Real
from typing import Any

import ipywidgets as widgets

from csimnb.wording import ModelError

_STEPS = 10_000  # the most that a range of fractions may have


def slider_for(name: str, given: Any) -> Any:
    """Return a control for `(min, max)`, `(min, max, step)`, a list, one number, or a widget."""
    if isinstance(given, widgets.ValueWidget):
        slider = given
    elif isinstance(given, bool):
        slider = widgets.Checkbox(given)
    elif isinstance(given, list | range) and given:
        labelled = [(str(getattr(value, "__name__", value)), value) for value in given]
        slider = widgets.SelectionSlider(options=labelled)
    elif _is_number(given):  # ipywidgets' own range for one number
        slider = _range(name, given, *sorted((-given, 3 * given) if given else (given, 1)))
    elif isinstance(given, tuple) and len(given) in (2, 3) and all(map(_is_number, given)):
        slider = _range(name, None, *given)
    else:
        raise ModelError(f"{name}: a parameter is (min, max) or a list of values, not {given!r}.")
    slider.description = slider.description or name
    slider.continuous_update = False
    slider.style.description_width = "initial"
    return slider


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _range(name: str, first: Any, *bounds: Any) -> Any:
    """A slider that starts at `first`, or else in the middle."""
    low, high, *given_step = bounds
    if low > high or any(step <= 0 for step in given_step):
        raise ModelError(f"{name}: {bounds} must go from low to high, in steps above 0.")
    if all(isinstance(bound, Integral) for bound in bounds):
        return _whole_numbers(first, *map(int, bounds))
    return _fractions(name, first, bounds)


def _whole_numbers(first: Any, low: int, high: int, step: int = 1) -> Any:
    start = low + (high - low) // 2 // step * step if first is None else int(first)
    return widgets.IntSlider(start, min=low, max=high, step=step)


def _fractions(name: str, first: Any, bounds: tuple[Any, ...]) -> Any:
    # A FloatSlider's sums come out as 0.30000000000000004, so the values are listed, in decimal.
    low, high, *given_step = map(_decimal, bounds)
    step = given_step[0] if given_step else Decimal(10) ** ((high - low).adjusted() - 1)
    count = int((high - low) / step) + 1
    if count > _STEPS + 1:
        raise ModelError(f"{name}: {bounds} has over {_STEPS:,} steps. Give a longer step.")
    ends = [] if given_step else [high]
    start = low + (count - 1) // 2 * step if first is None else _decimal(first)
    values = sorted({low + at * step for at in range(count)} | {start, *ends})
    labelled = [(f"{float(value):.12g}", float(value)) for value in values]
    return widgets.SelectionSlider(options=labelled, value=float(start))


def _decimal(number: Any) -> Decimal:
    return Decimal(f"{float(number):.12g}")
