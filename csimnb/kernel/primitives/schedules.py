"""Schedules: step functions of time, for rosters and for arrivals at a changing rate."""

from __future__ import annotations

import math
from typing import Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.clock import NEVER, Rounder
from csimnb.kernel.core.context import CONTEXT, misuse, number, running_scheduler

_DECIMAL: Final = Rounder()
_EXAMPLE: Final = "Schedule({0: 2, 8: 5, 20: 2}, period=24)"


class Schedule:
    """A value for each stretch of time, from a dict or a Series of start times and values.

        Schedule({0: 2, 8: 5, 20: 2}, period=24)

    With a `period` it repeats. Without one, it is 0 before its first time, and keeps its last
    value. Give it to `Resource` as a capacity, or draw arrivals at that rate with `gap`.
    """

    def __init__(self, steps: Any, period: Any = None) -> None:
        self._period = NEVER if period is None else number(period, "the period")
        if self._period <= 0.0:
            raise misuse(f"the period must be more than 0, not {period}, as in {_EXAMPLE}.")
        by_time = _checked(steps, self._period)
        self._times: list[float] = sorted(by_time)
        self._values: list[float] = [by_time[time] for time in self._times]
        self._is_whole = all(value.is_integer() for value in self._values)
        self._last_step: i64 = 0  # that was looked up, as the next is likely to be the same
        self._last_start = self._last_end = 0.0
        self._area = 0.0  # under one period
        if self._period != NEVER:
            for step in range(len(self._times)):
                self._area += self._value_of(step) * (self._time_of(step + 1) - self._time_of(step))

    @property
    def period(self) -> float | None:
        """The time after which it repeats, if it does."""
        return None if self._period == NEVER else self._period

    @property
    def steps(self) -> dict[float, float]:
        """The value from each time on."""
        return dict(zip(self._times, self._values, strict=True))

    def at(self, time: object) -> Any:
        """The value at this time."""
        step = self._step_at(_time(time))
        kernel = CONTEXT.running
        if kernel is not None and kernel.is_asking:
            kernel.conditions.ask_again_at(self._time_of(self._step_at(kernel.now) + 1))
        value = self._value_of(step)
        return int(value) if self._is_whole else value

    def gap(self, random: Any, now: object = None) -> float:
        """The time to the next Poisson arrival, if the values are arrivals per unit of time.

        `random` is `self.random`, a stream, or a NumPy generator. Outside a routine, give `now`.
        It is infinite if the rate stays 0.
        """
        start = running_scheduler("gap").now if now is None else _time(now)
        draw = getattr(random, "random", None)
        if not callable(draw):
            raise misuse(f"gap takes a random generator, such as self.random, not {random!r}.")
        left = -math.log(1.0 - float(draw()))  # the expected arrivals until the next
        skipped = 0.0
        if self._period != NEVER:
            if self._area == 0.0:
                return NEVER
            if left > self._area:
                skipped = (left // self._area) * self._period
                left %= self._area
        time, step = start, self._step_at(start)
        while time != NEVER:
            rate, end = self._value_of(step), self._time_of(step + 1)
            if rate > 0.0:
                if left < rate * (end - time):
                    return skipped + (time - start) + left / rate
                left -= rate * (end - time)
            time, step = end, step + 1
        return NEVER

    # Steps are numbered from 0 through all the periods; -1 is the time before the first.

    def _time_of(self, step: i64) -> float:
        size: i64 = len(self._times)
        if step < size:
            return self._times[step]
        if self._period == NEVER:
            return NEVER
        return _DECIMAL.round(float(step // size) * self._period + self._times[step % size])

    def _value_of(self, step: i64) -> float:
        if step < 0:
            return 0.0 if self._period == NEVER else self._values[-1]
        return self._values[step % i64(len(self._values))]

    def _step_at(self, time: float) -> i64:
        time = _DECIMAL.round(time)
        if self._last_start <= time < self._last_end:
            return self._last_step
        size: i64 = len(self._times)
        cycle = i64(0) if self._period == NEVER else i64(time / self._period)
        low, high = max(i64(-1), cycle * size - 2), (cycle + 1) * size + 1
        while high - low > 1:
            middle = (low + high) >> 1
            if self._time_of(middle) <= time:
                low = middle
            else:
                high = middle
        if low >= 0:
            self._last_step = low
            self._last_start, self._last_end = self._time_of(low), self._time_of(low + 1)
        return low

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self._period, *self._times, *self._values))

    def __reduce__(self) -> tuple[object, ...]:
        return Schedule, (self.steps, self.period)

    def __deepcopy__(self, memo: object) -> Schedule:
        return self  # it never changes

    def __repr__(self) -> str:
        steps = [f"{time:.10g}: {value:.10g}" for time, value in self.steps.items()]
        period = "" if self._period == NEVER else f", period={self._period:.10g}"
        return "Schedule({" + ", ".join(steps) + "}" + period + ")"


def _time(time: object) -> float:
    result = number(time, "a schedule's time")
    if not 0.0 <= result < NEVER:
        raise misuse(f"a schedule's time must be 0 or more, and finite, not {time}.")
    return result


def _checked(steps: Any, period: float) -> dict[float, float]:
    if not hasattr(steps, "items") or hasattr(steps, "columns"):
        raise misuse(
            f"a Schedule takes a dict or a Series of start times and values, as in {_EXAMPLE}, "
            f"not a {type(steps).__name__}."
        )
    by_time: dict[float, float] = {}
    for start, given in steps.items():
        time = _DECIMAL.round(_time(start))
        value = number(given, f"the schedule's value at {start}")
        if not 0.0 <= value < NEVER:
            problem = "negative" if value < 0.0 else "infinite"
            raise misuse(
                f"the schedule's value at {start} is {problem} ({given}). Give a finite number, "
                "0 or more."
            )
        if time >= period:
            raise misuse(
                f"the schedule has a step at {start}, but starts again at {period:g}. Give times "
                "that are less than the period."
            )
        if time in by_time:
            raise misuse(f"the schedule has two values at {start}. Give each time once.")
        by_time[time] = value
    if not by_time:
        raise misuse(f"the schedule is empty. Give start times and values, as in {_EXAMPLE}.")
    return by_time
