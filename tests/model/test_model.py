import pickle
from collections import Counter

import networkx as nx
import pytest

from csimnb import *


class Node(Device):
    speed = 1
    jobs = []
    lock = Resource(1)
    shared = None


def one(**values):
    model = Model()
    model.add_many("node", Node, 3, **values)
    return model


def ports(model):
    return Simulation(model).links[["source", "target"]].values.tolist()


def test_each_device_and_each_simulation_has_its_own_copies():
    desk, given = Resource(1), Counter(a=1)
    model = one(shared={"desk": desk, "counts": given}, speed=each(lambda i: i * 10))
    sim, other = Simulation(model), Simulation(model)
    a, b = sim["node[0]"], sim["node[2]"]
    assert (b.name, b.index, b.speed) == ("node[2]", 2, 20)
    assert a.jobs is not b.jobs and a.lock is not b.lock and a.jobs is not Node.jobs
    assert a.shared["counts"] == given and a.shared["counts"] is not b.shared["counts"]
    assert a.shared["desk"] is b.shared["desk"]
    assert a.shared["desk"] not in (desk, other["node[0]"].shared["desk"])


def test_a_shared_resource_is_named_for_its_variable():
    names = Simulation(one(shared=Resource(2))).resources.name.tolist()
    assert names == ["node[0].lock", "shared", "node[1].lock", "node[2].lock"]


def test_with_values_changes_a_copy():
    model = one()
    model.connect("node[0].out", "node[1].in")
    changed = model.with_values({"node.speed": 2, "node[1].speed": 3, "node[0].out.latency": 4})
    changed = pickle.loads(pickle.dumps(changed))
    assert [Simulation(changed)[f"node[{i}]"].speed for i in range(3)] == [2, 3, 2]
    assert (changed.links[0].latency, model.links[0].latency) == (4, 0)
    assert Simulation(model)["node[1]"].speed == 1


def test_modules_nest_and_expose_ports():
    rack = Model()
    rack.add("switch", Node)
    rack.add("host", Node)
    rack.connect("host.out", "switch.in")
    rack.expose("next", "switch.up")
    rack.expose("previous", "switch.down")
    room = Model()
    room.add_many("rack", rack, 2, **{"host.speed": each(lambda i: i + 5)})
    room.connect_ring("rack")
    site = Model()
    site.add("room", room)
    assert Simulation(site)["room/rack[1]/host"].speed == 6
    assert ports(site)[1:3] == [
        ["room/rack[1]/host.out", "room/rack[1]/switch.in"],
        ["room/rack[0]/switch.up", "room/rack[1]/switch.down"],
    ]


@pytest.mark.parametrize("wrap", [False, True])
def test_a_mesh_is_the_grid_of_networkx(wrap):
    model = Model()
    model.add_many("n", Node, 12)
    model.connect_mesh("n", 4, wrap)
    edges = {frozenset((divmod(link.source, 4), divmod(link.target, 4))) for link in model.links}
    assert edges == set(map(frozenset, nx.grid_2d_graph(3, 4, periodic=wrap).edges))


