"""Timelines, read back from their pixels."""

import io
import warnings
from itertools import combinations
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from pandas import DataFrame

from csimnb import *
from csimnb.plots.timeline.bars import Bars, mean_counts


class Clinic(Device):
    """Patients come at 0, 1, 2 and 3, and the last gives up. A second doctor starts at 6."""

    room = Resource(3)
    doctors = Resource(Schedule({0: 1, 6: 2}))

    def start_up(self):
        for _ in range(4):
            TRIGGER_THREAD(self.patient)
            DELAY(1)

    def patient(self):
        with self.room.using(timeout=0.5 if CSIM_TIME() == 3 else None) as got:
            if got is not TIMEOUT:
                with self.doctors:
                    DELAY(4)


class Machine(Device):
    states = ("working", "broken")

    def start_up(self):
        while True:
            for state, time in zip(self.states, (3, 1), strict=True):
                STATE("status", state)
                DELAY(time)


class Crowd(Device):
    desk = Resource(1)

    def start_up(self):
        while True:
            TRIGGER_THREAD(self.customer)
            DELAY(1)

    def customer(self):
        with self.desk:
            DELAY(0.75)


def ran(kind, until=None, count=None, record=True, **values):
    model = Model()
    if count is None:
        model.add("a", kind, **values)
    else:
        model.add_many("a", kind, count, **values)
    sim = Simulation(model, record=record)
    sim.run(until)
    return sim


class Seen:
    def __init__(self, figure):
        self.figure, self.ax = figure, figure.axes[0]
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        self.pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
        self.rows = {one.get_text(): one.get_position()[1] for one in self.ax.get_yticklabels()}
        key = self.ax.get_legend()
        entries = zip(key.get_texts(), key.legend_handles, strict=True) if key else ()
        self.key = {text.get_text(): handle for text, handle in entries}
        self.note = " ".join(child.get_xlabel() for child in self.ax.child_axes)
        (bars,) = self.figure.findobj(Bars)
        self.labels = [one.get_text() for one in bars.parts() if isinstance(one, Text)]

    def at(self, row, time, up=0.2):
        """The legend's name for the colour there, a little above the row's middle."""
        x, y = self.ax.transData.transform((time, self.rows[row] - up)).astype(int)
        for title, handle in self.key.items():
            colour = to_rgb(handle.get_facecolor()) if hasattr(handle, "get_facecolor") else 9
            if np.allclose(self.pixels[y, x], colour, atol=0.01):
                return title
        return None


def test_a_device_shows_its_state():
    seen = Seen(timeline(ran(Machine, 8)))
    assert [seen.at("a", time) for time in (0.3, 3.1, 4.3, 7.9)] == ["working", "broken"] * 2
    assert seen.labels == ["working", "broken"] * 2


def test_a_device_shows_when_it_is_crashed():
    class Saboteur(Device):
        def start_up(self):
            for word in (CRASH, RESTART, CRASH):
                DELAY(2)
                word("a")

    model = Model()
    model.add("a", Machine)
    model.add("b", Saboteur)
    sim = Simulation(model)
    sim.run(9)
    seen = Seen(timeline(sim))
    assert [seen.at("a", time) for time in (0.2, 2.5, 4.2, 8.5)] == ["working", "crashed"] * 2
    assert not seen.labels and seen.at("b", 2.5) == "in a delay"


def test_a_device_with_no_state_shows_what_it_does():
    class Sender(Device):
        def start_up(self):
            DELAY(2)
            SEND("out", 1)
            SEND("out", 2)
            WAIT(Synchron(), timeout=2)

    class Receiver(Device):
        def start_up(self):
            RECEIVE("in")
            DELAY(1)

    class Slow(Device):
        def start_up(self):
            DELAY(3)
            RECEIVE("in")

    for kind, expected in (Receiver, "waits to get or receive"), (Slow, "in a delay"):
        model = Model()
        model.add("from", Sender)
        model.add("to", kind)
        model.connect("from.out", "to.in", queue=1)
        sim = Simulation(model)
        sim.run()
        seen = Seen(timeline(sim))
        assert seen.at("to", 1.1) == expected
    sender = [seen.at("from", time) for time in (1.1, 2.6, 4.1)]
    assert sender == ["in a delay", "waits to put or send", "waits for something else"]


