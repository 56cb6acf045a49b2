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
    assert "test_diagram_explorer.py, line" in explorer.details.text.value
    assert "<code>DELAY(2)</code>" in explorer.details.text.value
    mouse(explorer, "button_press", *middle)
    mouse(explorer, "button_release", *middle)
    record = explorer.trace.records.loc[explorer.chosen]
    assert (record.processor, record.value, record.time) == ("node[1]", "DELAY 2", 1)
    causes, effects = (len(of(explorer.chosen)) for of in (sim.trace.causes, sim.trace.effects))
    assert f"{causes} causes, {effects} effects" in explorer.details.text.value


@pytest.mark.parametrize("axis", ["causal", "time", "realtime"])
def test_any_record_can_be_chosen_and_its_text_stays_text(sim, axis):
    explorer = explore(sim, axis=axis, processors=["node[1]", "node[2]"], events=["block"])
    for row in range(0, len(explorer.trace), 3):
        explorer.choose(row)
        explorer.diagram.refresh()
        assert (
            f"row {row}" in explorer.details.text.value and "<i>" not in explorer.details.text.value
        )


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
    assert explorer.filters.lists["messages"].value == ()
    explorer.lanes.value = (3, 4)
    assert explorer.diagram.ax.get_ylim() == (3.5, 1.5)
    explorer.filters.lists["processors"].value = ["node[5]"]
    explorer.filters.lists["messages"].value = ["out"]
    explorer.canvas.draw()
    written = {text.get_text() for text in explorer.diagram.ax.texts}
    assert {"node[5]", "out <i>token</i> → node[0]"} <= written and "node[3]" not in written
    explorer.filters.lists["processors"].value = []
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


def written(explorer):
    explorer.canvas.draw()
    return {text.get_text(): text for text in explorer.diagram.ax.texts}


@pytest.mark.parametrize("axis", ["causal", "time", "realtime"])
def test_every_record_of_one_instant_can_be_pointed_at(axis):
    lane = "0 S P Processor {}\n1 P P LVT 1\n1 P E work a\n1 P {} m 1\n1 P P x 2\n1 P {} m 2\n"
    trace = parse_sr(lane.format("A", "S B", "R B") + lane.format("B", "R A", "S A"))
    diagram = explore(trace, axis=axis).diagram
    painter, rows = diagram.painted(), np.arange(len(trace))
    places = painter.view.to_data(np.column_stack(painter.places(rows)))
    assert [diagram.record_at(*place) for place in places] == list(rows)


@pytest.mark.parametrize("axis", ["causal", "time"])
def test_pointing_at_an_arrow_or_its_label_gives_the_send(sim, axis):
    explorer = explore(sim, axis=axis)
    labels = [text for words, text in written(explorer).items() if words == "out <i>token</i>"]
    ax, sends = explorer.diagram.ax, explorer.trace.messages.query("matched").send.tolist()
    (arrows,) = (lines for lines in ax.collections if lines.get_label() == "_message")
    for part in (0.2, 0.4, 0.6):
        points = [start + part * (end - start) for start, end in arrows.get_segments()]
        found = [explorer.diagram.record_at(*point) for point in points]
        assert set(found) <= {*sends, *np.flatnonzero(explorer.trace.is_send)}
        assert found[:4] == sends[:4]
    (middle,) = (label.get_window_extent().get_points().mean(axis=0) for label in labels)
    row = explorer.diagram.record_at(*ax.transData.inverted().transform(middle))
    assert explorer.trace.is_send[row]


def chatter(lanes, rounds):
    """Each lane sends its neighbour a job in each round. The jobs are numbered from 0."""
    lines = []
    for lane in range(lanes):
        before = (lane - 1) % lanes
        lines.append(f"0 S P Processor P{lane}")
        for turn in range(rounds):
            lines.append(f"{turn} P P LVT {turn}")
            lines.append(f"{turn} P S P{(lane + 1) % lanes} job {turn * lanes + lane}")
            lines.append(f"{turn} P R P{before} job {turn * lanes + before}")
    return parse_sr("\n".join(lines))


def find(explorer, query, *directions):
    for direction in directions or [1]:
        explorer.find.search(query, direction)
    return explorer.find.status.value


