"""The source, with the current line marked. A click on a line sets or clears a breakpoint."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any

import ipywidgets as widgets

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.frames import Position
from csimnb.notebook.debugger.following import Followed
from csimnb.notebook.debugger.listing import Listing
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.routines import routines_of
from csimnb.notebook.markup import Picker, bar, styled, with_tip
from csimnb.wording import ModelError

_LISTED = 200  # with more devices than this, a name is typed
_FOLLOW = "follow the run"


class SourcePane:
    """One file or cell. It follows the run, or else the thread or the device that is chosen."""

    def __init__(self, player: Player, followed: Followed) -> None:
        self._player, self._sim, self._followed = player, player.simulation, followed
        self.chosen: str | None = None
        self.device = ""  # whose source is shown
        self._place: object = None
        self._stop: object = None
        self._routines: dict[str, CodeType] = {}
        self._roster = self._sim.blueprint.model.roster
        self.devices = self._device_picker()
        self.routines = Picker("Routine", lambda name: player.do(partial(self._open, name)))
        self.listing = Listing(lambda *place: player.do(partial(self.toggle_breakpoint, *place)))
        self._heading = bar(self.devices, styled(self.routines, "grow"))
        self.widget = styled(widgets.VBox([self._heading, self.listing.widget]), "page")

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        sim = self._sim
        self._list_new_devices()
        position, first = sim.position, next(iter(sim), None)
        if first is None:
            self.listing.show({}, "The model has no devices.")
            return
        stopped_in, stop = self._stopped_in(position), sim.last_stop or sim.error
        if self.chosen and stopped_in and stop is not self._stop:
            self.devices.value = self.chosen = stopped_in
        self._stop = stop
        self.device = self.chosen or stopped_in or (position.device if position else first)
        followed = self._followed
        if followed.device and followed.is_in_view:
            self.device = followed.device
            position = self._standing(followed.place)
        elif position is None or position.device != self.device:
            position = self._standing(None)
        self._routines = routines_of(sim.type_of(self.device))
        current = self._current(position)
        if (place := (self.device, position, id(sim.blueprint))) != self._place:
            self._place = place
            self._reveal(position, max(current, default=0))
        classes: dict[int, list[str]] = defaultdict(list)
        if position and position.file == self.listing.file:
            classes.update(current)
        for point in self._breakpoints(self.listing.file):
            classes[point.line or 0].append("breakpoint")
        self.listing.show(classes, f"{self.device} has no source to show.")

    def toggle_breakpoint(self, file: str, line: int) -> None:
        """Do as a click on that line does."""
        shown = self._breakpoints(file)
        here = [one for one in shown if one.line == line]
        if not here:
            # Only the new one tells where a click on a line such as `def` stops.
            new = self._sim.break_at(file=file, line=line, device=self.chosen)
            if here := [one for one in shown if one.line == new.line]:
                new.remove()
        for one in here:
            one.remove()

    def _stopped_in(self, position: Position | None) -> str | None:
        """The device in which the run has paused or failed, or that a breakpoint is about."""
        stop = self._sim.last_stop
        kind = stop and stop.breakpoint and stop.breakpoint.kind
        if position and (position.state in ("paused", "failed") or kind in ("watch", "condition")):
            return position.device
        return (
            next(iter(self._sim.table("events", most=1).device), None) if kind == "event" else None
        )

    def _standing(self, thread: int | None) -> Position | None:
        """Where that thread of the device in view stands, or else its oldest."""
        stack = self._sim.stack(self.device, thread=thread) if self._sim.event_count else None
        if stack is None or stack.empty:
            return None
        last = stack.iloc[-1]
        return Position(self.device, stack.function[0], last.file, int(last.line), "blocked")

    def _current(self, position: Position | None) -> dict[int, list[str]]:
        """The lines to mark. Only a step sees which of several exits a routine takes."""
        if position is None or not position.line:
            return {}
        if position.state != "ended":
            return {position.line: ["current", position.state]}
        exits = self._sim.exits
        return {line: ["ended", "here" if len(exits) == 1 else "perhaps"] for line in exits}

    def _reveal(self, position: Position | None, line: int) -> None:
        wanted = (position and position.routine, "start_up", *self._routines)
        running = next((name for name in wanted if name in self._routines), None)
        self.routines.offer({f"{self.device}.{name}": name for name in self._routines}, running)
        code = self._routines.get(self.routines.value)
        if position and position.line:
            line = line or position.line
            start = code.co_firstlineno if code and code.co_filename == position.file else line
            self.listing.reveal(position.file, line, min(start, max(1, line - 1)))
        elif code:
            self._open(self.routines.value)
        else:
            self.listing.reveal("", 1, 1)

    def _breakpoints(self, file: str) -> list[Breakpoint]:
        """Those in the file that can stop the device in view."""
        roster = self._sim.blueprint.model.roster
        group = roster.groups[roster.locate(roster.number(self.device))[0]]
        names = None, self.device, group.name, self._sim.type_of(self.device).__name__
        return [
            one for one in self._sim.active_breakpoints if one.file == file and one.device in names
        ]

    def _list_new_devices(self) -> None:
        """Reset may have taken a new model. The chosen device stays chosen if that has it too."""
        roster = self._sim.blueprint.model.roster
        if roster is self._roster:
            return
        self._roster, chosen, self.chosen = roster, self.chosen, None
        with suppress(ModelError):
            self._choose(chosen or "")
        old, self.devices = self.devices, self._device_picker()
        self._heading.children = self.devices, self.routines
        old.close()

    def _device_picker(self) -> Any:
        roster = self._roster
        picker: Any
        if roster.size <= _LISTED:
            picker = widgets.Dropdown(options=[(_FOLLOW, ""), *((n, n) for n in roster.names())])
        else:
            names = [group.member(0) for group in roster.groups[:_LISTED]]
            picker = widgets.Combobox(options=names, placeholder=_FOLLOW, continuous_update=False)
        picker.value = self.chosen or ""
        picker.observe(self._picked, "value")
        return styled(with_tip(picker, "Device"), "grow")

    def _picked(self, change: Any) -> None:
        if change.new != self.chosen:  # or else a stop has set it
            self._player.do(partial(self._choose, change.new))

    def _choose(self, name: str) -> None:
        roster = self._sim.blueprint.model.roster
        self.chosen = roster.name(roster.number(name.strip())) if name.strip() else None

    def _open(self, routine: str) -> None:
        if code := self._routines.get(routine):
            self.listing.reveal(code.co_filename, code.co_firstlineno, code.co_firstlineno)