def test_the_threads_of_one_routine_are_counted_in_a_row_of_their_own():
    seen = Seen(timeline(ran(Clinic)))
    assert list(seen.rows) == ["a.start_up", "a.patient"]
    assert " full height: 4 threads" in seen.labels
    # At 2.5, one is with the doctor and two wait.
    stack = [seen.at("a.patient", 2.5, up) for up in (-0.3, -0.1, 0.1)]
    assert stack == ["in a delay", "waits for a resource", "waits for a resource"]
    assert seen.at("a.patient", 9.1, -0.1) is None


def test_a_unit_shows_its_holder_and_its_time_off_duty():
    seen = Seen(timeline(ran(Clinic), "resource", only="a.doctors"))
    assert list(seen.rows) == ["a.doctors 1", "a.doctors 2"]
    assert seen.labels == ["a.patient#1", "a.patient#2", "a.patient#3"]
    assert [seen.at("a.doctors 2", time) for time in (5.9, 6.1)] == ["off duty", "a.patient"]
    assert [seen.at("a.doctors 1", time) for time in (7.9, 8.1)] == ["a.patient", None]


def test_an_entity_shows_its_waits_and_its_service_inside_what_else_it_holds():
    seen = Seen(timeline(ran(Clinic), "entity"))
    assert list(seen.rows) == [f"a.patient#{number}" for number in (1, 2, 3, 4)]
    third = [seen.at("a.patient#3", time, 0.17) for time in (1.9, 2.1, 5.9, 6.1)]
    assert third == [None, "waits for a.doctors", "waits for a.doctors", "a.doctors"]
    assert seen.at("a.patient#3", 5.1, 0.33) == "a.room"
    assert seen.at("a.patient#4", 3.2) == "waits for a.room" and "gave up" in seen.key


def test_only_and_window_choose_the_rows():
    sim = ran(Crowd, 50)
    names = ["a.customer#9", "a.customer#2"]
    assert list(Seen(timeline(sim, "entity", only=names)).rows) == names
    seen = Seen(timeline(sim, "entity", only="a.customer", window=(10.1, 11.9)))
    assert list(seen.rows) == ["a.customer#11", "a.customer#12"]
    assert seen.ax.get_xlim() == (10.1, 11.9)


@pytest.mark.parametrize("rows", ["device", "resource", "entity"])
def test_a_saved_run_draws_as_the_live_one(rows, tmp_path):
    model = Model()
    model.add("machine", Machine)
    model.add("shop", Crowd)
    model.add("clinic", Clinic)
    sim = Simulation(model)
    sim.run(12)
    sim.save(tmp_path / "run")
    live, saved = (Seen(timeline(one, rows)) for one in (sim, load_run(tmp_path / "run")))
    assert live.rows and np.array_equal(live.pixels, saved.pixels)


def test_it_says_when_the_times_off_duty_are_not_known(tmp_path):
    sim = ran(Clinic, 2)
    sim.reset_stats()
    sim.run()
    assert "known from time 2" in Seen(timeline(sim, "resource")).note
    sim.save(tmp_path / "run")
    assert "known from time 2" in Seen(timeline(load_run(tmp_path / "run"), "resource")).note


def test_a_file_without_an_outline_says_that_it_lacks_them(tmp_path):
    ran(Clinic).save(tmp_path / "run")
    with ZipFile(tmp_path / "run") as whole, ZipFile(tmp_path / "early", "w") as early:
        for name in whole.namelist():
            early.writestr(name, whole.read(name).replace(b'"outline":', b'"unknown":'))
    assert "off duty" in Seen(timeline(load_run(tmp_path / "early"), "resource")).note


