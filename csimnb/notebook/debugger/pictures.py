"""The two pictures: the end of the cause-effect diagram, and the topology."""

from dataclasses import replace
from functools import partial

import ipywidgets as widgets
from matplotlib.axes import Axes

from csimnb.notebook.canvas import Picture
from csimnb.notebook.debugger.following import RECORDS, Followed
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.markup import escaped, note, styled
from csimnb.plots.diagram import Diagram, select
from csimnb.plots.diagram.thread_lanes import apart
from csimnb.plots.style import new_figure, one_line
from csimnb.plots.topology.scene import Detail, Scene
from csimnb.plots.topology.svg import to_svg
from csimnb.simulation.simulation import Simulation

_DPI = 88
_RECORDS = 120  # enough to fill the window, and to know what each thread in it waits for
_WIDTH, _HEIGHT = 480, 256  # pixels, until the page has told the pane's size
_ZOOM = 1.5  # the most that the lettering grows with the pane
_PLACE, _LANE = 0.17, 0.53  # inches, for a place on the causal axis and for a device
_DETAIL = Detail(nodes=24, ports=6, resources=8, links=100)
_NO_HISTORY = (
    "There is no diagram, because this simulation keeps no history. "
    "For one, make it with Simulation(model, record=True)."
)


def draw_recent(sim: Simulation, ax: Axes, chosen: str | None, followed: Followed) -> None:
    """Draw the latest records of the chosen device or thread, and of the last active that fit."""
    box = ax.get_position(original=True).transformed(ax.figure.transFigure)
    width, height = box.width / ax.figure.dpi, box.height / ax.figure.dpi
    window, room = max(8, round(width / _PLACE)), max(2, int(height / _LANE))
    if followed.task is None:
        trace = sim.recent_trace(max(_RECORDS, 3 * window))
    else:
        trace = apart(sim.recent_trace(RECORDS), {followed.task: followed.name}, [])
        chosen = followed.name
    notes = [] if len(trace) else ["step or play, and the diagram grows here"]
    latest = [trace.processors[lane] for lane in trace.lane[::-1]]
    active = list(dict.fromkeys([*filter(None, [chosen]), *latest, *trace.processors]))
    if len(active) > room:
        notes.append(f"the {room} devices last active")
    selection = select(trace, processors=[one for one in trace.processors if one in active[:room]])
    names = selection.names
    if chosen and chosen not in names:
        names = [*names, chosen]
        notes += [f"{one_line(chosen, 30)} is quiet"] * bool(len(trace))
    # The usual notes count the records left out, which in a moving window is only noise.
    drawn = Diagram(ax, replace(selection, names=names, notes=notes), legend=False)
    left, right = drawn.selection.extent
    left = max(left - 1, right - window)
    ax.set_xlim(left, left + window)


class DiagramPane:
    """Draws again only when the simulation has moved, or the pane has a new size."""

    def __init__(self, player: Player, followed: Followed) -> None:
        self._player, self._sim, self._followed = player, player.simulation, followed
        self._drawn_for: object = None
        self.picture = None
        if not self._sim.is_recorded:
            self.widget = widgets.HTML(note(_NO_HISTORY))
            return
        figure = new_figure(_WIDTH / _DPI, _HEIGHT / _DPI, dpi=_DPI, layout="none")
        self._ax = figure.add_axes((0, 0, 1, 1))
        self.picture = Picture(figure, partial(player.call, self._resize), height="100%")
        self.widget = self.picture.widget

    def refresh(self, chosen: str | None) -> None:
        """Show the simulation as it stands."""
        stop = self._sim.last_stop  # held, so that no later one has its id
        state = id(stop), stop, self._sim.event_count, chosen, self._followed.name
        if self.picture is not None and state != self._drawn_for:
            self._drawn_for = state
            draw_recent(self._sim, self._ax, chosen, self._followed)
            self.picture.draw()

    def _resize(self, width: float, height: float, sharpness: float) -> None:
        assert self.picture is not None
        self.picture.resize(width, height, sharpness, zoom=min(max(1, height / _HEIGHT), _ZOOM))
        self._drawn_for = None
        self._player.changed()


class TopologyPane:
    """The devices and links, with what is going on in them."""

    def __init__(self, sim: Simulation) -> None:
        self.scene = Scene(sim, _DETAIL)
        self.widget = styled(widgets.HTML(), "page")

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        picture = self.scene.picture()
        self.widget.value = (
            f"{to_svg(picture.shapes)}<small>{escaped(' '.join(picture.notes))}</small>"
        )
