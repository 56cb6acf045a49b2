"""Animations, against the same run stopped at each frame's time."""

import gc
import re
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import rc_context
from matplotlib.animation import Animation
from PIL import Image

from csimnb import *
from csimnb.plots.animation.film import MESSAGE, Film
from csimnb.plots.animation.gauges import BUSY, WAITING
from csimnb.plots.topology.shapes import Box, Label, overlap


class Ward(Device):
    nurse = Resource(1)
    doctors = Resource(Schedule({0: 1, 10: 3}, period=20))
    notes = Store()
    archive = Store()
    trolleys = Store(items=[1, 2])

    def start_up(self):
        TRIGGER_THREAD(self.clerk)
        while True:
            TRIGGER_THREAD(self.patient)
            DELAY(self.random.expovariate(1))

    def clerk(self):
        while True:
            self.archive.put(self.notes.get())
            DELAY(2)

    def patient(self):
        trolley = self.trolleys.get()
        with self.nurse:
            DELAY(self.random.random())
        self.trolleys.put(trolley)
        with self.doctors.using(timeout=9) as got:
            if got is not TIMEOUT:
                DELAY(self.random.uniform(1, 5))
                self.notes.put("seen")


class Sender(Device):
    count = 6

    def start_up(self):
        STATE("status", r"$\sent$")
        for job in range(self.count):
            SEND("out", job)


class Receiver(Device):
    def start_up(self):
        while True:
            RECEIVE("in")
            DELAY(3)


def ward(until, seed=1, **options):
    model = Model()
    model.add("ward", Ward)
    sim = Simulation(model, seed=seed, **options)
    sim.run(until)
    return sim


def link(until, count=6, **settings):
    model = Model()
    model.add("from", Sender, count=count)
    model.add("to", Receiver)
    model.connect("from.out", "to.in", **settings)
    sim = Simulation(model)
    sim.run(until)
    return sim


def by_name(film):
    return {film.names[node]: station for node, station in film.stations.items()}


def marks(shapes, look):
    return [one for one in shapes if isinstance(one, Box) and one._replace(centre=0j) == look]


def box_of(shapes, name):
    return next(one for one in shapes if isinstance(one, Box) and one.tip == name)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_each_frame_has_what_the_run_had_at_that_time(seed):
    film, again = Film(ward(37, seed), None, 12), ward(0, seed)
    shown = by_name(film)
    for frame, time in enumerate(film.times):
        again.run(time)
        live, shapes = again["ward"], film.shapes(frame)
        for one in live.nurse, live.doctors:
            station = shown[one.name]
            found = station.waiting[frame], station.used[frame], station.capacity[frame]
            assert found == (one.waiting, one.in_use, one.capacity)
            box = box_of(shapes, one.name)
            assert sum(overlap(box, dot) for dot in marks(shapes, WAITING)) == one.waiting
            assert sum(overlap(box, unit) for unit in marks(shapes, BUSY)) == one.in_use
        assert shown["ward.notes"].waiting[frame] == live.notes.level
        assert shown["ward.archive"].used[frame] == live.archive.level
        assert shown["ward.trolleys"].used[frame] == live.trolleys.level
        assert shown["ward.trolleys"].waiting[frame] == live.trolleys.waiting


def test_a_message_waits_for_the_wire_crosses_and_waits_at_the_port():
    # They leave at 0 to 5, arrive at 3 to 8, and are received at 3, 6, 9 and so on.
    film = Film(link(7.5, rate=1, latency=2), (0.5, None), 8)
    shown = by_name(film)
    assert shown["from"].waiting.tolist() == [5, 4, 3, 2, 1, 0, 0, 0]
    assert [len(marks(film.shapes(at), MESSAGE)) for at in range(8)] == [1, 2, 3, 3, 3, 3, 2, 1]
    assert shown["to"].waiting.tolist() == [0, 0, 0, 0, 1, 2, 2, 3]
    firsts = [marks(film.shapes(at), MESSAGE)[0].centre.real for at in range(3)]
    ends = [box_of(film.shapes(0), name).centre.real for name in ("from", "to")]
    assert ends[0] < firsts[0] < firsts[1] < firsts[2] < ends[1]


def test_messages_on_parallel_links_keep_to_their_own():
    class Both(Device):
        def start_up(self):
            SEND("slow", 1)
            SEND("fast", 2)

    model = Model()
    model.add_many("d", Both, 2)
    model.connect("d[0].slow", "d[1].slow", "fdplx", latency=8)
    model.connect("d[0].fast", "d[1].fast", "fdplx", latency=4)
    sim = Simulation(model)
    sim.run()
    film = Film(sim, None, 9)
    early, late = ([dot.centre for dot in marks(film.shapes(at), MESSAGE)] for at in (1, 5))
    heights = Counter(round(dot.imag) for dot in early)
    assert sorted(heights.values()) == [2, 2] and len(late) == 2
    assert len({round(dot.imag) for dot in late} & set(heights)) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: ward(37),
        lambda: link(7.5, rate=1, latency=2),
        lambda: link(9, rate=1, latency=lambda random: random.uniform(1, 3), loss=0.4, buffer=4),
    ],
)
def test_a_saved_run_plays_as_the_live_one(make, tmp_path):
    (sim := make()).save(tmp_path / "run")
    live, saved = (Film(one, None, 12) for one in (sim, load_run(tmp_path / "run")))
    assert live.queues and saved.notes == live.notes
    assert all(saved.shapes(frame) == live.shapes(frame) for frame in range(12))


