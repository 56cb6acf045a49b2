"""Faults in the trace, in `why`, and in each picture."""

import numpy as np
import pytest

from csimnb import *
from csimnb.plots.animation.film import Film
from csimnb.plots.animation.messages import journeys
from csimnb.plots.diagram import looks
from csimnb.plots.recorded import Reader
from csimnb.plots.topology.scene import DOWN, LOST, Scene, model_picture
from csimnb.plots.topology.shapes import Box, Label, Line
from csimnb.trace import parse_sr

FAULTS = [
    {"kind": "loss", "link": "client.net", "message": 1},
    {"kind": "loss", "link": "server.net", "message": 2},
    {"kind": "crash", "device": "server", "at": 9, "until": 13},
    {"kind": "partition", "groups": ["client", "server"], "at": 16.5, "until": 19},
    {"kind": "duplicate", "link": "server.net", "message": 4},
]


class Client(Device):
    done = 0
    retries = 0

    def start_up(self):
        while self.done < 3:
            SEND("net", "same", type="ask")
            if RECEIVE("net", timeout=4) is TIMEOUT:
                self.retries += 1
            else:
                self.done += 1


class Server(Device):
    served = 0
    seen = []

    def start_up(self):
        while True:
            self.seen.append(RECEIVE("net").data)
            self.served += 1
            SEND("net", "same", type="ok")


def exchange(until=None, **options):
    model = Model()
    model.add("client", Client)
    model.add("server", Server)
    model.connect("client.net", "server.net", "fdplx", latency=1)
    sim = Simulation(model, faults=FAULTS, **options)
    sim.run(until)
    return sim


def burst(until=None, **link):
    def send(self):
        for _ in range(4):
            SEND("out")

    model = Model()
    model.add("a", type("A", (Device,), {"start_up": send}))
    model.add("b", Device)
    model.connect("a.out", "b.in", rate=1, buffer=2, **link)
    sim = Simulation(model)
    sim.run(until)
    return sim


def losses(trace):
    return trace.messages.dropna(subset="lost")[["sender", "sent", "lost"]].to_numpy().tolist()


LOSSES = [
    ["client", 0, "link"],
    ["server", 7, "link"],
    ["client", 10, "crash"],
    ["client", 16, "partition"],
]


# The trace


def test_the_trace_says_what_lost_each_message():
    trace = exchange().trace
    assert losses(trace) == LOSSES
    assert "12 messages (4 lost, 1 unmatched)" in repr(trace)
    assert losses(burst().trace) == [["a", 0, "buffer"]]


@pytest.mark.parametrize("split", [False, True])
def test_faults_survive_a_sr_file_though_the_messages_are_equal(tmp_path, split):
    trace = exchange().trace
    read = read_sr(*trace.to_sr(tmp_path / "run.sr", split=split))
    columns, order = ["sender", "sent", "received", "lost"], ["sender", "sent"]
    tables = [one.messages[columns].sort_values(order, ignore_index=True) for one in (trace, read)]
    assert tables[0].equals(tables[1])
    assert sorted(read.records[read.is_fault].name) == sorted(trace.records[trace.is_fault].name)
    assert losses(read_sr(*read.to_sr(tmp_path / "again.sr"))) == losses(read)


def test_an_event_that_is_only_named_like_a_fault_is_none():
    trace = parse_sr("0 S P Processor A\n1 P S B m\\{20}x 1\n2 P E lost link\n3 P E crash")
    assert not trace.is_fault.any() and losses(trace) == []


def test_a_lost_message_is_no_cause_at_its_receiver():
    trace = exchange(until=3).trace
    assert set(trace.effects(int(trace.messages.send[0])).processor) == {"client"}


def test_a_loss_whose_send_has_left_the_record_can_be_drawn_and_written(tmp_path):
    sim = exchange(until=1)
    trace = sim.recent_trace(1)
    assert trace.is_loss.sum() == read_sr(*trace.to_sr(tmp_path / "x.sr")).is_loss.sum() == 1
    assert len(painted(trace).scene.marks[looks.LOST]) == 1


def test_a_saved_run_has_its_faults(tmp_path):
    exchange().save(tmp_path / "run")
    assert losses(load_run(tmp_path / "run").trace) == LOSSES


# Why


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize(
    ("until", "variable", "ending"),
    [
        (
            4,
            "client.retries",
            [
                "sends same to server: this message was lost on its link",
                "waits in RECEIVE net",
                "times out",
                "retries = 1",
            ],
        ),
        (
            10,
            "client.retries",
            [
                "sends same to client",
                "this message was lost on its link",
                "times out",
                "retries = 2",
            ],
        ),
        (13, "server.served", ["crashes", "restarts", "served = 0 (its first value)"]),
        (13, "server.seen", ["crashes", "restarts", "seen = [] (its first value)"]),
    ],
)
def test_why_leads_to_the_fault(record, until, variable, ending):
    chain = exchange(until, record=record).why(variable)
    assert chain.what.tolist()[-len(ending) :] == ending
    assert chain.device.iloc[-1] == variable.partition(".")[0]


