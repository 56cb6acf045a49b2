from math import inf

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import *
from csimnb.model.topology import parse_topology


class Node(Device):
    speed = 1
    label = ""


CLEAN = """\
a = Node(speed=2)
b = Node
a out b in fdplx 4 20 0.5 latency=2
"""


def parse(text, **names):
    return parse_topology(text, {"Node": Node, **names})


def parts(model):
    return model.roster.groups, model.links


def test_the_text_is_the_same_as_the_calls():
    model = Model()
    model.add("a", Node, speed=2)
    model.add("b", Node)
    model.connect("a.out", "b.in", "fdplx", 4, 20, 0.5, 2)
    assert parts(parse(CLEAN)) == parts(model)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n\t"),
        CLEAN.replace("\n", ";\n"),
        CLEAN.replace("\n", " # it's (a comment\n"),
        CLEAN.replace("\n", " /* it's a\n # (comment */ "),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace(" ", "/**/"),
        CLEAN.replace(" = ", "="),
        CLEAN.replace("=", " = "),
        CLEAN.replace("(speed=2)", "(\n    speed=4 // 2,  # halved\n)"),
        CLEAN.replace("fdplx", "FDPLX").replace("latency", "Latency"),
        CLEAN.replace("fdplx 4 20 0.5", "overhead=.5 rate=2e1 direction=fdplx queue=4"),
        CLEAN.replace("fdplx 4 20 0.5", "way n (n * 5) max(0, 2 / n)"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\n".join(CLEAN.splitlines()[i] for i in (2, 0, 1)),
        "DEFINE_DEVICE_INSTANCES:\n a = Node(speed=2)\n b = Node\nEND_DEFINE_DEVICE_INSTANCES.\n"
        "define_topology: a out b in fdplx 4 20 0.5 latency=2\nend_define_topology",
    ],
)
def test_ways_of_writing_one_model(text):
    assert parts(parse(text, n=4, way="fdplx")) == parts(parse(CLEAN))


@pytest.mark.parametrize("rest", ["", "smplx", "* * * *", "smplx inf INF 0", "queue=* latency=*"])
def test_defaults(rest):
    (link,) = parse(f"a = Node\na out a in {rest}").links
    assert link[4:] == ("smplx", inf, inf, 0, 0, None)


def test_strings_keep_their_spaces_and_comment_signs():
    (group,) = parse("""a = Node(label="a  #b /* (' */")""").roster.groups
    assert group.values == {"label": "a  #b /* (' */"}


def test_groups_and_computed_indexes():
    model = parse("n[k + 1] = Node(speed=each(lambda i: i * k))\nn[k // 2] out n[k] in", k=4)
    assert Simulation(model)["n[4]"].speed == 16
    assert model.links[0][:4] == (2, "out", 4, "in")


@pytest.mark.parametrize(
    ("row", "connect"),
    [
        ("ring n latency=1", lambda model: model.connect_ring("n", latency=1)),
        ("RING n hdplx 2", lambda model: model.connect_ring("n", direction="hdplx", queue=2)),
        ("mesh n 3", lambda model: model.connect_mesh("n", 3)),
        ("mesh n columns=2 Wrap * 5", lambda model: model.connect_mesh("n", 2, True, queue=5)),
        ("mesh n 2 wrap=False", lambda model: model.connect_mesh("n", 2)),
        (
            "graph n nx.star_graph(5)",
            lambda model: model.connect_graph("n", networkx.star_graph(5)),
        ),
    ],
)
def test_shapes(row, connect):
    model = Model()
    model.add_many("n", Node, 6)
    connect(model)
    assert parts(parse(f"n[6] = Node\n{row}", nx=networkx)) == parts(model)


def test_a_device_may_be_called_ring():
    assert len(parse("ring = Node\nmesh[4] = Node\nring out mesh[0] in\nmesh mesh 2").links) == 5


def test_modules():
    rack = parse("hub = Node\npc[2] = Node\nexpose next hub.up\nexpose previous pc[2 - 1].down")
    model = parse(
        "one = rack(**{'hub.speed': 5})\nrow[3] = rack\nmade = make()\nring row\n"
        "one next row[3 - 1]/pc[1 - 1] in",
        rack=rack,
        make=lambda: rack,
    )
    simulation = Simulation(model)
    assert (simulation["one/hub"].speed, simulation["made/hub"].speed) == (5, 1)
    assert list(zip(simulation.links.source, simulation.links.target, strict=True))[2:] == [
        ("row[2]/hub.up", "row[0]/pc[1].down"),
        ("one/hub.up", "row[2]/pc[0].in"),
    ]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("c = Nod", "no device type 'Nod'. Did you mean 'Node'?"),
        ("c = Node(sped=1)", "Did you mean 'speed'?"),
        ("c = Node(2)", "name each value"),
        ("c = Node(speed=rat)", "Did you mean 'rate'?"),
        ("c = Node(speed=1/0)", "ZeroDivisionError"),
        ("c = Node(speed=1", "never closed"),
        ("c = Node)", "closes no bracket"),
        ("c = Node Node", "cannot read"),
        ("c = rate", "not a device type"),
        ("c =", "cannot read"),
        ("c[-1] = Node", "whole number"),
        ("a = Node", "already has 'a'"),
        ("/* a out b in", "never ends"),
        ("a out b", "four columns"),
        ("c,d = Node", "a row of its own"),
        ("a out -> b in", "no arrow"),
        ("a.out -> b.in", "no arrow"),
        ("for i in range(3):", "model.connect"),
        ("a.out b.in queue=1 rate=2", "four columns"),
        ("a.out b.in smplx 4", "space, not a dot"),
        ("My model", "#"),
        ("from port to port direction queue rate overhead", "#"),
        ("a out bb in", "no device 'bb'. Did you mean 'b'?"),
        ("a out b in smplex", "Did you mean 'smplx'?"),
        ("a out b in 4", "not a direction"),
        ("a out b in smplx 0", "queue must be"),
        ("a out b in smplx 4 0,5", "decimal point"),
        ("a out b in smplx 4 1 2 3", "latency=2"),
        ("a out b in queue=1 2", "in no column"),
        ("a out b in smplx 1 queue=2", "given twice"),
        ("a out b in latncy=1", "Did you mean 'latency'?"),
        ("a out a out", "to itself"),
        ("rign a", "Did you mean 'ring'?"),
        ("ring a", "not a group"),
        ("mesh a", "mesh node 10"),
        ("expose a.out", "expose uplink"),
    ],
)
def test_a_bad_row_is_named(row, words):
    with pytest.raises(ModelError) as error:
        parse(f"a = Node /* two\nlines */\nb = Node(\n)\n{row}", rate=1)
    assert str(error.value).startswith("Topology, line 5: ")
    assert words in str(error.value)


WORDS = ["a", "b[2]", "b[0]", "Node", "out", "in", "ring", "mesh", "graph", "expose", "wrap", "1"]


@given(st.lists(st.sampled_from([*WORDS, *"   \n\n=*()[]#'.,;\0", "/*", "*/", "queue="])))
def test_any_text_gives_a_model_or_names_a_line(words):
    try:
        assert isinstance(parse("".join(words)), Model)
    except ModelError as error:
        assert str(error).startswith("Topology, line ")