def test_a_file_with_no_topology_says_how_to_animate_it():
    run = load_run(Path(__file__).parents[1] / "debugging" / "version1.run")
    with pytest.raises(ModelError, match=r"load_run\(path, model\)"):
        animate(run)


def test_entities_flow_from_left_to_right_and_the_longest_queue_is_darkest():
    film = Film(ward(9), None, 5)
    shapes = film.shapes(4)
    home, nurse, doctors = (box_of(shapes, f"ward{end}") for end in ("", ".nurse", ".doctors"))
    assert home.centre.real < nurse.centre.real < doctors.centre.real
    assert film.names[film.longest_queues()[0]] == "ward.doctors"
    assert int(doctors.fill[-2:], 16) < int(nurse.fill[-2:], 16)


def test_a_warm_up_does_not_turn_a_queue_into_a_stock():
    sim = ward(20)
    sim.reset_stats()
    sim.run(30)
    film = Film(sim, None, 3)
    shown = by_name(film)
    assert film.times.tolist() == [20, 25, 30]
    assert shown["ward.trolleys"].is_stock and not shown["ward.notes"].is_stock


def test_facilities_of_one_name_are_added_up():
    class Twins(Device):
        desks = [Resource(1, name="desk"), Resource(2, name="desk")]
        bins = [Container(level=1, name="bin"), Container(level=4, name="bin")]

        def start_up(self):
            with self.desks[1]:
                DELAY(2)

    model = Model()
    model.add("twins", Twins)
    sim = Simulation(model)
    sim.run(1)
    shown = by_name(Film(sim, None, 2))
    assert (shown["desk"].used[0], shown["desk"].capacity[0], shown["bin"].used[0]) == (1, 3, 5)


def test_the_chart_has_a_queue_that_every_frame_misses():
    class Daily(Device):
        desk = Resource(1)

        def start_up(self):
            while True:
                DELAY(0.25)
                for _ in range(2):
                    TRIGGER_THREAD(self.visit)
                DELAY(0.75)

        def visit(self):
            with self.desk:
                DELAY(0.25)

    model = Model()
    model.add("daily", Daily)
    sim = Simulation(model)
    sim.run(100)
    film = Film(sim, None, 11)
    (node,) = film.longest_queues()
    assert not film.stations[node].waiting.any()
    assert film.queues[node].mean() == pytest.approx(0.25, abs=0.01)


def test_a_long_queue_takes_no_more_dots():
    film = Film(link(10, count=3000), None, 3)
    assert film.each == 100 and len(marks(film.shapes(0), WAITING)) == 30
    assert "2,999 wait" in [one.text for one in film.shapes(0) if isinstance(one, Label)]


def test_it_starts_where_the_history_does():
    with warnings.catch_warnings(action="error"):
        film = Film(ward(300, record=500), None, 3)
    assert 250 < film.times[0] < 299 and "is not kept" in film.notes[0]


def test_it_shows_inline_and_saves_as_a_page_or_a_gif(tmp_path):
    played = animate(link(8, rate=1, latency=2), frames=4)
    assert isinstance(played, Animation)
    played.save(tmp_path / "run.gif")
    played.save(tmp_path / "run.html")
    assert sorted(one.name for one in tmp_path.iterdir()) == ["run.gif", "run.html"]
    with Image.open(tmp_path / "run.gif") as picture:
        assert picture.n_frames == 4
    for page in (tmp_path / "run.html").read_text(), played._repr_html_():
        assert len(set(re.findall(r'"data:image/[^"]+', page))) == 4


def test_a_saved_frame_is_the_picture_of_its_still(tmp_path):
    played = animate(ward(9), frames=3)
    played.save(tmp_path / "run.png", writer="pillow")  # which keeps every colour
    played.still(9).savefig(tmp_path / "still.png")
    with Image.open(tmp_path / "run.png") as film, Image.open(tmp_path / "still.png") as still:
        film.seek(2)
        assert np.array_equal(film.convert("RGB"), still.convert("RGB"))


@pytest.mark.parametrize("font", [10, 16])
def test_the_charts_labels_stay_inside_the_figure(font):
    with rc_context({"font.size": font}):
        figure = animate(link(8, count=12_000), frames=2).still(8)
        box = figure.axes[1].get_tightbbox()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)


def test_a_still_shows_the_nearest_frame_and_dollars_stay_text():
    figure = animate(link(8, rate=1), frames=5).still(3.9)
    figure.draw_without_rendering()
    assert figure.texts[0].get_text() == "time 4"
    assert any(one.get_text().startswith(r"$\sent$") for one in figure.axes[0].texts)


def test_a_run_with_nothing_to_show_still_plays_and_is_dropped_quietly():
    with warnings.catch_warnings(action="error"):
        for sim in Simulation(Model()), Simulation(ward(0).model), link(0):
            assert np.array_equal(animate(sim, frames=2).times, [0, 0])
            assert animate(sim, frames=2).still(0)._repr_png_()
        gc.collect()


def test_bad_input_is_refused():
    for sim, arguments, says in [
        (Model(), {}, "plays a Simulation"),
        (ward(5, record=False), {}, "record=True"),
        (ward(5), {"frames": 1}, "frames"),
        (ward(5), {"frames": 10**6}, "at most 2,000 frames"),
        (ward(5), {"window": (6, 7)}, "from time 0 to 5"),
    ]:
        with pytest.raises(ModelError, match=says):
            animate(sim, **arguments)
