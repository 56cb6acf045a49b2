"""The tabs. Only the page in sight is brought up to date."""

from typing import Protocol

import ipywidgets as widgets

from csimnb.notebook.debugger.breakpoints import BreakpointsPage
from csimnb.notebook.debugger.following import Followed, FollowPage
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.questions import StackPage, WhyPage
from csimnb.notebook.debugger.tables import Sight, TablePage, VariablesPage
from csimnb.notebook.markup import show, styled

# How many columns tell a row from the others, and what to say when there are no rows.
_TABLES = {
    "threads": (3, "No thread stands, and no trigger or call is set."),
    "events": (4, "No event is pending."),
    "messages": (5, "No message is in flight or waits at a port."),
    "links": (2, "The model has no links."),
    "resources": (1, "The model has no Resource, Store or Container."),
    "synchrons": (1, "No synchron is in use."),
    "stats": (2, "No TALLY or LEVEL has been called yet."),
}


class Page(Protocol):
    """What a tab shows."""

    widget: widgets.Widget

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""


class Inspector:
    """`tabs.value` is the title of the page in sight."""

    def __init__(self, player: Player, followed: Followed) -> None:
        sim = self._sim = player.simulation
        self.pages: dict[str, Page] = {
            "Variables": VariablesPage(sim),
            "Stack": StackPage(player, followed),
            "Why": WhyPage(player),
            "Follow": FollowPage(player, followed),
            **{name.title(): TablePage(sim, name, *how) for name, how in _TABLES.items()},
            "Breakpoints": BreakpointsPage(player),
        }
        self.tabs = styled(widgets.ToggleButtons(options=list(self.pages)), "tabs")
        self.tabs.style.button_width = "auto"
        self.tabs.observe(player.changed, "value")
        self._error: BaseException | None = None
        self._state = 0
        self._moment: object = None
        children = [self.tabs, *(page.widget for page in self.pages.values())]
        self.widget = styled(widgets.VBox(children), "page")

    def refresh(self, device: str, is_chosen: bool) -> None:
        """Show the simulation as it stands."""
        sim = self._sim
        if sim.error is not self._error and sim.error is not None:
            self.tabs.value = "Stack"
        self._error = sim.error
        if (moment := (sim.event_count, sim.now, sim.position)) != self._moment:
            self._moment, self._state = moment, self._state + 1
        in_sight = self.pages[self.tabs.value]
        if device:
            in_sight.refresh(Sight(self._state, device, is_chosen))
        for page in self.pages.values():
            show(page.widget, page is in_sight)
