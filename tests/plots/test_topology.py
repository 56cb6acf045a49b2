import io
import xml.etree.ElementTree as ET
from itertools import combinations, pairwise

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from csimnb import *
from csimnb.plots.style import BLUE, GREEN, ORANGE, VERMILION, new_figure
from csimnb.plots.topology import topology
from csimnb.plots.topology.scene import ACTIVE, QUEUE, STUCK, Scene, model_picture
from csimnb.plots.topology.shapes import Box, Label, Line, overlap
from csimnb.plots.topology.svg import to_svg


class Node(Device):
    pass


class Listener(Device):
    def start_up(self):
        RECEIVE("previous")


class Diner(Device):
    left = right = None

    def start_up(self):
        with self.left:
            DELAY(1)
            with self.right:
                DELAY(1)


def nodes(count, kind=Node):
    model = Model()
    model.add_many("n", kind, count)
    return model


def ring(count, kind=Node):
    model = nodes(count, kind)
    model.connect_ring("n")
    return model


def mesh(rows, columns, wrap=False):
    model = nodes(rows * columns)
    model.connect_mesh("n", columns, wrap=wrap)
    return model


def racks(count):
    rack = Model()
    rack.add("switch", Node)
    rack.add_many("host", Node, 2)
    for host in range(2):
        rack.connect(f"switch.p{host}", f"host[{host}].net", "fdplx")
    rack.expose("up", "switch.up")
    model = Model()
    model.add("core", Node)
    model.add_many("rack", rack, count)
    for index in range(count):
        model.connect(f"core.down{index}", f"rack[{index}].up", "fdplx")
    return model


def table(count):
    forks = [Resource(name=f"fork{index}") for index in range(count)]
    model = Model()
    left, right = each(lambda i: forks[i]), each(lambda i: forks[(i + 1) % count])
    model.add_many("n", Diner, count, left=left, right=right)
    return model


def boxes(picture):
    """Those of devices, resources and modules, by name."""
    return {
        shape.tip: shape
        for shape in picture.shapes
        if isinstance(shape, Box) and shape.size.imag > 20
    }


def words(picture):
    return [shape.text for shape in picture.shapes if isinstance(shape, Label)]


def lines(picture):
    return [shape for shape in picture.shapes if isinstance(shape, Line) and not shape.filled]


def arrows(picture, colour):
    """The names of the boxes at the two ends of each arrow of that colour."""

    def at(point):
        (name,) = (n for n, box in boxes(picture).items() if overlap(box, Box(point, 4 + 4j)))
        return name

    return {(at(ln.points[0]), at(ln.points[-1])) for ln in lines(picture) if ln.colour == colour}


def assert_legible(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    shown = [text for text in figure.findobj(Text) if text.get_text()]
    extents = [(text.get_text(), text.get_window_extent(renderer)) for text in shown]
    for text, extent in extents:
        assert figure.bbox.contains(*extent.min) and figure.bbox.contains(*extent.max), text
    for (one, here), (other, there) in combinations(extents, 2):
        assert not here.padded(-1).overlaps(there.padded(-1)), (one, other)


def test_a_pipeline_runs_left_to_right_in_whatever_order_it_was_added():
    model = Model()
    for name in ("sink", "source", "server"):
        model.add(name, Node)
    model.connect("server.done", "sink.drain")
    model.connect("source.jobs", "server.in")
    picture = model_picture(model)
    places = [boxes(picture)[name].centre for name in ("source", "server", "sink")]
    assert all(a.real < b.real and a.imag == b.imag for a, b in pairwise(places))
    assert {"jobs", "in", "done", "drain", "Node"} <= set(words(picture))


@pytest.mark.parametrize("count", [3, 4, 7, 16])
def test_a_ring_is_a_convex_round(count):
    places = [boxes(model_picture(ring(count)))[f"n[{i}]"].centre for i in range(count)]
    sides = [b - a for a, b in pairwise([*places, *places[:2]])]
    assert all((b / a).imag > 0 for a, b in pairwise(sides))


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (3, 4), (5, 3)])
def test_a_mesh_is_a_grid(rows, columns, wrap):
    found = boxes(model_picture(mesh(rows, columns, wrap)))
    places = [found[f"n[{i}]"].centre for i in range(rows * columns)]
    xs, ys = sorted({p.real for p in places}), sorted({p.imag for p in places})
    assert places == [complex(x, y) for y in ys for x in xs]
    assert len(xs) == columns


def centres(model, count):
    found = boxes(model_picture(model))
    return [found[f"n[{i}]"].centre for i in range(count)], found


@pytest.mark.parametrize("watched", [1, 2, 6])
@pytest.mark.parametrize("direction", ["smplx", "fdplx"])
def test_a_ring_stays_a_ring_with_a_monitor(watched, direction):
    model = ring(6)
    model.add("monitor", Node)
    for index in range(watched):
        model.connect(f"n[{index}].log", f"monitor.in{index}", direction)
    places, found = centres(model, 6)
    sides = [b - a for a, b in pairwise([*places, *places[:2]])]
    assert all((b / a).imag > 0 for a, b in pairwise(sides))
    assert (abs(found["monitor"].centre - sum(places) / 6) < 1) == (watched == 6)
    assert_legible(topology(model))


