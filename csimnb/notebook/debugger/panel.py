"""`debug`: the panes, put together."""

import textwrap

import ipywidgets as widgets
from matplotlib.figure import Figure

from csimnb.model.model import Model
from csimnb.notebook.browser import page_code
from csimnb.notebook.debugger.controls import Controls
from csimnb.notebook.debugger.following import Followed
from csimnb.notebook.debugger.inspector import Inspector
from csimnb.notebook.debugger.look import STYLE
from csimnb.notebook.debugger.panes import Panes
from csimnb.notebook.debugger.pictures import DiagramPane, TopologyPane, draw_recent
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.source import SourcePane
from csimnb.notebook.debugger.wording import sentence
from csimnb.notebook.live import LiveBox
from csimnb.notebook.markup import preformatted, set_class, styled, with_tip
from csimnb.plots.style import literal, new_figure
from csimnb.plots.topology.figure import draw
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

_PRINTED = 200  # lines
_SETTLED = 1.5  # seconds without a change, after which the still picture is taken again


def debug(simulation: Simulation | Model) -> "Debugger":
    """Return the debugger's panel for a simulation, or for a new simulation of a model.

    Play, pause, step and step back, while the diagram, the topology, the source and the tables
    follow. Click a line of source to set a breakpoint. The panel and your code stay in step:
    `sim.step()` in another cell shows in it. Rerunning the cell closes the old panel.
    """
    if isinstance(simulation, Model):
        simulation = Simulation(simulation)
    if not isinstance(simulation, Simulation):
        raise ModelError(f"debug takes a Simulation or a Model, not {simulation!r}.")
    return Debugger(simulation)


class Debugger(LiveBox):
    """The panel that `debug` returns. `simulation` is what it runs."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.player = player = Player(simulation, self.refresh, self._show_progress)
        self.followed = Followed(simulation)
        self.source = source = SourcePane(player, self.followed)
        self.controls = Controls(player, lambda: source.device)
        self.diagram = DiagramPane(player, self.followed)
        self.topology = TopologyPane(simulation)
        self.inspector = Inspector(player, self.followed)
        self._pictured = ""  # the caption of the latest still
        self.output = styled(with_tip(widgets.HTML(), "What the model has printed"), "printed")
        self.panes = Panes(
            {
                "diagram": self.diagram.widget,
                "source": source.widget,
                "map": self.topology.widget,
                "inspector": self.inspector.widget,
                "output": self.output,
            }
        )
        rows = [*self.controls.rows, self.panes.widget, page_code(STYLE)]
        super().__init__(rows, "<Debugger: live while its kernel runs>")
        styled(self, "csimnb")
        self.refresh()

    @property
    def widget(self) -> widgets.Widget:
        """The panel, to put in a layout."""
        return self

    def refresh(self) -> None:
        """Show the simulation as it stands. The panel does this by itself in a notebook."""
        self.controls.refresh()
        self.followed.refresh()
        self.source.refresh()
        self.topology.refresh()
        self.inspector.refresh(self.source.device, self.source.chosen is not None)
        printed = "".join(text for _, text in self.simulation.output[-_PRINTED:])
        self.output.value = preformatted("\n".join(printed.splitlines()[-_PRINTED:]))
        set_class(self.panes.widget, "printing", printed)
        # The slowest comes last, while the browser shows the rest.
        self.diagram.refresh(self.source.chosen)
        self.player.later("still", _SETTLED, self._settled)

    def still(self) -> Figure:
        """Return a picture of the panel: the diagram, the topology and the last stop."""
        self._pictured = self._caption()
        recorded = self.simulation.is_recorded
        figure = new_figure(9.6 if recorded else 6, 3.2, layout="none")
        if recorded:
            ax = figure.add_axes((0, 0, 0.66, 0.87))
            draw_recent(self.simulation, ax, self.source.chosen, self.followed)
        left = 0.67 * recorded
        draw(self.topology.scene.picture().shapes, figure.add_axes((left, 0, 1 - left, 0.87)))
        words = textwrap.wrap(self._caption(), round(figure.get_figwidth() * 14), max_lines=2)
        figure.text(0.01, 0.98, "\n".join(map(literal, words)), va="top", size=8.5)
        return figure

    def close(self) -> None:
        """Stop playing and free the widgets. The simulation stays as it is."""
        if player := vars(self).get("player"):
            player.close()
        super().close()

    def _show_progress(self, replaying: bool, reached: int, total: int) -> None:
        self.controls.show_progress(replaying, reached, total)

    def _after_cell(self) -> None:
        self.player.after_cell()

    def _caption(self) -> str:
        return f"Debugger: {sentence(self.player)[1]}"

    def _settled(self) -> None:
        if self._pictured != self._caption() and not self.player.playing:
            self._update_still()
