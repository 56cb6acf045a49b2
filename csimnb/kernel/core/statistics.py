"""Running statistics. The moments are exact; the points kept for plots are bounded."""

import math
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.clock import NEVER

_NAN: Final = float("nan")


@mypyc_attr(acyclic=True)
class Statistic:
    """Weighted moments (West's update), and up to `room` points of the history."""

    def __init__(self, room: i64) -> None:
        self.room = room
        self.count: i64 = 0
        self.weight = 0.0
        self.average = 0.0
        self.squares = 0.0
        self.low = NEVER
        self.high = -NEVER
        self.history = vec[float]()  # a time, its value, the next time, and so on

    def _append(self, time: float, value: float) -> None:
        self.history = append(append(self.history, time), value)

    def _pairs(self) -> list[tuple[float, float]]:
        return [(self.history[at], self.history[at + 1]) for at in range(0, len(self.history), 2)]

    def _weigh(self, value: float, weight: float) -> None:
        self.weight += weight
        gap = value - self.average
        self.average += gap * (weight / self.weight)
        self.squares += weight * gap * (value - self.average)

    def _see(self, value: float) -> None:
        if value < self.low:
            self.low = value
        if value > self.high:
            self.high = value

    def reset(self, now: float) -> None:
        self.count = 0
        self.weight = self.average = self.squares = 0.0
        self.low, self.high = NEVER, -NEVER
        self.history = vec[float]()

    def mean(self, now: float) -> float:
        raise NotImplementedError

    def std(self, now: float) -> float:
        raise NotImplementedError

    def points(self, now: float) -> list[tuple[float, float]]:
        """(time, value) pairs, in order of time."""
        raise NotImplementedError

    def complete(self) -> bool:
        """Whether `points` is the whole history, rather than a fair sample of it."""
        raise NotImplementedError


@mypyc_attr(acyclic=True)
class Tally(Statistic):
    """Observations. Past `room` of them, a uniform random sample is kept."""

    def __init__(self, room: i64) -> None:
        super().__init__(room)
        self.dice: i64 = 1

    def add(self, now: float, value: float) -> None:
        self.count += 1
        self._weigh(value, 1.0)
        self._see(value)
        if self.count <= self.room:
            self._append(now, value)
            return
        self.dice = (self.dice * 25214903917 + 11) & 0xFFFFFFFFFFFF  # drand48
        place = (self.dice >> 12) % self.count
        if place < self.room:
            self.history[2 * place] = now
            self.history[2 * place + 1] = value

    def mean(self, now: float) -> float:
        return self.average if self.count else _NAN

    def std(self, now: float) -> float:
        return math.sqrt(self.squares / (self.weight - 1.0)) if self.count > 1 else _NAN

    def points(self, now: float) -> list[tuple[float, float]]:
        return sorted(self._pairs(), key=lambda point: point[0])

    def complete(self) -> bool:
        return self.count <= self.room


@mypyc_attr(acyclic=True)
class Level(Statistic):
    """A quantity weighted by time. Past `room` changes, it is kept as read on a regular grid."""

    def __init__(self, now: float, room: i64) -> None:
        super().__init__(room)
        self.value = 0.0
        self.since = now
        self.grid = 0.0
        self.last = 0.0  # the last value of the history
        self.mark = now  # the next time at which to keep the value

    def set(self, now: float, value: float) -> None:
        if now > self.since:
            self._weigh(self.value, now - self.since)
            self._see(self.value)
            self.since = now
            if now > self.mark:
                self._keep(self.value, now)
                if len(self.history) > 2 * self.room:
                    self._coarsen(now)
        self.count += 1
        self.value = value
        self._see(value)

    def shift(self, now: float, change: float) -> None:
        self.set(now, self.value + change)

    def _keep(self, value: float, until: float) -> None:
        if self.last != value or not len(self.history):
            self.last = value
            self._append(self.mark, value)
        self.mark = until if self.grid == 0.0 else _ceiling(until / self.grid) * self.grid

    def _coarsen(self, now: float) -> None:
        history, self.history = append(self.history, now), vec[float]()
        self.grid = max(2.0 * self.grid, 4.0 * (now - history[0]) / float(self.room))
        self.mark = history[0]
        for index in range(2, len(history), 2):
            if history[index] > self.mark:
                self._keep(history[index - 1], history[index])

    def reset(self, now: float) -> None:
        super().reset(now)
        self.since = self.mark = now
        self.grid = 0.0
        self._see(self.value)

    def _up_to(self, now: float) -> Statistic:
        # A copy, because folding the last stretch in here would let looking change the rounding.
        total = Statistic(0)
        total.weight, total.average, total.squares = self.weight, self.average, self.squares
        if now > self.since:
            total._weigh(self.value, now - self.since)
        return total

    def mean(self, now: float) -> float:
        total = self._up_to(now)
        return total.average if total.weight else self.value

    def std(self, now: float) -> float:
        total = self._up_to(now)
        return math.sqrt(max(0.0, total.squares) / total.weight) if total.weight else 0.0

    def points(self, now: float) -> list[tuple[float, float]]:
        points = self._pairs()
        if not points or points[-1][1] != self.value:
            points.append((self.since, self.value))
        return points

    def complete(self) -> bool:
        return self.grid == 0.0


def _ceiling(value: float) -> float:
    """Compiled, `math.ceil` would go by way of an int object."""
    whole = float(i64(value)) if value < 1e18 else value
    return whole + 1.0 if whole < value else whole
