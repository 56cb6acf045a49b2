"""Moves a simulation for the panel, always on the event loop that the panel was made on.

Greenlets cannot change OS thread, and a widget's callback may come on any. So every action is
handed to that loop, and play is a chain of short slices there, between which cells and clicks run.
"""

import asyncio
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import inf
from time import perf_counter
from typing import Any

from csimnb.notebook.debugger.moves import Move
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

_SLICE = 0.04  # seconds of running between looks at the mailbox
_BREATH = 0.001  # a message takes several turns of the loop to get through
_FRAME = 0.1  # the least time between two paints during play
_RUNNING_SHARE = 6  # at full speed, this many times as long is spent running as painting
_SLOW = 0.25  # seconds, after which an action shows its progress
_GATHER = 0.1  # seconds without a click, after which those that piled up are all in

Action = Move | Callable[[], object]


class Player:
    """Runs actions and play. `paint` is called once after any number of changes.

    `speed` is in events a second. `problem` is why the last action was refused, if it was.
    During a slow action, another thread calls `progress(replaying, event reached, of events)`.
    """

    def __init__(
        self,
        simulation: Simulation,
        paint: Callable[[], None],
        progress: Callable[[bool, int, int], None],
    ) -> None:
        self.simulation = simulation
        self.speed = 5.0
        self.playing = False
        self.problem = ""
        self._paint, self._progress = paint, progress
        self._pending: deque[tuple[Action, bool]] = deque()
        self._gathering_until = 0.0
        self._until: float | None = None
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._stale = self._will_catch_up = self._acting = self._closed = False
        self._next_paint = 0.0
        self._stop_seen = simulation.last_stop
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):  # a script has no loop, and its actions happen at once
            self._loop = asyncio.get_running_loop()
        simulation.observe(self._moved)

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        """Have the loop call a function, unless the player is closed by then."""

        def unless_closed() -> None:
            if not self._closed:
                function(*arguments)

        if self._loop is None or self._loop.is_closed():
            unless_closed()
        else:
            self._loop.call_soon_threadsafe(unless_closed)

    def later(self, name: str, seconds: float, function: Callable[[], object]) -> None:
        """Call a function after a while, in place of any earlier call of that name."""
        if name in self._timers:
            self._timers.pop(name).cancel()
        if self._loop is not None:
            self._timers[name] = self._loop.call_later(seconds, function)

    def do(self, action: Action, pause: bool = False) -> None:
        """Perform an action of the user's, and show what came of it.

        Moves that were asked for during a slow action are merged, as each may replay the run.
        """
        self.call(self._request, action, pause)

    def changed(self, *_news: object) -> None:
        """Note that there is more to show. A cell may step the simulation a million times."""
        self._stale = True
        if self._loop is not None and not self._will_catch_up:
            self._will_catch_up = True
            self.call(self._catch_up)

    def after_cell(self) -> None:
        """Show what a cell has changed, which the simulation may not know of."""
        self._stale = True
        self.call(self._catch_up)

    def play(self, until: float | None = None) -> None:
        """Start to play; up to a time, it goes at full speed. Call it through `do`."""
        if self._loop is None:
            raise ModelError("Play needs a notebook's event loop. In a script, use sim.run().")
        self.playing, self._until = True, until
        self.later("play", 0, self._slice)

    def close(self) -> None:
        """Stop, and let go of the simulation and the loop."""
        self._closed, self.playing = True, False
        for timer in self._timers.values():
            timer.cancel()
        self.simulation.unobserve(self._moved)

    def _moved(self) -> None:
        if not self._acting:  # or play would paint after every slice
            self.changed()

    def _request(self, action: Action, pause: bool) -> None:
        last = self._pending[-1][0] if self._pending else None
        if isinstance(last, Move) and isinstance(action, Move) and (both := last.then(action)):
            self._pending[-1] = both, pause
        else:
            self._pending.append((action, pause))
        if self._loop and isinstance(action, Move) and perf_counter() < self._gathering_until:
            self._gathering_until = perf_counter() + _GATHER
            self.later("perform", _GATHER, self._perform)
        else:
            self._perform()

    def _perform(self) -> None:
        if not self._pending:
            return
        started = perf_counter()
        while self._pending:
            action, pause = self._pending.popleft()
            self.problem = ""
            self.playing &= not pause
            with self._reporting(action):
                self._attempt(
                    partial(action.make, self.simulation) if isinstance(action, Move) else action
                )
        was_slow = perf_counter() - started > _GATHER
        self._repaint()
        if was_slow:
            self._gathering_until = perf_counter() + _GATHER

    @contextmanager
    def _reporting(self, action: Action) -> Iterator[None]:
        """The action holds up the loop, so a thread tells how far it has got."""
        sim, done = self.simulation, threading.Event()
        start = sim.event_count
        goal = action.events if isinstance(action, Move) and action.method == "goto" else None

        def report() -> None:
            while not done.wait(_SLOW):
                reached = sim.event_count  # during a replay, it is the replay's
                forwards = goal > start if goal is not None else not isinstance(action, Move)
                self._progress(not forwards, reached, max(start, goal or 0))

        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()

    def _slice(self) -> None:
        if not self.playing:
            return
        started = perf_counter()
        speed = self.speed if self._until is None else inf
        events = 0 if speed == inf else max(1, round(speed * _FRAME))
        self.playing = bool(self._attempt(lambda: self._advance(events)))
        if events or not self.playing or perf_counter() >= self._next_paint:
            self._repaint()
        if self.playing:
            pause = events / speed - (perf_counter() - started)
            self.later("play", max(pause, _BREATH), self._slice)

    def _advance(self, events: int) -> bool:
        """Run so many events, or else one slice. Return whether to go on."""
        if events:
            return self.simulation.step(events).reason == "step"
        return self.simulation.run_for(_SLICE, self._until).reason == "paused"

    def _attempt(self, action: Callable[[], object]) -> object:
        simulation = self.simulation
        self._stale = self._acting = True
        echo, simulation.echo = simulation.echo, False
        try:
            with _interruptible():
                return action()
        except KeyboardInterrupt:
            self.problem = f"Interrupted at time {simulation.now:.10g}."
        except BaseException as error:  # a routine's sys.exit() must not end the notebook's loop
            if error is not simulation.error:
                kind = "" if isinstance(error, ModelError) else f"{type(error).__name__}: "
                self.problem = f"{kind}{error}"
        finally:
            simulation.echo, self._acting = echo, False
        return None

    def _catch_up(self) -> None:
        self._will_catch_up = False
        if self._stale:
            if self.simulation.last_stop is not self._stop_seen:  # a cell has moved it on
                self.problem = ""
            self._repaint()

    def _repaint(self) -> None:
        started = perf_counter()
        self._stale, self._stop_seen = False, self.simulation.last_stop
        self._paint()
        cost = perf_counter() - started
        self._next_paint = perf_counter() + max(_FRAME, _RUNNING_SHARE * cost)


@contextmanager
def _interruptible() -> Iterator[None]:
    """ipykernel ignores the stop button except while it handles a message."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