def test_a_long_run_shows_shares_until_it_is_zoomed_into():
    figure = timeline(ran(Machine, 40_000))
    seen = Seen(figure)
    assert [seen.at("a", 21_000, up) for up in (0.15, 0.25)] == ["working", "broken"]
    figure.savefig(picture := io.BytesIO(), format="svg")
    assert len(picture.getvalue()) < 200_000
    figure.axes[0].set_xlim(400, 404)
    assert Seen(figure).labels == ["working", "broken"]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 10), st.floats(0, 10)).map(sorted), min_size=1))
def test_a_slice_has_the_time_that_bars_spend_in_it(spans):
    edges = np.linspace(0, 10, 6)
    expected = [
        sum(max(0, min(end, low + 2) - max(start, low)) for start, end in spans) / 2
        for low in edges[:-1]
    ]
    found = mean_counts(DataFrame(spans, columns=["start", "end"]), edges)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("size", [None, (5, 3), (13, 9)])
@pytest.mark.parametrize("count", [5, 200])
def test_the_names_of_rows_neither_overlap_nor_leave_the_figure(count, size):
    figure = timeline(ran(Machine, 8, count))
    assert figure.get_figheight() <= 5.6
    figure.set_size_inches(size or figure.get_size_inches())
    seen = Seen(figure)
    boxes = [one.get_window_extent() for one in seen.ax.get_yticklabels()]
    assert len(boxes) >= 5 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for box in [*boxes, seen.ax.get_legend().get_window_extent()]:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)


def test_it_says_what_it_leaves_out():
    assert Seen(timeline(ran(Machine, 4, 300))).note == "The first 250 of 300 devices."
    assert Seen(timeline(ran(Crowd, 999.5), "entity")).note == "The first 200 of 1,000 threads."
    wide = ran(Crowd, 4, desk=Resource(1000))
    assert Seen(timeline(wide, "resource")).note == "250 of 1,000 units."


@pytest.mark.parametrize("rows", ["device", "resource", "entity"])
def test_it_starts_where_the_history_does(rows):
    sim = ran(Crowd, 500, record=200)
    with warnings.catch_warnings(action="error"):
        seen = Seen(timeline(sim, rows))
    assert 450 < seen.ax.get_xlim()[0] < 499 and "is not kept" in seen.note


@pytest.mark.parametrize("rows", ["device", "resource", "entity"])
def test_a_run_with_nothing_to_show_still_draws(rows):
    unstarted = ran(Clinic)
    unstarted.reset()
    for sim in Simulation(Model()), unstarted, ran(Device), ran(Clinic, 0):
        assert Seen(timeline(sim, rows)).ax.get_xlim() == (0, 1)
    assert not Seen(timeline(ran(Clinic), rows, only=[])).rows


def test_dollars_stay_text_and_a_state_may_be_any_label():
    seen = Seen(timeline(ran(Machine, 4, states=(r"$\nope$", 7))))
    assert seen.labels == [r"$\nope$", "7"] and list(seen.key) == [r"\$\nope\$", "7"]
    priced = ran(Crowd, 2, desk=Resource(1, name=r"$\nope$"))
    assert list(Seen(timeline(priced, "resource")).rows) == [r"\$\nope\$"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"rows": "entities"}, "'entity'"),
        ({"rows": "resource", "only": "a.doctor"}, "a.doctors"),
        ({"window": (50, 60)}, "from time 0 to 10"),
        ({"window": (5, 1)}, "the smaller first"),
        ({"sim": Model()}, "draws a Simulation"),
    ],
)
def test_bad_input_is_refused(arguments, says):
    with pytest.raises((ModelError, ValueError), match=says):
        timeline(**{"sim": ran(Clinic)} | arguments)


def test_an_unrecorded_run_is_refused():
    with pytest.raises(ModelError, match="record=True"):
        timeline(ran(Clinic, record=False))