@pytest.mark.parametrize("fed", [0, 4, 5])
def test_a_mesh_stays_a_grid_with_a_source(fed):
    model = mesh(3, 4)
    model.add("source", Node)
    model.connect("source.out", f"n[{fed}].inject")
    places, found = centres(model, 12)
    xs, ys = sorted({p.real for p in places}), sorted({p.imag for p in places})
    assert places == [complex(x, y) for y in ys for x in xs]
    assert not any(overlap(*pair) for pair in combinations(found.values(), 2))


@pytest.mark.parametrize("count", [17, 30, 31, 61, 97, 100])
def test_a_long_ring_has_straight_links_that_never_cross(count):
    places, found = centres(ring(count), count)
    assert not any(overlap(*pair) for pair in combinations(found.values(), 2))
    assert all(len(line.points) == 2 for line in lines(model_picture(ring(count))))
    for (a, b), (c, d) in combinations(pairwise([*places, places[0]]), 2):
        parts_first = ((a - c) / (d - c)).imag * ((b - c) / (d - c)).imag < -1e-9
        assert not (parts_first and ((c - a) / (b - a)).imag * ((d - a) / (b - a)).imag < -1e-9)


@pytest.mark.parametrize(
    "graph", [nx.cycle_graph(100), nx.balanced_tree(2, 5), nx.ladder_graph(50)]
)
def test_a_hundred_devices_keep_their_text_at_full_size(graph):
    model = nodes(len(graph))
    model.connect_graph("n", graph)
    figure = topology(model)
    assert figure.get_figwidth() < 14
    assert min(text.get_size() for text in figure.axes[0].texts) == pytest.approx(7.5)


def test_it_follows_the_figures_size_and_font_and_makes_room_for_headings():
    with rc_context({"font.size": 20}):
        assert topology(ring(3)).axes[0].texts[0].get_size() == pytest.approx(15)
    figure = topology(mesh(3, 4))
    figure.set_size_inches(3, 2)
    figure.suptitle("Lecture 3")
    figure.axes[0].set(title="A mesh", xlabel="columns", ylabel="rows")
    assert_legible(figure)
    assert figure.axes[0].axison


def test_a_module_is_framed_with_its_own_devices_only():
    found = boxes(model_picture(racks(3)))
    for index in range(3):
        frame = found[f"rack[{index}]"]
        inside = {name for name, box in found.items() if box is not frame and overlap(box, frame)}
        assert inside == {f"rack[{index}]/{name}" for name in ("switch", "host[0]", "host[1]")}


def test_parallel_links_and_self_links_stay_apart_and_show_their_direction():
    model = nodes(2)
    model.connect("n[0].a", "n[1].a")
    model.connect("n[1].b", "n[0].b", "fdplx")
    model.connect("n[0].c", "n[1].c", "hdplx")
    model.connect("n[1].d", "n[1].e")
    model.connect("n[1].f", "n[1].g")
    picture = model_picture(model)
    middles = [sum(line.points) / len(line.points) for line in lines(picture)]
    assert len(middles) == 5 and all(abs(a - b) > 8 for a, b in combinations(middles, 2))
    assert [line.dashed for line in lines(picture)] == [False, False, True, False, False]
    assert sum(isinstance(shape, Line) and shape.filled for shape in picture.shapes) == 7
    assert {"d → e", "f → g"} <= set(words(picture))


@settings(max_examples=40)
@given(
    st.integers(1, 9),
    st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8), st.booleans()), max_size=14),
)
def test_any_model_is_drawn_whole_with_nothing_overlapping(count, links):
    model = nodes(count)
    for at, (source, target, both) in enumerate(links):
        ends = f"n[{source % count}].out{at}", f"n[{target % count}].in{at}"
        model.connect(*ends, "fdplx" if both else "smplx")
    picture = model_picture(model)
    assert picture == model_picture(model.copy())
    assert len(boxes(picture)) == count
    assert not any(overlap(*pair) for pair in combinations(boxes(picture).values(), 2))
    assert arrows(picture, "#666666") == {
        (f"n[{source % count}]", f"n[{target % count}]") for source, target, _ in links
    }
    assert_legible(topology(model))


@pytest.mark.parametrize("graph", [nx.star_graph(40), nx.path_graph(30), nx.complete_graph(9)])
def test_larger_graphs_are_legible(graph):
    model = nodes(len(graph))
    model.connect_graph("n", graph)
    assert_legible(topology(model))


def test_large_groups_are_folded_and_the_picture_says_so():
    picture = model_picture(nodes(1_000_000))
    assert words(picture) == ["n[*]", "1,000,000 Node"]
    assert picture.notes == ["1,000,000 devices are folded into stacks."]
    assert "next → previous: 5,000 links" in words(model_picture(ring(5000)))
    assert {"core", "rack[*]", "200 Node", "400 Node", "400 links"} <= set(
        words(model_picture(racks(200)))
    )


