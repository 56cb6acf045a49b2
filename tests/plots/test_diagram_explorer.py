"""The explorer's controls, driven from Python. tests/browser has it in JupyterLab."""

import gc
import weakref

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent

from csimnb import DELAY, RECEIVE, SEND, Device, Model, Simulation
from csimnb.notebook.explore import explore
from csimnb.trace import parse_sr


class Node(Device):
    def start_up(self):
        if self.index == 0:
            SEND("out", "<i>token</i>")
        while True:
            token = RECEIVE("in")
            DELAY(2)
            SEND("out", token)


@pytest.fixture
def sim():
    model = Model()
    model.add_many("node", Node, 6)
    for index in range(6):
        model.connect(f"node[{index}].out", f"node[{(index + 1) % 6}].in", latency=1)
    with Simulation(model) as sim:
        sim.run(until=30)
        yield sim


def mouse(explorer, event, x, y):
    """Send an event at a point in data coordinates."""
    explorer.canvas.draw()
    name, place = f"{event}_event", explorer.diagram.ax.transData.transform((x, y))
    explorer.canvas.callbacks.process(name, MouseEvent(name, explorer.canvas, *place, button=1))


def test_pointing_at_a_bar_tells_the_source_line_and_a_click_chooses_it(sim):
    explorer = explore(sim, axis="time")
    explorer.diagram.refresh()
    (delays,) = (bars for bars in explorer.diagram.ax.collections if bars.get_label() == "_delay")
    middle = delays.get_paths()[0].get_extents().get_points().mean(axis=0)
    mouse(explorer, "motion_notify", *middle)
    assert "test_diagram_explorer.py, line" in explorer.details.value
    assert "<code>DELAY(2)</code>" in explorer.details.value
    mouse(explorer, "button_press", *middle)
    mouse(explorer, "button_release", *middle)
    record = explorer.trace.records.loc[explorer.chosen]
    assert (record.processor, record.value, record.time) == ("node[1]", "DELAY 2", 1)
    causes, effects = (len(of(explorer.chosen)) for of in (sim.trace.causes, sim.trace.effects))
    assert f"{causes} causes, {effects} effects" in explorer.details.value


@pytest.mark.parametrize("axis", ["causal", "time", "realtime"])
def test_any_record_can_be_chosen_and_its_text_stays_text(sim, axis):
    explorer = explore(sim, axis=axis, processors=["node[1]", "node[2]"], events=["block"])
    for row in range(0, len(explorer.trace), 3):
        explorer.choose(row)
        explorer.diagram.refresh()
        assert f"row {row}" in explorer.details.value and "<i>" not in explorer.details.value


def test_changing_the_axis_keeps_the_same_records_in_view(sim):
    explorer = explore(sim, axis="time")
    explorer.diagram.ax.set_xlim(10, 20)
    explorer.axis.value = "causal"
    records = explorer.trace.records
    assert records.position.between(*explorer.diagram.ax.get_xlim()).equals(
        records.time.between(10, 20)
    )


def test_lanes_and_filters(sim):
    explorer = explore(sim, messages=[])
    assert explorer.filters["messages"].value == ()
    explorer.lanes.value = (3, 4)
    assert explorer.diagram.ax.get_ylim() == (3.5, 1.5)
    explorer.filters["processors"].value = ["node[5]"]
    explorer.filters["messages"].value = ["out"]
    explorer.canvas.draw()
    written = {text.get_text() for text in explorer.diagram.ax.texts}
    assert {"node[5]", "out <i>token</i> → node[0]"} <= written and "node[3]" not in written
    explorer.filters["processors"].value = []
    explorer.canvas.draw()
    assert not np.any(explorer.diagram.selection.shown)


def test_an_empty_trace_shows_and_closing_frees_the_figure():
    explorer = explore(parse_sr(""))
    assert "image/png" in explorer._repr_mimebundle_()
    figure = weakref.ref(explorer.figure)
    explorer.close()
    del explorer
    gc.collect()
    assert figure() is None
