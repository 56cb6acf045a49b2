"""The page that lists the breakpoints and watches, and adds and removes them."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.notebook.browser import Entry
from csimnb.notebook.debugger import conditions
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.tables import ROWS, Sight, page
from csimnb.notebook.markup import bar, button, escaped, note, show, styled, typed_time, with_tip
from csimnb.wording import ModelError


class BreakpointsPage:
    """A bar to add one, and a row for each. The row of one at a line takes a condition."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._sim = sim = player.simulation
        self._chosen: str | None = None
        self._kinds: dict[str, tuple[str, Callable[[str], Breakpoint]]] = {
            "watch": ("server.done", sim.watch),
            "time": ("12.5", lambda typed: sim.break_at(time=typed_time(typed))),
            "device": ("server", lambda typed: sim.break_at(device=typed)),
            "routine": ("Server.start_up", lambda typed: sim.break_at(routine=typed)),
            "thread": ("ed.patient#17", lambda typed: sim.break_at(thread=typed)),
            "condition": ("server.done > 3", self._break_when),
        }
        self.kind = with_tip(widgets.Dropdown(options=list(self._kinds)), "Kind of breakpoint")
        self.kind.layout.width = "92px"
        self.kind.observe(lambda _change: player.changed(), "value")
        self.add = button("Add", "plus", "Add this breakpoint")
        entry = Entry("", self.add, lambda typed: player.do(partial(self._add, typed.strip())))
        self.where = entry.text
        self.clear = button(
            "Clear all", "", "Remove every breakpoint", lambda: player.do(sim.clear_breakpoints)
        )
        self.rows: list[_Row] = []
        self._list, self._rest = widgets.VBox(), widgets.HTML()
        controls = bar(self.kind, styled(entry, "bar grow"), self.clear)
        self.widget = page(controls, widgets.Box([widgets.VBox([self._list, self._rest])]))

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""
        points = self._sim.active_breakpoints
        self._chosen = sight.device if sight.is_chosen else None
        self.where.placeholder = f"such as {self._kinds[self.kind.value][0]}"
        self.rows += [_Row(self._player) for _ in points[len(self.rows) : ROWS]]
        self._list.children = [row.widget for row in self.rows]
        for at, row in enumerate(self.rows):
            row.show(points[at] if at < len(points) else None)
        more = note(f"The first {ROWS}; sim.breakpoints has them all.") * (len(points) > ROWS)
        self._rest.value = (
            more if points else note("None. Add one here, or click a line of source.")
        )

    def _break_when(self, typed: str) -> Breakpoint:
        return self._sim.break_at(when=conditions.after_events(typed, self._sim, self._chosen))

    def _add(self, typed: str) -> None:
        example, add = self._kinds[self.kind.value]
        if not typed:
            raise ModelError(f"Type where to stop in the box, such as {example}.")
        earlier = [one.description for one in self._sim.active_breakpoints]
        if (new := add(typed)).description in earlier:
            new.remove()
        self.where.value = ""


class _Row:
    """One breakpoint's row. It is used again for another, as making widgets is slow."""

    def __init__(self, player: Player) -> None:
        self._sim = player.simulation
        self._point: Breakpoint | None = None

        def act(method: Callable[..., object], *arguments: str) -> None:
            if self._point is not None:
                player.do(partial(method, self._point, *arguments))

        remove = button("", "times", "Remove this breakpoint", partial(act, Breakpoint.remove))
        self._words = widgets.HTML()
        confirm = button("", "check", "Stop here only when this holds")
        self.when = Entry("only when…", confirm, partial(act, self._restrict))
        self.widget = styled(bar(remove, self._words, styled(self.when, "bar grow")), "entry")

    def show(self, point: Breakpoint | None) -> None:
        if point is not self._point:
            self.when.text.value = ""
        self._point = point
        show(self.widget, point)
        if point is not None:
            show(self.when, point.kind == "line")
            hits = f"{point.hits:,} stop{'s' * (point.hits != 1)}"
            words = escaped(f"{point.id}. {point.description}")
            self._words.value = f'{words} <span class="dim">· {hits}</span>'

    def _restrict(self, old: Breakpoint, typed: str) -> None:
        """Replace a breakpoint by one with this condition, or with none if nothing is typed."""
        if old in self._sim.active_breakpoints:
            when = conditions.at_a_line(typed.strip()) if typed.strip() else None
            self._sim.break_at(
                old.time, old.device, old.routine, old.line, when, old.file, old.thread
            )
            old.remove()