def test_a_tangle_of_links_is_folded_too():
    model = nodes(60)
    model.connect_graph("n", nx.complete_graph(60))
    assert words(model_picture(model))[-3:] == ["n[1], … → n[0], …: 1,770 links", "n[*]", "60 Node"]


def test_devices_added_one_by_one_are_folded_by_type():
    model = Model()
    model.add("odd", Listener)
    for index in range(500):
        model.add(f"gate{index}", Node)
    assert words(model_picture(model)) == ["odd", "Listener", "*", "500 Node"]


def test_users_text_stays_text():
    model = Model()
    model.add("$\\frac$<b>&", Node)
    figure = topology(model)
    figure.savefig(io.BytesIO(), format="png")
    assert figure.axes[0].texts[0].get_text() == "$\\frac$<b>&"
    assert ET.fromstring(to_svg(model_picture(model).shapes)).find("text").text == "$\\frac$<b>&"


def test_it_fits_given_axes():
    figure = new_figure(4, 3)
    assert topology(mesh(3, 4), ax=figure.add_subplot()) is figure
    assert_legible(figure)


@pytest.mark.parametrize("layout", ["constrained", "tight", "none"])
def test_it_takes_turns_with_a_diagram_on_the_same_axes(layout):
    sim = Simulation(ring(3, Listener))
    sim.run()
    figure = new_figure(6, 4, layout=layout)
    ax = figure.add_subplot()
    for draw in (topology, diagram, topology):
        ax.clear()
        draw(sim, ax=ax)
        ax.set_title("A ring")
        figure.savefig(io.BytesIO(), format="svg", bbox_inches="tight")
        assert_legible(figure)


def test_nothing_to_draw():
    assert topology(Model()).axes[0].texts[0].get_text() == "The model has no devices."
    assert topology(Simulation(nodes(0))).axes[0].texts[0].get_text() == "Time 0."
    with pytest.raises(ModelError, match="draws a Model or a Simulation, not 3"):
        topology(3)


def test_a_simulation_shows_the_active_device_and_the_messages(pair):
    def send(self):
        for job in "pqr":
            SEND("out", job)
            DELAY(1)
        DELAY(0.5)

    sim = pair(send, lambda self: DELAY(9), latency=2)
    sim.run(until=3.5)
    picture = Scene(sim).picture()
    start, end = lines(picture)[0].points
    (dot,) = (s for s in picture.shapes if isinstance(s, Box) and s.fill == BLUE)
    (badge,) = (s for s in picture.shapes if isinstance(s, Box) and s.fill == QUEUE)
    assert (dot.tip, badge.tip) == ("r", "2 at port in")
    assert start.real < dot.centre.real < badge.centre.real < end.real
    assert [name for name, box in boxes(picture).items() if box.fill == ACTIVE] == ["a"]
    assert_legible(topology(sim))


def test_a_resource_shows_who_holds_it_and_who_queues():
    model = Model()
    model.add_many("n", Diner, 3, left=Resource(name="pot"), right=Resource(9, name="spoons"))
    sim = Simulation(model)
    sim.run(until=0.5)
    picture = Scene(sim).picture()
    assert arrows(picture, GREEN) == {("pot", "n[0]")}
    assert arrows(picture, ORANGE) == {("n[1]", "pot"), ("n[2]", "pot")}
    assert {"1 of 1, 2 wait", "0 of 9"} <= set(words(picture))


def test_a_deadlock_of_ports_is_drawn():
    sim = Simulation(ring(3, Listener))
    sim.run()
    picture = Scene(sim).picture()
    assert arrows(picture, VERMILION) == {("n[0]", "n[2]"), ("n[2]", "n[1]"), ("n[1]", "n[0]")}
    assert all(box.fill == STUCK for box in boxes(picture).values())
    assert_legible(topology(sim))


def test_a_deadlock_of_resources_is_drawn_through_them():
    sim = Simulation(table(3))
    sim.run()
    holds = {(f"fork{i}", f"n[{i}]") for i in range(3)}
    waits = {(f"n[{i}]", f"fork{(i + 1) % 3}") for i in range(3)}
    assert arrows(Scene(sim).picture(), VERMILION) == holds | waits
    assert_legible(topology(sim))


def test_a_deadlock_is_taken_out_of_its_fold():
    model = nodes(1000, Listener)
    model.connect("n[700].next", "n[701].previous")
    model.connect("n[701].next", "n[700].previous")
    for index in {*range(1000)} - {700, 701}:
        model.add(f"idle{index}", Node)
        model.connect(f"idle{index}.out", f"n[{index}].previous")
    sim = Simulation(model)
    sim.run()
    picture = Scene(sim).picture()
    assert arrows(picture, VERMILION) == {("n[700]", "n[701]"), ("n[701]", "n[700]")}
    assert "998 Listener" in words(picture)
