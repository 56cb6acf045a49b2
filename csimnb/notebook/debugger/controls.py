"""The buttons, the clock, the slider over the history, and the reason for the last stop."""

from collections.abc import Callable
from math import inf
from typing import Any

import ipywidgets as widgets

from csimnb.notebook.debugger.player import Player
from csimnb.notebook.markup import bar, button, entry, escaped, styled, typed_time

_SPEEDS = {f"{speed:,}/s": speed for speed in (1, 2, 5, 10, 100, 1000)} | {"full speed": inf}
_EVENTS = {"arrival": "a message reaches {}", "timeout": "{}.{} times out"}


class Controls:
    """Three rows. `device` gives the name of the device that the panel is looking at."""

    def __init__(self, player: Player, device: Callable[[], str]) -> None:
        self._player = player
        self._painting = False
        sim = player.simulation

        def mover(label: str, icon: str, tip: str, action: Callable[[], object]) -> widgets.Button:
            return button(label, icon, tip, lambda: player.do(action, pause=True))

        self.reset = mover("Reset", "undo", "Start again, with the latest definitions", sim.reset)
        self.run_back = mover(
            "Run back", "fast-backward", "Back to the previous breakpoint", sim.run_back
        )
        self.back = mover("Back", "step-backward", "Undo one event", sim.back)
        self.play = button("Play", "play", "Play or pause", lambda: player.do(self._toggle))
        self.play.button_style, self.play.layout.width = "primary", "72px"
        self.step = mover("Step", "step-forward", "Run one event", sim.step)
        self.line = mover("Line", "level-down", "Run one line of source", sim.step_line)
        self.instant = mover("Instant", "clock-o", "Run the next instant", sim.step_instant)
        self.device = mover(
            "Device",
            "microchip",
            "Run the next event of the device whose source is shown",
            lambda: sim.step_device(device()),
        )
        self.speed = widgets.Dropdown(
            options=_SPEEDS, value=player.speed, tooltip="Events a second", layout={"width": "92px"}
        )
        self.speed.observe(lambda change: setattr(player, "speed", change.new), "value")
        self.until = entry("time", "72px", lambda: player.do(self._run_until))
        self.run = button(
            "Run until", "forward", "Run to this time", lambda: player.do(self._run_until)
        )
        self.clock = styled(widgets.HTML(), "clock")
        self.history = widgets.IntSlider(max=0, continuous_update=False, tooltip="Go to an event")
        self.history.observe(self._go, "value")
        self.status = styled(widgets.HTML(), "status")
        self._total = styled(widgets.HTML(), "dim")
        self.rows = [
            bar(
                *(self.reset, self.run_back, self.back, styled(self.play, "apart"), self.speed),
                *(styled(self.step, "apart"), self.line, self.instant, self.device),
                *(styled(self.run, "apart"), self.until),
            ),
            bar(self.clock, styled(self.history, "history grow"), self._total),
            self.status,
        ]

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        sim, playing = self._player.simulation, self._player.playing
        with self.play.hold_sync():
            self.play.description, self.play.icon = (
                ("Pause", "pause") if playing else ("Play", "play")
            )
        self.clock.value = f'<span class="dim">time</span> <b>{sim.now:.10g}</b>'
        self._total.value = f"of {sim.furthest:,} events"
        self._painting = True
        with self.history.hold_sync():
            self.history.max = sim.furthest
            self.history.value = sim.event_count
        self._painting = False
        kind, sentence = self.sentence()
        coming = "" if kind or playing else self._coming()
        status = (
            f'<p class="{kind}" title="{escaped(f"{sentence} {coming}")}">{escaped(sentence)} '
            f'<span class="dim">{escaped(coming)}</span></p>'
        )
        if outdated := ", ".join(sim.outdated):
            change = (
                f"The definition of {outdated} has changed. Reset starts again with the new one."
            )
            status += f'<p class="warning">{escaped(change)}</p>'
        self.status.value = status

    def sentence(self) -> tuple[str, str]:
        """Return the class of the status line, and what it says."""
        player = self._player
        sim, stop = player.simulation, player.simulation.last_stop
        if player.problem:
            return "alarm", player.problem
        if sim.error is not None:
            notes = " ".join(getattr(sim.error, "__notes__", ())[-1:])
            return "alarm", f"{type(sim.error).__name__}: {sim.error}. {notes}"
        if player.playing:
            return "", "Playing…"
        if stop is None or not (stop.event_count or stop.detail or stop.time):
            return "", "Ready. Step or play, or click a line of source to set a breakpoint."
        return "alarm" if stop.reason in ("deadlock", "livelock") else "", str(stop)

    def _coming(self) -> str:
        """The next event, and those that tie with it, as a race is often hidden there."""
        sim = self._player.simulation
        is_midway = sim.position is not None and sim.position.state == "paused"
        events = [] if is_midway else sim.table("events", most=4).to_numpy(object).tolist()
        tied = [
            _EVENTS.get(kind, "{}.{}").format(device, routine)
            for time, device, routine, kind in events
            if time == events[0][0]
        ]
        if not tied:
            return ""
        when = "in this instant" if events[0][0] == sim.now else f"at {events[0][0]:.10g}"
        return f"Next, {when}: {', then '.join(tied[:3])}{', …' if len(tied) > 3 else '.'}"

    def _toggle(self) -> None:
        if self._player.playing:
            self._player.playing = False
        else:
            self._player.play()

    def _run_until(self) -> None:
        typed = self.until.value.strip()
        self._player.play(typed_time(typed) if typed else inf)

    def _go(self, change: Any) -> None:
        # The browser's values arrive locked, which tells them from a refresh on another thread.
        if not self._painting or self.history._property_lock.get("value") == change.new:
            self._player.do(lambda: self._player.simulation.goto(change.new), pause=True)