def test_a_graph_names_ports_after_neighbours():
    model, directed = one(), one()
    model.connect_graph("node", nx.Graph([(2, 0, {"latency": 3}), (0, 1)]), latency=1)
    assert [(link.source, link.out_port, link.latency) for link in model.links] == [
        (2, "node[0]", 3),
        (0, "node[1]", 1),
    ]
    directed.connect_graph("node", nx.DiGraph([("a", "b"), ("b", "a"), ("b", "c")]))
    assert ports(directed)[1] == ["node[1].node[0]", "node[0].from:node[1]"]


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda m: m.add("x", Node, sped=2), "no variable 'sped'. Did you mean 'speed'"),
        (lambda m: m.add("x", "Node"), "not a device type"),
        (lambda m: m.add("x", Node()), "Pass the type itself"),
        (lambda m: m.add(Node, "x"), "name comes first"),
        (lambda m: m.add("node", Node), "already has 'node'"),
        (lambda m: m.add_many("x", Node, 10**9), "up to 50,000,000 devices"),
        (lambda m: m.add_many("x", Node, 2.5), "whole number"),
        (lambda m: m.connect("nod[1].a", "node[2].a"), r"Did you mean 'node\[1\]'"),
        (lambda m: m.connect("node.a", "node[2].a"), r"counted from node\[0\]"),
        (lambda m: m.connect("node[1].a", "node[3].a"), r"no device 'node\[3\]'"),
        (lambda m: m.connect("node[2].a", "node[1].previous"), r"already linked, to node\[0\].x"),
        (lambda m: m.connect("node[1]", "node[2].a"), "device.port"),
        (lambda m: m.connect("node[1].a", "node[2].a", "simplex"), "Did you mean 'smplx'"),
        (lambda m: m.connect("node[1].a", "node[2].a", queue=0), "queue must be"),
        (lambda m: m.connect("node[1].a", "node[2].a", rate=0), "rate must be"),
        (lambda m: m.connect("node[1].a", "node[2].a", latency=-1), "latency must be"),
        (lambda m: m.connect_ring("node"), "already linked"),
        (lambda m: m.connect_mesh("node", 2), "do not fill rows"),
        (lambda m: m.with_values({"node.sped": 1}), "Did you mean 'speed'"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(mistake, advice):
    model = one()
    model.connect("node[0].x", "node[1].previous")
    with pytest.raises(ModelError, match=advice):
        mistake(model)
    assert repr(model) == "<Model: 3 Node; 1 link>"


def test_a_variable_with_no_default_must_be_given():
    class Needy(Device):
        rate: float

    model = Model()
    model.add("a", Needy)
    with pytest.raises(ModelError, match=r"Needy\.rate has no value"):
        Simulation(model)
    assert Simulation(model.with_values({"a.rate": 2}))["a"].rate == 2


def test_calling_a_routine_where_it_should_be_passed_is_caught_at_definition():
    with pytest.raises(ModelError, match=r"Spinner.state2, line \d+: self.state2\(…\) runs"):

        class Spinner(Device):
            def state2(self):
                CALL_THREAD(self.state2(), 10)

    class Chooser(Device):
        def choose(self):
            return halt

        def start_up(self):
            CALL_THREAD(self.choose(), 10)


def simpy_style(self):
    yield DELAY(1)


async def asyncio_style(self):
    pass


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"serve": simpy_style}, "uses yield or async"),
        ({"serve": asyncio_style}, "uses yield or async"),
        ({"startup": lambda self: None}, "Did you mean start_up"),
        ({"__init__": lambda self: None}, "would never run"),
        ({"name": "x"}, "already has self.name"),
    ],
)
def test_mistakes_in_a_type(body, advice):
    with pytest.raises(ModelError, match=advice):
        type("Wrong", (Device,), body)


def test_changing_a_copy_leaves_the_earlier_copies_alone():
    first = one().with_values({"node[1].speed": 5})
    second = first.with_values({"node[1].speed": 6, "node[2].speed": 7})
    third = second.with_values({"node.speed": 8, "node[0].speed": 9})
    speeds = [
        [node.speed for node in Simulation(it)["node"]] for it in (one(), first, second, third)
    ]
    assert speeds == [[1, 1, 1], [1, 5, 1], [1, 6, 7], [9, 8, 8]]


def test_a_shape_that_fails_part_way_frees_its_ports():
    model = one()
    model.connect("node[2].next", "node[0].spare")
    with pytest.raises(ModelError, match="already linked"):
        model.connect_ring("node")
    model.connect("node[0].next", "node[1].previous")
    assert len(model.links) == 2


def test_a_shape_is_the_same_as_its_links_one_by_one():
    shaped, by_hand = Model(), Model()
    for model in (shaped, by_hand):
        model.add("first", Node)
        model.add_many("node", Node, 5)
    graph = nx.path_graph(5)
    graph.edges[1, 2]["latency"] = 9
    shaped.connect_graph("node", graph, latency=2)
    for i, latency in enumerate([2, 9, 2, 2]):
        near, far = f"node[{i}]", f"node[{i + 1}]"
        by_hand.connect(f"{near}.{far}", f"{far}.{near}", "fdplx", latency=latency)
    assert shaped.links == by_hand.links
