"""The buttons, the clock, the slider over the history, and the reason for the last stop."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import ipywidgets as widgets

from csimnb.notebook.browser import Entry, page_code
from csimnb.notebook.cell_watch import notebook_names
from csimnb.notebook.debugger.moves import Move
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.wording import Warnings, coming, sentence
from csimnb.notebook.markup import bar, button, escaped, styled, typed_time, with_tip
from csimnb.wording import ModelError

_SPEEDS = {f"{speed:,}/s": speed for speed in (1, 2, 5, 10, 100, 1000)} | {"full speed": inf}

# Play moves the slider, so it must pause as soon as the user takes hold.
_GRAB = """
for (const kind of ["pointerdown", "focusin"])
  box.addEventListener(kind, event => event.target.closest(".history") && tell(), true)
"""


class Controls:
    """Three rows. `device` gives the name of the device that the panel is looking at."""

    def __init__(self, player: Player, device: Callable[[], str]) -> None:
        self._player = player
        sim = player.simulation
        self._warnings = Warnings(sim, notebook_names())
        self._slider_at = 0

        def mover(label: str, icon: str, tip: str, action: Move | Callable[[], object]) -> Any:
            return button(label, icon, tip, lambda: player.do(action, pause=True))

        self.reset = mover(
            "Reset", "undo", "Start again, with the latest definitions", Move("reset")
        )
        self.run_back = mover(
            "Run back", "fast-backward", "Back to the previous breakpoint", Move("run_back")
        )
        self.back = mover("Back", "step-backward", "Undo one event", Move("back", 1))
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
        self.speed = widgets.Dropdown(options=_SPEEDS, value=player.speed, layout={"width": "92px"})
        with_tip(self.speed, "Events a second")
        self.speed.observe(lambda change: setattr(player, "speed", change.new), "value")
        self.run = button("Run until", "forward", "Run to this time")
        until = Entry("time", self.run, lambda typed: player.do(partial(self._run_until, typed)))
        self.until = until.text
        self.clock = styled(widgets.HTML(), "clock")
        self.history = with_tip(widgets.IntSlider(max=0, continuous_update=False), "Go to an event")
        self.history.observe(self._go, "value")
        self.status = styled(widgets.HTML(), "status")
        self._total = styled(widgets.HTML(), "dim total")
        groups = [
            bar(self.reset, self.run_back, self.back),
            bar(self.play, self.speed),
            bar(self.step, self.line, self.instant, self.device),
            styled(until, "bar until"),
        ]
        grab = page_code(script=_GRAB, heard=lambda: player.call(self._pause))
        self.rows = [
            styled(widgets.HBox(groups), "buttons"),
            bar(self.clock, styled(self.history, "history grow"), self._total, grab),
            self.status,
        ]

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        sim, playing = self._player.simulation, self._player.playing
        with self.play.hold_sync():
            self.play.description, self.play.icon = (
                ("Pause", "pause") if playing else ("Play", "play")
            )
        for forwards in (self.play, self.step, self.line, self.instant, self.device, self.run):
            forwards.disabled = sim.error is not None
        self.clock.value = f'<span class="dim">time</span> <b>{sim.now:.10g}</b>'
        self._total.value = f"of {sim.furthest:,} events"
        self._slider_at = sim.event_count
        with self.history.hold_sync():
            # In this order, the maximum never pushes the value to somewhere else.
            self.history.max = max(self.history.max, sim.furthest)
            self.history.value = sim.event_count
            self.history.max = sim.furthest
        kind, words = sentence(self._player)
        ahead = "" if kind or playing else coming(sim)
        self.status.value = (
            f'<p class="{kind}">{escaped(words)} <span class="dim">{escaped(ahead)}</span></p>'
        ) + "".join(f'<p class="warning">{escaped(one)}</p>' for one in self._warnings.sentences())

    def show_progress(self, replaying: bool, reached: int, total: int) -> None:
        """Say how far a slow action has got. Another thread calls this while the action runs."""
        share = f' value="{reached}" max="{total}"' if reached <= total else ""
        doing = "Replaying the run" if replaying else "Running"
        self.status.value = f"<p><progress{share}></progress> {doing}: event {reached:,}…</p>"

    def _toggle(self) -> None:
        if self._player.playing:
            self._player.playing = False
        else:
            self._player.play()

    def _pause(self) -> None:
        if self._player.playing:
            self._player.playing = False
            self._player.changed()

    def _run_until(self, typed: str) -> None:
        time, now = typed_time(typed.strip() or "inf"), self._player.simulation.now
        if time < now:
            raise ModelError(
                f"The time is already {now:.10g}. Type a later one, or go back with the slider."
            )
        self._player.play(time)

    def _go(self, change: Any) -> None:
        if change.new != self._slider_at:  # or else `refresh` has moved it
            self._slider_at = change.new
            self._player.do(Move("goto", change.new), pause=True)
