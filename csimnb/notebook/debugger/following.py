"""Following one thread: where it is, and the page that shows it."""

from functools import partial

import ipywidgets as widgets
import numpy as np
import pandas as pd

from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.tables import ROWS, Sight, page, plain_table
from csimnb.notebook.markup import bar, button, note, styled, with_tip
from csimnb.plots.diagram.wording import value_of
from csimnb.simulation.simulation import Simulation

RECORDS = 3000  # the latest of the run, among which the thread's are looked for
_LISTED = 200
_VERBS = {"S": "send ", "R": "receive "}


class Followed:
    """The thread that the panel follows, if it has a `name`. It need not be standing.

    `place` is its number among its device's standing threads, and `task` its number in the trace.
    """

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.choose("")

    def choose(self, name: str) -> None:
        """Follow the thread of that name, or none."""
        self.name = name.strip()
        self.device: str | None = None
        self.place: int | None = None
        self.task: int | None = None
        self.words = ""
        self._blueprint = self._sim.blueprint

    @property
    def is_in_view(self) -> bool:
        """Whether the panel shows it. A routine that has paused or failed comes first."""
        if self.place is None:
            return False
        position = self._sim.position
        return position is None or position.state not in ("paused", "failed")

    def refresh(self) -> None:
        """Find the thread in the simulation as it stands."""
        sim = self._sim
        if sim.blueprint is not self._blueprint:  # its device may have gone
            self.choose(self.name)
        if not self.name:
            return
        names = sim.thread_names() if sim.is_recorded else {}
        self.task = next((task for task, name in names.items() if name == self.name), None)
        standing = sim.table("threads", device=self.device).query("kind == 'thread'")
        own = standing[standing["thread"] == self.name]
        if own.empty:
            self.place = None
            known = "has ended" if self.task is not None else "is not standing"
            self.words = f"{self.name} {known}."
            return
        row = own.iloc[0]
        self.device = row["device"]
        self.place = standing["thread"][standing["device"] == self.device].tolist().index(self.name)
        self.words = f"{self.name}: {row['waiting_for']}, since {row['since']:.10g}."


class FollowPage:
    """A box for the thread's name, what it waits for, its locals, and what it has done."""

    def __init__(self, player: Player, followed: Followed) -> None:
        self._sim, self._followed = player.simulation, followed
        step = partial(player.do, self._step, pause=True)
        self.next = button("Next", "step-forward", "Run through this thread's next event", step)
        self.name = with_tip(widgets.Combobox(placeholder="thread"), "Thread to follow")
        self.name.continuous_update = False
        self.name.observe(lambda change: player.do(partial(followed.choose, change.new)), "value")
        self.clear = button(
            "", "times", "Follow no thread", lambda: setattr(self.name, "value", "")
        )
        self.body = widgets.HTML()
        self.widget = page(bar(styled(self.name, "wide"), self.next, self.clear), self.body)

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""
        sim, followed = self._sim, self._followed
        standing = sim.table("threads", _LISTED, sight.device if sight.is_chosen else None)
        self.name.options = standing["thread"][standing["kind"] == "thread"].tolist()
        self.next.disabled = followed.place is None or sim.error is not None
        if not followed.name:
            self.body.value = note("Choose or type a thread. The source and the diagram follow it.")
            return
        tables = [self._history()] if followed.task is not None else []
        if followed.place is not None:
            names = sim.locals(followed.device, thread=followed.place)
            tables.insert(0, names.rename(columns={"name": "local"}).head(ROWS))
        self.body.value = note(followed.words) + "".join(
            plain_table(table) for table in tables if len(table)
        )

    def _history(self) -> pd.DataFrame:
        """Its latest records, newest first."""
        trace = self._sim.recent_trace(RECORDS)
        assert trace.run is not None
        rows = np.flatnonzero(trace.run.task == self._followed.task)[::-1][:ROWS].tolist()
        did = [
            f"{trace.name[row]} = {value_of(trace, row)}"
            if trace.is_variable[row]
            else f"{_VERBS.get(trace.command[row], '')}{trace.name[row]} {value_of(trace, row)}"
            for row in rows
        ]
        return pd.DataFrame({"time": trace.run.time[rows], "did": did})

    def _step(self) -> None:
        point = self._sim.break_at(thread=self._followed.name)
        try:
            stop = self._sim.run()
        finally:
            point.remove()
        if stop.breakpoint is point:
            self._sim.step()
