"""STATE: a device's named states, such as "idle" and "broken", and the time spent in each."""

from __future__ import annotations

from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.primitives.facilities import LEVEL_POINTS
from csimnb.kernel.primitives.kernel import running


class StateValue:
    def __init__(self, value: object, place: int, counted_from: float) -> None:
        self.place = place
        self.value = value
        self.level = Level(counted_from, LEVEL_POINTS)  # 1 while the device is in it
        self.time = 0.0  # of the stays that are over
        self.entries = 0


class State:
    """Its time is counted from its first value, or from the end of the warm-up."""

    def __init__(self, now: float) -> None:
        self.values: dict[object, StateValue] = {}
        self.current: StateValue | None = None
        self.since = now
        self.counted_from = now

    def time_in(self, value: StateValue, now: float) -> float:
        if value is self.current:
            return value.time + (now - max(self.since, self.counted_from))
        return value.time

    def enter(self, value: StateValue, now: float) -> None:
        current = self.current
        if current is not None:
            current.time = self.time_in(current, now)
            current.level.set(now, 0.0)
        value.level.set(now, 1.0)
        value.entries += 1
        self.current, self.since = value, now

    def reset(self, now: float) -> None:
        self.counted_from = now
        for value in self.values.values():
            value.level.reset(now)
            value.time, value.entries = 0.0, 0


def STATE(name: object, value: object) -> None:
    """Put this device in a named state, as in STATE("status", "broken"). Its time is counted."""
    kernel = running("STATE")
    if not isinstance(name, str):
        raise misuse(f'a state is named by a string, such as "status", not by {name!r}.')
    states = kernel.registry.states.get(kernel.task.device)
    if states is None:
        states = kernel.registry.states[kernel.task.device] = {}
    state = states.get(name)
    if state is None:
        state = states[name] = State(kernel.now)
    try:
        entered = state.values.get(value)
    except TypeError:
        raise misuse(f'a state\'s value is a label, such as "broken", not {value!r}.') from None
    if entered is None:
        entered = state.values[value] = StateValue(value, len(state.values), state.counted_from)
    left = state.current
    if entered is not left:
        if kernel.observer is not None:
            if left is not None:
                kernel.observer.leave_state(name, left.place, state.since)
            kernel.observer.log(name, value)
        state.enter(entered, kernel.now)
