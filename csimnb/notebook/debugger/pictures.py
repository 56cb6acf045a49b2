"""The two pictures: the end of the cause-effect diagram, and the topology."""

from dataclasses import replace

import ipywidgets as widgets
from matplotlib.axes import Axes

from csimnb.notebook.canvas import Picture
from csimnb.notebook.debugger.look import DIAGRAM_SIZE
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.markup import escaped, note, styled
from csimnb.plots.diagram import Diagram, select
from csimnb.plots.style import new_figure
from csimnb.plots.topology.scene import Detail, Scene
from csimnb.plots.topology.svg import to_svg
from csimnb.simulation.simulation import Simulation

_DPI = 88
_RECORDS = 120  # enough to fill the window, and to know what each thread in it waits for
_WINDOW = 36  # places on the causal axis
_LANES = 5
_DETAIL = Detail(nodes=24, ports=6, resources=8, links=100)
_NO_HISTORY = (
    "There is no diagram, because this simulation keeps no history. "
    "For one, make it with Simulation(model, record=True)."
)


def draw_recent(sim: Simulation, ax: Axes, chosen: str | None = None) -> None:
    """Draw the latest records of the devices that were last active, and of the chosen one."""
    trace = sim.recent_trace(_RECORDS)
    lanes, notes = None, [] if len(trace) else ["step or play, and the diagram grows here"]
    if len(trace.processors) > _LANES:
        latest = [trace.processors[lane] for lane in trace.lane[::-1]]
        first = [chosen] if chosen in trace.processors else []
        kept = list(dict.fromkeys([*first, *latest]))[:_LANES]
        lanes = [name for name in trace.processors if name in kept]
        notes = [f"the {_LANES} devices last active"]
    # The usual notes count the records left out, which in a moving window is only noise.
    drawn = Diagram(ax, replace(select(trace, processors=lanes), notes=notes), legend=False)
    left, right = drawn.selection.extent
    left = max(left - 1, right - _WINDOW)
    ax.set_xlim(left, left + _WINDOW)


class DiagramPane:
    """Draws again only when the simulation has moved."""

    def __init__(self, player: Player) -> None:
        self._sim = player.simulation
        self._drawn_for: object = None
        self.picture = None
        if not self._sim.is_recorded:
            content = widgets.HTML(note(_NO_HISTORY))
        else:
            width, height = DIAGRAM_SIZE
            figure = new_figure(width / _DPI, height / _DPI, dpi=_DPI, layout="none")
            self._ax = figure.add_axes((0, 0, 1, 1))
            self.picture = Picture(figure, lambda *size: None, width="100%")
            content = self.picture.widget
        self.widget = styled(widgets.Box([content]), "pane diagram")

    def refresh(self, chosen: str | None) -> None:
        """Show the simulation as it stands."""
        stop = self._sim.last_stop  # held, so that no later one has its id
        state = id(stop), stop, self._sim.event_count, chosen
        if self.picture is not None and state != self._drawn_for:
            self._drawn_for = state
            draw_recent(self._sim, self._ax, chosen)
            self.picture.draw()


class TopologyPane:
    """The devices and links, with what is going on in them."""

    def __init__(self, sim: Simulation) -> None:
        self.scene = Scene(sim, _DETAIL)
        self.widget = styled(widgets.HTML(), "pane map")

    def refresh(self) -> None:
        """Show the simulation as it stands."""
        picture = self.scene.picture()
        self.widget.value = (
            f"{to_svg(picture.shapes)}<small>{escaped(' '.join(picture.notes))}</small>"
        )