def test_a_stop_names_the_faults_behind_a_wait():
    class Hopeful(Device):
        def start_up(self):
            SEND("net")
            RECEIVE("net")

    model = Model()
    model.add("client", Hopeful)
    model.add("server", Server)
    model.connect("client.net", "server.net", "fdplx", latency=1)
    assert "1 message to them was lost" in str(Simulation(model, faults=FAULTS[:1]).run())
    stop = Simulation(model, faults=[{"kind": "crash", "device": "server", "at": 0.5}]).run()
    assert stop.reason == "finished" and str(stop).endswith("server has crashed.")


# Pictures


def painted(source, **options):
    return diagram(source, **options).axes[0].get_axes_locator().painted()


@pytest.mark.parametrize("from_file", [False, True])
def test_a_diagram_ends_a_lost_message_in_a_cross_between_the_lanes(tmp_path, from_file):
    trace = exchange().trace
    painter = painted(read_sr(*trace.to_sr(tmp_path / "x.sr")) if from_file else trace, axis="time")
    scene = painter.scene
    crosses = scene.marks[looks.LOST]
    assert sorted(painter.trace.time[crosses]) == [1, 8, 11, 17]
    assert set(scene.arrows[looks.TO_CROSS[looks.LOST]]) == set(crosses)
    assert sorted(painter.trace.time[scene.sources(crosses)]) == [0, 7, 10, 16]
    top, bottom = painter.lanes.axis([0, 1])
    assert all(top < y < bottom for y in painter.places(crosses)[1])
    assert scene.outages[looks.DOWN] == pytest.approx(np.array([[1, 9, 13]]), abs=0.5)
    assert len(scene.outages[looks.CUT_OFF]) == 2
    assert {looks.LOST, looks.DOWN, looks.CUT_OFF} <= set(scene.looks())
    for x, y in zip(*painter.places(crosses), strict=True):
        labels = painter.sheet.labels
        assert not any(left < x < right and abs(y - at) < 7 for left, right, at, _ in labels)


def test_a_filter_of_messages_takes_their_crosses_with_them():
    sim = exchange()
    assert len(painted(sim, messages="ok", events=[]).scene.marks[looks.LOST]) == 1
    assert len(painted(sim, processors="server").scene.marks[looks.LOST]) == 3


def test_a_dropped_message_ends_near_its_sender():
    painter = painted(burst())
    (y,) = painter.places(painter.scene.marks[looks.DROPPED])[1]
    assert painter.lanes.axis(0) < y < painter.lanes.axis([0, 1]).mean()


def red_lines(shapes):
    return sum(isinstance(shape, Line) and shape.colour == LOST for shape in shapes)


def has_crashed_box(shapes):
    is_grey = any(isinstance(shape, Box) and shape.fill == DOWN for shape in shapes)
    return is_grey and any(isinstance(shape, Label) and shape.text == "crashed" for shape in shapes)


def test_the_topology_shows_unreliable_links_crashes_and_cuts():
    notes = model_picture(burst(loss=0.125, latency=lambda r: 1).model).notes
    assert notes == ["Purple links: loss 12.5%, random latency, buffer 2."]
    down, cut, after = (Scene(exchange(until)).picture() for until in (10, 17, 20))
    assert [has_crashed_box(one.shapes) for one in (down, cut, after)] == [True, False, False]
    assert [red_lines(one.shapes) for one in (down, cut, after)] == [0, 2, 0]
    assert "4 messages lost or dropped so far." in after.notes


@pytest.mark.parametrize("until", [0.5, 20])
def test_a_message_with_a_random_latency_leaves_when_it_gets_the_wire(until):
    sim = burst(until, latency=lambda r: r.uniform(0, 9), ordered=False, loss=1e-9)
    table = journeys(sim.model, Reader(sim))
    assert sorted(table.leaves[~table.is_lost]) == [0, 1, 2]
    assert table.arrives[table.is_lost].tolist() == [0]


def test_a_film_shows_losses_crashes_and_cuts_while_they_last():
    film = Film(exchange(), (0, 22), 89)  # four frames to each unit of time
    frames = {time: film.shapes(int(4 * time)) for time in (0.5, 1, 3, 10, 13, 18.5, 19)}
    assert [time for time, shapes in frames.items() if has_crashed_box(shapes)] == [10]
    assert [time for time, shapes in frames.items() if red_lines(shapes)] == [1, 18.5]
