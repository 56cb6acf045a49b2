import gc
import io
import itertools
import random
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

from csimnb import (
    CALL_THREAD,
    DELAY,
    LOG_EVENT,
    RECEIVE,
    RESUME,
    SEND,
    TRIGGER_THREAD,
    WAIT,
    Device,
    Model,
    Resource,
    Simulation,
)
from csimnb.plots.diagram import diagram
from csimnb.plots.diagram.lettering import Lettering
from csimnb.plots.style import BLUE, literal, new_figure
from csimnb.trace import Trace, parse_sr

# B's clocks both lag behind A's.
PROGRAM = """\
0 S P Processor A
10 P P LVT 5
11 P P load 3
12 P E dequeue job
13 P S B ping 1
20 S R B pong 1
21 P S B ping 2
0 S P Processor B
1 P P LVT 1
2 S R A ping 1
2 S P SE.CI.CC.A 5
3 P S A pong 1
"""
TRACE = parse_sr(PROGRAM)


def random_trace(records, lanes, seed=0, words=("x", "event", "a rather long name")):
    rng, rows, under_way = random.Random(seed), [], []
    names = [f"{rng.choice(words)}{lane}" for lane in range(lanes)]
    for step in range(records):
        here, name, value = rng.choice(names), rng.choice(words), rng.choice(words)
        command = rng.choice("PETSR")
        if command == "R" and under_way:
            peer, here, name, value = under_way.pop(0)
        elif command in "SR":
            command, peer = "S", rng.choice(names)
            under_way.append((here, peer, name, value))
        elif command == "T" or step == 0:
            command, peer, name, value = "P", None, "LVT", step + rng.randrange(9)
        else:
            peer = None
        rows.append((here, step // 2, "P", command, peer, name, value))
    rows.append((names[0], records, "P", "P", None, "LVT", records))
    columns = ["processor", "realtime", "thread", "command", "peer", "name", "value"]
    return Trace(pd.DataFrame(rows, columns=columns), names)


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def drawn(figure, title):
    ax = figure.axes[0]
    return [artist for artist in (*ax.lines, *ax.collections) if artist.get_label() == f"_{title}"]


def unfanned(figure, x):
    """The place on the axis that a place on the page stands for."""
    for left, own, right in figure.axes[0].get_axes_locator().painter.scene.fans:
        if left - 1e-9 <= x <= right + 1e-9:
            return round(own, 6)
    return round(x, 6)


def arrows(figure, title="message"):
    """Each as (x0, lane0, x1, lane1)."""
    segments = [segment for lines in drawn(figure, title) for segment in lines.get_segments()]
    ends = ([(unfanned(figure, x), round(y)) for x, y in segment] for segment in segments)
    return sorted((*start, *end) for start, end in ends)


def assert_legible(figure):
    """No text overlaps another or the edge, as matplotlib itself measures it."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    shown = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = np.array([text.get_window_extent(canvas.get_renderer()).extents for text in shown])
    for text, (left, bottom, right, top) in zip(shown, boxes, strict=True):
        assert min(left, bottom, figure.bbox.x1 - right, figure.bbox.y1 - top) >= 0, text
        apart = (boxes[:, :2] >= (right, top)).any(1) | (boxes[:, 2:] <= (left, bottom)).any(1)
        assert list(itertools.compress(shown, ~apart)) == [text]


def test_every_record_has_its_mark_and_its_label():
    figure = diagram(TRACE)
    assert {"A", "B", "LVT=5", "load=3", "dequeue job", "SE.CI.CC.A=5"} <= set(texts(figure))
    assert {"ping 1", "pong 1", "ping 2 → B"} <= set(texts(figure))
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == [
        *("variable", "event", "send", "receive", "message", "unmatched")
    ]
    variables, events, sends = (drawn(figure, kind)[0] for kind in ("variable", "event", "send"))
    assert (list(variables.get_xdata().round(6)), *events.get_xdata().round(6)) == ([0, 1, 0, 5], 2)
    a, also_a, b, also_b = variables.get_ydata()
    assert (a, b) == (also_a, also_b) and a == events.get_ydata()[0]
    below_a, above_b = sends.get_ydata()
    assert a < below_a < a + 0.2 and b - 0.2 < above_b < b
    assert_legible(figure)


def test_blue_arrows_run_right_whatever_the_clocks_say():
    figure = diagram(TRACE)
    assert arrows(figure) == [(3, 0, 4, 1), (6, 1, 7, 0)]
    assert to_hex(drawn(figure, "message")[0].get_color()[0]) == BLUE.lower()
    assert not arrows(figure, "runs backwards")


@pytest.mark.parametrize(
    ("axis", "forwards", "backwards"),
    [("time", (1, 1, 5, 0), (5, 0, 1, 1)), ("realtime", (3, 1, 20, 0), (13, 0, 2, 1))],
)
def test_other_axes_mark_an_arrow_that_runs_backwards(axis, forwards, backwards):
    figure = diagram(TRACE, axis=axis)
    assert (arrows(figure), arrows(figure, "runs backwards")) == ([forwards], [backwards])


def test_the_causal_axis_tells_the_time_even_with_no_labels():
    assert "1\N{EN DASH}5" in texts(diagram(TRACE, variables=[]))
    one_clock = parse_sr(
        PROGRAM.replace("LVT 1", "LVT 7.5").replace("20 S R", "1 P P LVT 9\n2 S R")
    )
    assert {"5", "7.5", "9"} <= set(texts(diagram(one_clock, variables=[])))


@pytest.mark.parametrize(
    ("filters", "kept", "gone", "hidden"),
    [
        ({"variables": "load"}, "load=3", "LVT=5", "3 records"),
        ({"variables": ["SE.CI.CC.*"]}, "SE.CI.CC.A=5", "load=3", "3 records"),
        ({"events": []}, "load=3", "dequeue job", "1 record"),
        ({"messages": ["pong"]}, "pong 1", "ping 1", "3 records"),
        ({"processors": ["B"]}, "ping 1 ← A", "load=3", "6 records"),
    ],
)
def test_filters(filters, kept, gone, hidden):
    written = texts(diagram(TRACE, **filters))
    assert kept in written and gone not in written
    assert f"{hidden} hidden by filters" in " ".join(written)


def test_lanes_come_in_the_order_asked_for():
    assert arrows(diagram(TRACE, processors=["B", "A"])) == [(3, 1, 4, 0), (6, 0, 7, 1)]


def test_mistakes_are_named():
    assert "no variable is named lod" in " ".join(texts(diagram(TRACE, variables="lod")))
    with pytest.raises(ValueError, match="no processor is named 'C'; there are A, B"):
        diagram(TRACE, processors="C")
    with pytest.raises(ValueError, match="axis must be"):
        diagram(TRACE, axis="virtual")
    with pytest.raises(ValueError, match="never sets LVT"):
        diagram(parse_sr("0 S P Processor A\n1 P E a b"), axis="time")
    for window in [(5, 1), 5, (1, 2, 3), ("a", "b"), (np.nan, 1), (np.inf, None)]:
        with pytest.raises(ValueError, match="the smaller first"):
            diagram(TRACE, window=window)
    with pytest.raises(TypeError, match=r"not str: .* read_sr\(path\)"):
        diagram("run.sr")


def test_rolled_back_work_is_hatched():
    trace = parse_sr("0 S P Processor A\n" + "".join(f"1 P P LVT {t}\n" for t in (1, 5, 7, 2, 3)))
    ((area,),) = (areas.get_paths() for areas in drawn(diagram(trace), "rolled back"))
    left, right = area.get_extents().intervalx
    assert 0 < left < 1 and 2 < right < 3


def test_a_denser_view_drops_labels_then_folds_and_says_so():
    notes = [" ".join(texts(diagram(random_trace(records, 3)))) for records in (12, 300, 6000)]
    assert "left out" not in notes[0] and "folded" not in notes[0]
    assert "labels left out" in notes[1] and "folded" not in notes[1]
    assert "6,001 records folded" in notes[2] and "messages drawn" in notes[2]


def test_the_count_of_labels_left_out_is_exact():
    trace = parse_sr("0 S P Processor A\n" + "".join(f"1 P E work {n}\n" for n in range(200)))
    written = texts(diagram(trace))
    kept = sum(text.startswith("work") for text in written)
    assert 0 < kept < 200
    assert f" {200 - kept} labels left out" in written[-1]


def test_in_a_crowd_a_rare_name_keeps_its_label():
    crowd = "1 P E enqueue 1\n" * 80
    figure = diagram(
        parse_sr(f"0 S P Processor A\n{crowd}1 P S A anti 7\n{crowd}1 P R A anti 7\n{crowd}")
    )
    assert "anti 7" in texts(figure) and "labels left out" in texts(figure)[-1]
    assert arrows(figure, "anti-message") == [(80, 0, 161, 0)]


def test_zooming_in_brings_the_labels_back():
    figure = diagram(random_trace(6000, 3))
    figure.axes[0].set_xlim(100, 108)
    assert_legible(figure)
    assert "folded" not in " ".join(texts(figure))
    assert any("=" in text for text in texts(figure))


@given(
    st.sampled_from([0, 1, 10, 60, 250, 5000]),
    st.sampled_from([1, 2, 3, 8, 20, 50, 1000]),
    st.sampled_from(["causal", "time", "realtime"]),
    st.none() | st.tuples(st.floats(2, 14), st.floats(1.2, 9)),
    st.sampled_from([72, 100, 200]),
    st.lists(st.text("iWm_1.@=$ Жé", min_size=1, max_size=40), min_size=1, max_size=4),
)
@settings(max_examples=40)
def test_labels_never_overlap_or_clip(records, lanes, axis, size, dpi, words):
    figure = diagram(random_trace(records, lanes, words=words), axis=axis)
    figure.set_dpi(dpi)
    if size:
        figure.set_size_inches(size)
    assert_legible(figure)


def test_an_empty_trace():
    assert texts(diagram(parse_sr(""))) == ["No records"]


@pytest.mark.parametrize("layout", ["constrained", "tight", "none"])
def test_it_keeps_within_given_axes_and_replaces_an_earlier_diagram(layout):
    figure = new_figure(9, 6, layout=layout)
    upper, lower = figure.subplots(2)
    diagram(random_trace(80, 4), ax=upper)
    diagram(random_trace(40, 3), ax=lower)
    assert diagram(TRACE, ax=upper) is figure
    upper.set_title("A title")
    assert arrows(figure) == arrows(diagram(TRACE))
    assert_legible(figure)


def test_a_tight_crop_keeps_the_names_and_the_legend():
    figure = diagram(TRACE)
    assert figure.get_tightbbox().bounds == pytest.approx(figure.bbox_inches.bounds)


def test_a_window_beside_the_records_has_no_stray_names():
    assert_legible(diagram(simulated().recent_trace(9), window=(-9, -8.99)))


def test_cleared_axes_stay_clear_and_can_be_used_again():
    figure = diagram(TRACE)
    (ax,) = figure.axes
    ax.clear()
    figure.savefig(io.BytesIO())
    assert not ax.texts
    diagram(TRACE, ax=ax)
    ax.clear()
    assert texts(diagram(TRACE, ax=ax)) == texts(diagram(TRACE))
    assert ax.get_legend() is not None


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_users_text_stays_text(format):
    figure = diagram(parse_sr("0 S P Processor $\\bad{$\n1 P E cost $1_$2\\{a}<b>"))
    figure.savefig(io.BytesIO(), format=format)
    assert {"$\\bad{$", "cost $1_$2\\n<b>"} <= set(texts(figure))


def test_a_literal_label_starts_no_formula():
    figure = new_figure()
    figure.text(0, 0, literal("$\\bad{$ and \\$"))
    picture = io.StringIO()
    figure.savefig(picture, format="svg")
    assert "$\\bad{$ and \\$" in picture.getvalue()


@pytest.mark.parametrize("dpi", [100, 200])
def test_stamped_letters_lie_where_matplotlib_would_draw_them(dpi):
    def ink(kind):
        canvas = FigureCanvasAgg(new_figure(3, 1, dpi=dpi))
        canvas.figure.add_artist(kind(0.1, 0.4, "queue_Жé=12 → j", size=8))
        canvas.draw()
        darkness = 255 - np.asarray(canvas.buffer_rgba())[..., 0]
        y, x = np.nonzero(darkness > 60)
        return [x.min(), x.max(), y.min(), y.max()], int(darkness.sum())

    (box, amount), (usual_box, usual_amount) = ink(Lettering), ink(Text)
    assert box == pytest.approx(usual_box, abs=dpi / 40)
    assert amount == pytest.approx(usual_amount, rel=0.05)


def test_a_figure_shows_itself_and_is_freed():
    figure = diagram(TRACE)
    picture, _ = figure._repr_png_()
    assert picture.startswith(b"\x89PNG")
    alive = weakref.ref(figure)
    del figure
    gc.collect()
    assert alive() is None


class Source(Device):
    def start_up(self):
        for job in range(2):
            DELAY(1)
            SEND("out", job)
        RESUME("go")


class Server(Device):
    done = 0

    def start_up(self):
        TRIGGER_THREAD(self.watch)
        CALL_THREAD(self.tick, 0.5)
        while True:
            RECEIVE("in")
            DELAY(4)
            self.done += 1

    def watch(self):
        WAIT("go")
        WAIT("never", timeout=5)

    def tick(self):
        LOG_EVENT("block", "mine")


class Bank(Device):
    teller = Resource(1)
    customers = 4

    def start_up(self):
        for number in range(self.customers):
            TRIGGER_THREAD(self.customer, number / 3)

    def customer(self):
        with self.teller:
            DELAY(2)


def simulated(until=12, customers=None):
    model = Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in", latency=0.25)
    if customers:
        model.add("bank", Bank, customers=customers)
    sim = Simulation(model)
    sim.run(until=until)
    return sim


def spans(figure, title):
    paths = [path for areas in drawn(figure, title) for path in areas.get_paths()]
    ends = (path.get_extents().intervalx for path in paths)
    return sorted(tuple(round(unfanned(figure, x), 2) for x in pair) for pair in ends)


def test_a_simulation_shows_when_each_thread_stood_blocked_and_on_what():
    figure = diagram(simulated(), axis="time")
    assert spans(figure, "delay") == [(0, 1), (1, 2), (1.25, 5.25), (5.25, 9.25)]
    assert spans(figure, "blocked: synchron") == [(0, 2), (2, 7)]
    first, still = spans(figure, "blocked: port")
    assert first == (0, 1.25) and still[0] == 9.25 and still[1] >= 12
    assert {"DELAY 4", "RECEIVE in", "WAIT never", "TIMEOUT", "done=2"} <= set(texts(figure))


def test_calls_resumes_and_waits_at_a_port():
    figure = diagram(simulated(), axis="time")
    ((left, right),) = spans(figure, "call")
    assert left < 0.5 < right
    assert {"tick()", "block mine"} <= set(texts(figure))
    assert arrows(figure, "resume") == [(2, 0, 2, 1)]
    assert arrows(figure) == [(1, 0, 1.25, 1), (2, 0, 2.25, 1)]
    assert arrows(figure, "waits at port") == [(2.25, 1, 5.25, 1)]


def test_threads_that_stand_together_get_tracks_of_their_own():
    figure = diagram(simulated(customers=4), axis="time", processors="bank")
    assert spans(figure, "blocked: resource") == [(0.33, 2), (0.67, 4), (1, 6)]
    (waits,) = drawn(figure, "blocked: resource")
    assert len({path.vertices[0, 1] for path in waits.get_paths()}) == 3
    crowd = diagram(simulated(customers=40, until=15), processors="bank")
    assert "threads not drawn" in " ".join(texts(crowd))


def test_the_latest_records_of_a_run_say_what_came_before():
    sim = simulated()
    trace = sim.recent_trace(9)
    figure = diagram(trace, axis="time")
    assert "earlier records not included" in " ".join(texts(figure))
    assert spans(figure, "blocked earlier") and not drawn(figure, "unmatched")


@given(
    st.floats(0, 14),
    st.sampled_from([None, 3, 40]),
    st.none() | st.integers(1, 60),
    st.sampled_from(["causal", "time", "realtime"]),
    st.none() | st.tuples(st.floats(2, 12), st.floats(1.2, 7)),
)
@settings(max_examples=30)
def test_simulations_are_legible_at_any_moment(until, customers, latest, axis, size):
    figure = diagram(simulated(until, customers).recent_trace(latest), axis=axis)
    if size:
        figure.set_size_inches(size)
    assert_legible(figure)
    assert all(x0 < x1 or axis != "causal" for x0, _, x1, _ in arrows(figure))


@pytest.mark.parametrize("name", ["p[0]", "node[12]", "w", "philosopher[4]", "rack/switch", "q[7]"])
def test_the_widest_name_fits_its_margin(name):
    figure = diagram(parse_sr(f"0 S P Processor {name}\n1 P P x 1"))
    assert name in [text.get_text() for text in figure.findobj(Text)]


def test_the_window_fits_what_the_filters_leave():
    low, high = diagram(TRACE, [], [], "pong").axes[0].get_xlim()
    first, last = sorted(TRACE.records.query("name == 'pong'").position)
    assert first - 1 < low < first and last < high < last + 1


AT_ONCE = """\
0 S P Processor A
1 P P LVT 1
1 P S B first 1
1 P S B second 2
1 P R B reply 3
2 P P LVT 2
0 S P Processor B
1 P P LVT 1
1 P R A first 1
1 P R A second 2
1 P S A reply 3
"""


@pytest.mark.parametrize("axis", ["time", "realtime"])
def test_the_messages_of_one_instant_have_an_arrow_and_a_label_each(axis):
    figure = diagram(parse_sr(AT_ONCE), axis=axis)
    (lines,) = drawn(figure, "message")
    ends = sorted((start[0], end[0]) for start, end in lines.get_segments())
    assert len(set(ends)) == 3 and all(sent < received for sent, received in ends)
    assert {arrow[::2] for arrow in arrows(figure)} == {(1, 1)}
    assert {"first 1", "second 2", "reply 3", "1", "2"} <= set(texts(figure))
    assert "1.1" not in texts(figure)  # it would stand under the instant 1
    assert_legible(figure)


@given(st.integers(0, 99), st.sampled_from(["time", "realtime"]), st.booleans())
@settings(max_examples=20)
def test_fanning_out_keeps_the_order_of_clocks_and_of_causes(seed, axis, run):
    trace = simulated(1 + seed / 9, 3).trace if run else random_trace(60, 3, seed)
    scene = diagram(trace, axis=axis).axes[0].get_axes_locator().painter.scene
    clock, x = trace.coordinates(axis), scene.selection.x
    for one, other in itertools.permutations(scene.rows, 2):
        if (clock[one], trace.position[one]) < (clock[other], trace.position[other]):
            assert x[one] < x[other]


@pytest.mark.parametrize(
    ("wanted", "lanes"),
    [
        ("client", ["client[0]", "client[1]"]),
        ("rack", ["rack[0]/host[0]", "rack[0]/switch", "rack[1]/host[0]"]),
        ("rack/host", ["rack[0]/host[0]", "rack[1]/host[0]"]),
        (["rack[1]", "clients"], ["rack[1]/host[0]", "clients"]),
    ],
)
def test_a_group_or_a_module_stands_for_its_devices(wanted, lanes):
    names = ["client[0]", "client[1]", "clients", "rack[0]/host[0]", "rack[0]/switch"]
    names.append("rack[1]/host[0]")
    trace = parse_sr("".join(f"0 S P Processor {name}\n1 P E a b\n" for name in names))
    assert [text for text in texts(diagram(trace, processors=wanted)) if text in names] == lanes


def test_events_and_threads_have_a_filter_each():
    sim = simulated()
    whole, quiet = diagram(sim, axis="time"), diagram(sim, axis="time", events=[])
    assert spans(quiet, "delay") == spans(whole, "delay") != []
    assert drawn(whole, "event") and not drawn(quiet, "event")
    watching = diagram(sim, axis="time", threads="watch")
    assert spans(watching, "blocked: synchron") == [(0, 2), (2, 7)]
    assert drawn(watching, "event") and not drawn(watching, "delay")
    assert not drawn(diagram(sim, threads=[]), "thread")


def test_a_window_may_be_open_at_an_end_and_says_when_it_misses_the_records():
    def limits(*window):
        return diagram(TRACE, window=window).axes[0].get_xlim()

    low, high = limits(None, None)
    assert (low, high) == diagram(TRACE).axes[0].get_xlim()
    assert (limits(5, None), limits(-np.inf, np.int64(5))) == ((5, high), (low, 5))
    for window in [(50, 60), (50, None), (None, -5)]:
        note = "nothing here: the records run from 1 to 5"
        assert note in " ".join(texts(diagram(TRACE, axis="time", window=window)))


@pytest.mark.parametrize("size", [(9, 4), (4, 3)])
def test_titles_and_axis_labels_have_room(size):
    figure = diagram(simulated())
    figure.set_size_inches(size)
    figure.suptitle("Lecture 3")
    figure.supxlabel("Below")
    for title in ("First", "Other"):
        figure.axes[0].set(title=title, xlabel="minutes", ylabel="devices")
        assert_legible(figure)
    picture = io.StringIO()
    figure.savefig(picture, format="svg")
    assert "minutes" in picture.getvalue() and "Simulated time" not in picture.getvalue()


def test_text_follows_the_font_size_that_the_figure_was_made_with():
    with rc_context({"font.size": 15}):
        figure = diagram(TRACE)
    assert_legible(figure)
    sizes = {text.get_text(): text.get_size() for text in figure.findobj(Text)}
    assert (sizes["load=3"], sizes["send"]) == (8 * 1.5, 7.5 * 1.5)
