"""The source, with the current line marked. A click on a line sets or clears a breakpoint."""

import inspect
import linecache
from functools import lru_cache, partial
from types import CodeType
from typing import Any

import ipywidgets as widgets
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.frames import Position
from csimnb.model.device import Device
from csimnb.notebook.debugger.look import SOURCE_LINES
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.markup import Picker, bar, button, note, styled

_LISTED = 200  # with more devices than this, a name is typed
_FOLLOW = "follow the run"


class SourcePane:
    """A window on one file or cell. It follows the run, or else the device that is chosen."""

    def __init__(self, player: Player) -> None:
        self._player, self._sim = player, player.simulation
        self.chosen: str | None = None
        self.device = ""  # whose source is shown
        self._file, self._top = "", 1
        self._place: object = None
        self._routines: dict[str, CodeType] = {}
        self.devices = self._device_picker()
        self.routines = Picker("Routine", lambda name: player.do(partial(self._open, name)))
        self.listing = widgets.HTML()
        self.lines = [
            button("", "", "Set or clear a breakpoint", partial(self._clicked, row))
            for row in range(SOURCE_LINES)
        ]
        self.up = button("", "chevron-up", "Earlier lines", partial(self._scroll, -1))
        self.down = button("", "chevron-down", "Later lines", partial(self._scroll, 1))
        body = styled(widgets.Box([self.listing, widgets.VBox(self.lines)]), "listing scroll")
        heading = bar(
            styled(self.devices, "grow"), styled(self.routines, "grow"), self.up, self.down
        )
        self.widget = styled(widgets.VBox([heading, body]), "pane source grow")

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        sim = self._sim
        roster, position = sim.blueprint.model.roster, sim.position
        if not roster.size:
            self.listing.value = note("The model has no devices.")
            return
        self.device = self.chosen or (position.device if position else roster.name(0))
        if position is None or position.device != self.device:
            position = self._standing()
        self._routines = _routines(sim.type_of(self.device))
        if (place := (self.device, position, id(sim.blueprint))) != self._place:
            self._place = place
            wanted = (position and position.routine, "start_up", *self._routines)
            running = next((name for name in wanted if name in self._routines), None)
            self.routines.offer({f"{self.device}.{name}": name for name in self._routines}, running)
            code = self._routines.get(self.routines.value)
            if position and position.line:
                self._reveal(position.file, position.line, code)
            else:
                self._reveal(*((code.co_filename, code.co_firstlineno) if code else ("", 1)), code)
        self.listing.value = self._listing(position)

    def _standing(self) -> Position | None:
        """Where the oldest thread of the device in view stands."""
        stack = self._sim.stack(self.device) if self._sim.event_count else None
        if stack is None or stack.empty:
            return None
        last = stack.iloc[-1]
        return Position(self.device, stack.function[0], last.file, int(last.line), "blocked")

    def _reveal(self, file: str, line: int, routine: CodeType | None) -> None:
        """Scroll only if the line is out of sight; then show its routine from the top if it can."""
        if file != self._file or not self._top <= line < self._top + SOURCE_LINES - 1:
            start = routine.co_firstlineno if routine and routine.co_filename == file else 0
            fits = 0 <= line - start < SOURCE_LINES - 2
            self._file = file
            self._move_to(start if fits else line - SOURCE_LINES // 2)

    def _move_to(self, top: int) -> None:
        self._top = max(1, min(top, len(linecache.getlines(self._file)) - SOURCE_LINES + 1))

    def _listing(self, position: Position | None) -> str:
        lines = _coloured("".join(linecache.getlines(self._file)))
        self.up.disabled = self._top == 1
        self.down.disabled = self._top + SOURCE_LINES > len(lines)
        if not lines:
            return note(f"{self.device} has no source to show.")
        marked = {one.line for one in self._breakpoints()}
        current = position.line if position and position.file == self._file else None
        state = position.state if position else ""
        rows = []
        for number, code in list(enumerate(lines, 1))[self._top - 1 :][:SOURCE_LINES]:
            classes = "line" + " breakpoint" * (number in marked)
            classes += f" current {state}" * (number == current)
            rows.append(f'<div class="{classes}"><i>{number}</i>{code}</div>')
        return "".join(rows)

    def _breakpoints(self) -> list[Breakpoint]:
        return [one for one in self._sim.active_breakpoints if one.file == self._file]

    def _clicked(self, row: int) -> None:
        file, line = self._file, self._top + row

        def toggle() -> None:
            existing = [one for one in self._breakpoints() if one.line == line]
            for one in existing:
                one.remove()
            if not existing and linecache.getline(file, line):
                self._sim.break_at(file=file, line=line, device=self.chosen)

        self._player.do(toggle)

    def _scroll(self, direction: int) -> None:
        self._player.do(lambda: self._move_to(self._top + direction * (SOURCE_LINES - 3)))

    def _device_picker(self) -> Any:
        roster = self._sim.blueprint.model.roster
        picker: Any
        if roster.size <= _LISTED:
            picker = widgets.Dropdown(options=[(_FOLLOW, ""), *((n, n) for n in roster.names())])
        else:
            names = [group.member(0) for group in roster.groups[:_LISTED]]
            picker = widgets.Combobox(options=names, placeholder=_FOLLOW, continuous_update=False)
        picker.tooltip = "Device"
        picker.observe(lambda change: self._player.do(partial(self._choose, change.new)), "value")
        return picker

    def _choose(self, name: str) -> None:
        roster = self._sim.blueprint.model.roster
        self.chosen = roster.name(roster.number(name.strip())) if name.strip() else None

    def _open(self, routine: str) -> None:
        if code := self._routines.get(routine):
            self._file = code.co_filename
            self._move_to(code.co_firstlineno)


def _routines(kind: type) -> dict[str, CodeType]:
    found: dict[str, CodeType] = {}
    for base in kind.__mro__:
        if base not in Device.__mro__:
            for name, value in vars(base).items():
                if inspect.isfunction(value):
                    found.setdefault(name, inspect.unwrap(value).__code__)
    return found


@lru_cache(maxsize=32)
def _coloured(source: str) -> list[str]:
    page: str = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return page.split("\n")[:-1] if source else []