@pytest.mark.parametrize("axis", ["causal", "time", "realtime"])
def test_a_message_that_is_found_lies_in_the_middle_with_its_label(axis):
    explorer = explore(chatter(40, 400), axis=axis)
    assert find(explorer, " JOB 8020") == "1 of 2"
    record = explorer.trace.records.loc[explorer.chosen]
    assert (record.processor, record.command, record.value) == ("P20", "S", "8020")
    ax = explorer.diagram.ax
    assert np.mean(ax.get_xlim()) == pytest.approx(explorer.diagram.selection.x[explorer.chosen])
    assert np.mean(ax.get_ylim()) == pytest.approx(20, abs=0.5)
    assert "job 8020" in written(explorer)


def test_finding_by_text_row_and_time():
    explorer = explore(chatter(3, 20))
    assert find(explorer, "job 1", 1, 1) == "2 of 2"  # and not job 10 or job 21
    assert explorer.trace.is_receive[explorer.chosen]
    assert [find(explorer, "job 1", way) for way in (1, -1, -1)] == ["1 of 2", "2 of 2", "1 of 2"]
    assert find(explorer, "p2 lvt=7") == "1 of 1"
    assert (find(explorer, "Row 17"), explorer.chosen) == ("1 of 1", 17)
    assert find(explorer, "time 6.8") == "1 of 9" and explorer.trace.time[explorer.chosen] == 7
    for query in ("row 999", "row " + "9" * 30, "(", "time x"):
        assert find(explorer, query) == "not found"
    assert find(explorer, " ") == ""
    explorer.filters.set({"processors": "P2"})
    assert find(explorer, "job 1") == "1 of 1; 1 record hidden by filters"
    assert find(explorer, "job 0") == "2 records hidden by filters"
    assert find(explore(parse_sr("")), "time 1") == "not found"


def test_zooming_in_on_thin_lanes_brings_their_labels_unless_the_lanes_were_chosen():
    def zoom(step):
        explorer.canvas.draw()
        place = explorer.diagram.ax.transAxes.transform((0.5, 0.5))
        event = MouseEvent("scroll_event", explorer.canvas, *place, step=step)
        explorer.canvas.callbacks.process("scroll_event", event)
        return explorer.lanes.value

    explorer = explore(chatter(60, 10))
    assert "lanes too thin" in " ".join(written(explorer))
    first, last = zoom(7)
    assert first < 30 < last and any(words.startswith("job") for words in written(explorer))
    assert zoom(-9) == (1, 60)
    explorer.lanes.value = (1, 40)
    assert zoom(7) == zoom(-9) == (1, 40)


def test_twenty_lanes_have_labels():
    assert any(words.startswith("job") for words in written(explore(chatter(20, 2))))


def test_filters_go_to_all_to_none_and_back(sim):
    def shown():
        return explorer.trace.records[explorer.diagram.selection.shown]

    explorer = explore(sim, messages=[], processors="node[1]")
    at_first = shown()
    explorer.filters.set({"messages": True, "processors": True, "threads": False})
    assert set(shown().command) == {"S", "R"} and explorer.lanes.value == (1, 6)
    assert len(explorer.filters.lists["processors"].value) == 6
    explorer.filters.widget.children[0].click()
    assert shown().equals(at_first) and explorer.filters.lists["messages"].value == ()


def test_a_lost_message_and_its_loss_lead_to_each_other(pair):
    sim = pair(lambda self: SEND("out", 1), lambda self: RECEIVE("in"), loss=1)
    sim.run()
    explorer = explore(sim)
    send, loss = sim.trace.is_send.argmax(), sim.trace.is_loss.argmax()
    for row, words, other in (send, "lost", loss), (loss, "sent", send):
        explorer.choose(int(row))
        assert f'{words} in <button data-row="{other}">' in explorer.details.text.value


def test_the_legend_is_the_same_from_its_pixels_and_follows_a_change(sim):
    def top():
        explorer.canvas.draw()
        return np.array(explorer.canvas.buffer_rgba())[:20]

    explorer = explore(sim)
    plain = top()
    assert plain.std() and np.array_equal(top(), plain)
    explorer.choose(5)
    assert not np.array_equal(top(), plain)
    explorer.choose(None)
    assert np.array_equal(top(), plain)
