"""Links that lose, duplicate, delay and drop, and BROADCAST."""

import copy
import json
import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from csimnb import (
    BROADCAST,
    CALL_ON_SEND,
    CSIM_TIME,
    DELAY,
    HEAL,
    INTERRUPT,
    PARTITION,
    RECEIVE,
    RECEIVE_ALL_PORTS,
    SEND,
    TIMEOUT,
    TRIGGER_THREAD,
    Device,
    Interrupted,
    Model,
    ModelError,
    Simulation,
    parse_topology,
    thread_advice,
)


class Source(Device):
    count = 10
    gap = 1

    def start_up(self):
        for number in range(1, self.count + 1):
            SEND("out", number)
            DELAY(self.gap)


class Sink(Device):
    got = []

    def start_up(self):
        while True:
            self.got.append(RECEIVE_ALL_PORTS())


def pair(count=10, gap=1, **link):
    model = Model()
    model.add("a", Source, count=count, gap=gap)
    model.add("b", Sink)
    model.connect("a.out", "b.in", **link)
    return model


def finished(model, **options):
    sim = Simulation(model, **options)
    assert sim.run().reason == "finished"
    return sim


def numbers(sim, device="b"):
    return [message.data for message in sim[device].got]


def arrivals(sim):
    return [(message.data, message.arrived) for message in sim["b"].got]


def jitter(random):
    return random.uniform(0, 5)


# Rates


def test_losses_and_duplicates_are_independent_trials_at_their_rates():
    sim = finished(pair(20_000, loss=0.2, duplicate=0.1), record=False)
    copies = np.bincount(numbers(sim), minlength=20_001)[1:]
    expected = np.array([0.2, 0.8 * 0.9, 0.8 * 0.1])
    assert stats.chisquare(np.bincount(copies), 20_000 * expected).pvalue > 0.001
    in_turn = np.bincount(3 * copies[::2] + copies[1::2])
    assert stats.chisquare(in_turn, 10_000 * np.outer(expected, expected).ravel()).pvalue > 0.001
    assert sim.links.lost[0] == sim.measures()["a.out.lost"] == (copies == 0).sum()


def test_an_unordered_link_delays_each_message_by_its_own_draw():
    link = {"latency": lambda r: r.expovariate(0.5), "ordered": False, "duplicate": 0.3}
    sim = finished(pair(5000, **link), record=False)
    delays = [message.arrived - message.sent for message in sim["b"].got]
    assert stats.kstest(delays, stats.expon(scale=2).cdf).pvalue > 0.001
    assert numbers(sim) != sorted(numbers(sim))


def test_on_an_ordered_link_a_message_waits_for_those_before_it():
    free = sorted(arrivals(finished(pair(200, latency=jitter, ordered=False))))
    held = arrivals(finished(pair(200, latency=jitter)))
    assert [number for number, _ in held] == list(range(1, 201))
    assert [time for _, time in held] == list(np.maximum.accumulate([time for _, time in free]))


@pytest.mark.parametrize(("load", "buffer"), [(0.8, 3), (1.5, 5), (1.2, 0)])
def test_a_drop_tail_port_is_an_mm1k_queue(load, buffer):
    class Poisson(Device):
        def start_up(self):
            for _ in range(30_000):
                DELAY(self.random.expovariate(load))
                SEND("out", length=self.random.expovariate(1))

    model = Model()
    model.add("a", Poisson)
    model.add("b", Sink)
    model.connect("a.out", "b.in", rate=1, buffer=buffer)
    link = finished(model, record=False).links.iloc[0]
    present = load ** np.arange(buffer + 2)
    present /= present.sum()
    assert link.dropped / link.sent == pytest.approx(present[-1], abs=0.012)
    assert link.utilization == pytest.approx(1 - present[0], abs=0.012)
    assert link.mean_queue == pytest.approx(present @ np.arange(buffer + 2), rel=0.04)


def test_a_buffer_holds_so_many_beside_the_one_on_the_wire():
    sim = finished(pair(6, gap=0, rate=1, buffer=2))
    assert arrivals(sim) == [(1, 1), (2, 2), (3, 3)]
    assert sim.links.loc[0, ["sent", "lost", "dropped", "queued"]].tolist() == [6, 0, 3, 0]
    assert numbers(finished(pair(6, gap=1, rate=1, buffer=0))) == [1, 2, 3, 4, 5, 6]


# Streams


def test_a_link_has_its_own_stream_keyed_by_the_seed():
    model = pair(100, loss=0.3, latency=jitter)
    larger = Model()
    larger.add("c", Source)
    larger.add("a", Source, count=100)
    larger.add("d", Sink)
    larger.add("b", Sink)
    larger.connect("c.out", "d.in", loss=0.3, latency=jitter)
    larger.connect("a.out", "b.in", loss=0.3, latency=jitter)
    assert arrivals(finished(model, seed=1)) == arrivals(finished(larger, seed=1))
    assert numbers(finished(model, seed=1)) != numbers(finished(model, seed=2))


def test_a_higher_chance_loses_the_same_messages_and_more():
    few, many = (set(arrivals(finished(pair(300, loss=p, latency=jitter)))) for p in (0.1, 0.3))
    assert many < few < set(arrivals(finished(pair(300, latency=jitter))))


@pytest.mark.parametrize("ordered", [True, False])
def test_the_faults_of_a_run_repeat_it_and_can_be_left_out_one_by_one(ordered):
    model = pair(40, loss=0.1, duplicate=0.1, latency=jitter, ordered=ordered)
    more = [{"kind": "loss", "among": ["a", "b"], "chance": 0.1}]
    sim = finished(model, faults=more, record=False)
    faults = json.loads(json.dumps(sim.faults))
    again = finished(model, faults=[{"kind": "exact"}, *faults])
    assert (arrivals(again), again.faults) == (arrivals(sim), faults)
    assert {fault["kind"] for fault in faults} == {"loss", "duplicate"}
    for fault in faults:
        without = finished(model, faults=[{"kind": "exact"}, *(f for f in faults if f != fault)])
        others = [
            [one for one in arrivals(s) if one[0] != fault["message"]] for s in (sim, without)
        ]
        assert others[0] == others[1]
        assert numbers(without).count(fault["message"]) == 1


def test_chances_among_devices_add_to_a_link_s_own_and_spare_other_links():
    among = {"kind": "loss", "among": ["a", "b"], "chance": 0.5}
    sim = finished(pair(4000, loss=0.5), faults=[among], record=False)
    assert stats.binomtest(int(sim.links.lost[0]), 4000, 0.75).pvalue > 0.001
    assert len(numbers(finished(pair(), faults=[among | {"among": "a"}]))) == 10


def test_the_list_of_faults_is_bounded_and_says_so():
    sim = finished(pair(100_050, gap=0.5, loss=1), record=False)
    with pytest.warns(UserWarning, match="last 50 losses"):
        assert len(sim.faults) == 100_000


# Places


@pytest.mark.parametrize("link", [{"loss": 0.5}, {"duplicate": 0.5}, {"rate": 1, "buffer": 0}])
@pytest.mark.parametrize("latency", [0, 2])
def test_a_limited_queue_gets_every_place_back(link, latency):
    row = finished(pair(50, gap=0, queue=2, latency=latency, **link)).links.iloc[0]
    assert (row.sent, row.queued) == (50, 0)


def test_a_warm_up_resets_the_counts():
    sim = Simulation(pair(loss=1))
    sim.run(until=3.5)
    sim.reset_stats()
    sim.run()
    assert sim.links.loc[0, ["sent", "lost"]].tolist() == [6, 6]


# Senders and broadcasts


def star(hub, leaf=Sink, **link):
    model = Model()
    model.add("hub", hub)
    model.add_many("leaf", leaf, 3)
    for index in range(3):
        model.connect(f"hub.p{index}", f"leaf[{index}].in", **link)
    return model


def test_a_message_names_its_sender_even_when_copied():
    message = finished(pair(duplicate=1))["b"].got[1]
    copies = message, copy.deepcopy(message), pickle.loads(pickle.dumps(message))
    assert [one.sender for one in copies] == ["a"] * 3


def test_a_broadcast_goes_to_every_port_or_to_those_listed():
    class Hub(Device):
        def start_up(self):
            BROADCAST("all")
            BROADCAST("two", ["p0", "p2", "p0"], length=3, type="news")
            BROADCAST("one", "p1")
            BROADCAST("none", [])

    sim = finished(star(Hub))
    got = [numbers(sim, f"leaf[{index}]") for index in range(3)]
    assert got == [["all", "two"], ["all", "one"], ["all", "two"]]
    assert [(one.type, one.length) for one in sim["leaf[2]"].got] == [("p2", 1), ("news", 3)]


class Slow(Device):
    got = []

    def start_up(self):
        while True:
            DELAY(self.index + 1)
            self.got.append(RECEIVE("in"))


@pytest.mark.parametrize("stackless", [True, False])
def test_a_broadcast_waits_for_room_on_all_its_links(stackless):
    class Hub(Device):
        log = []

        def start_up(self):
            BROADCAST(1)
            self.log.append((BROADCAST("late", timeout=2.5), CSIM_TIME()))
            other = TRIGGER_THREAD(self.other)
            DELAY(0.25)
            INTERRUPT(other)
            TRIGGER_THREAD(self.other)
            self.log.append((BROADCAST(2), CSIM_TIME()))

        def other(self):
            try:
                BROADCAST(3)
            except Interrupted:
                return

    sim = finished(star(Hub, Slow, queue=1), stackless=stackless)
    assert sim["hub"].log == [(TIMEOUT, 2.5), (True, 3)]
    assert [numbers(sim, f"leaf[{index}]") for index in range(3)] == [[1, 2, 3]] * 3
    assert sim.peak_stacks == 0 or not stackless


def test_a_call_can_broadcast_with_the_place_that_started_it():
    class Hub(Device):
        def start_up(self):
            CALL_ON_SEND(self.tell, None, "p1")

        def tell(self):
            BROADCAST("hello")

    assert finished(star(Hub, queue=1)).links.sent.tolist() == [1, 1, 1]


def test_devices_that_broadcast_into_full_links_are_a_deadlock():
    class Talker(Device):
        def start_up(self):
            BROADCAST("first")
            BROADCAST("second")
            RECEIVE_ALL_PORTS()

    model = Model()
    model.add_many("node", Talker, 2)
    model.connect("node[0].p", "node[1].p", "fdplx", queue=1)
    sim = Simulation(model)
    stop = sim.run()
    assert (stop.reason, len(stop.cycle)) == ("deadlock", 2)
    assert thread_advice(sim).source.tolist() == ['BROADCAST("second")']


# Partitions


def test_a_partition_loses_what_is_sent_or_arrives_while_it_stands():
    class Chaos(Device):
        def start_up(self):
            DELAY(2.25)
            PARTITION("a", ["b"])
            DELAY(3)
            HEAL()

    model = pair(latency=0.5)
    given = {"kind": "partition", "groups": [["a"], ["b"]], "at": 2.25, "until": 5.25}
    injected = finished(model, faults=[given])
    model.add("chaos", Chaos)
    assert numbers(finished(model)) == numbers(injected) == [1, 2, 7, 8, 9, 10]
    assert (injected.links.lost[0], injected.faults) == (4, [given])


def test_partitions_overlap_and_spare_devices_in_no_group():
    class Hub(Device):
        def start_up(self):
            for time in range(4):
                BROADCAST(time)
                DELAY(1)

    faults = [
        {"kind": "partition", "groups": ["hub", "leaf[0]"], "at": 0, "until": 2},
        {"kind": "partition", "groups": [["hub"], ["leaf[0]", "leaf[1]"]], "at": 1, "until": 3},
    ]
    sim = Simulation(star(Hub), faults=faults)
    sim.run(until=2)
    assert sim.partitions == [[["hub"], ["leaf[0]", "leaf[1]"]]]
    sim.run()
    assert [numbers(sim, f"leaf[{index}]") for index in range(3)] == [[3], [0, 3], [0, 1, 2, 3]]


# Declaring


def test_every_way_of_declaring_links_takes_the_keywords():
    link = {"latency": jitter, "loss": 0.1, "duplicate": 0.2, "ordered": False, "buffer": 3}
    text = "rate=2 latency=(lambda r: 1) Loss=0.1 duplicate = 0.2 ordered=false buffer=3"
    names = {"Sink": Sink, "jitter": jitter, "graph": nx.path_graph(4)}
    models = []
    for row in ("n[0] out n[1] in", "ring n", "mesh n 2", "graph n graph"):
        written = f"n[4] = Sink\n{row} {text.replace('(lambda r: 1)', 'jitter')}"
        models.append(parse_topology(written, names))
    models.append(pair(rate=2).with_values({f"a.out.{key}": one for key, one in link.items()}))
    models.append(Model())
    models[-1].add("module", models[0])
    nx.set_edge_attributes(names["graph"], {(0, 1): link})
    models.append(parse_topology("n[4] = Sink\ngraph n graph rate=2", names))
    for model in models:
        assert model.links[0].keywords().items() >= link.items()
    assert parse_topology(f"n[4] = Sink\nring n {text}", names).links[3].keywords()["latency"](0)


def test_a_group_s_links_are_set_together():
    model = Model()
    model.add_many("node", Sink, 4)
    model.connect_mesh("node", 2)
    for key, lossy in ("node.*.loss", 4), ("node.east.loss", 2), ("node[0].*.loss", 2):
        assert sum(bool(link.faults) for link in model.with_values({key: 0.1}).links) == lossy
    with pytest.raises(ModelError, match=r"node\.up has no link"):
        model.with_values({"node.up.loss": 0.1})


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ({"loss": 5}, "loss must be from 0 to 1"),
        ({"duplicate": "some"}, "duplicate must be from 0 to 1"),
        ({"loss": float("nan")}, "loss must be"),
        ({"ordered": "no"}, "True or False"),
        ({"buffer": 1.5, "rate": 1}, "whole number from 0"),
        ({"buffer": 3}, "would never fill. Give it a rate"),
        ({"latency": lambda: 1}, "takes one argument"),
        ({"latency": stats.expon()}, "or a function such as"),
        ({"rate": jitter}, "random length"),
    ],
)
def test_a_bad_setting_is_named_with_its_link(link, words):
    with pytest.raises(ModelError, match=f"a.out → b.in.*{words}"):
        pair(**link)


@pytest.mark.parametrize("drawn", [-1, float("nan"), float("inf"), None, "1"])
def test_a_bad_latency_is_named_with_its_link_and_line(drawn):
    with pytest.raises(ModelError, match=r"a.start_up, line \d+: the latency .* a.out came out"):
        Simulation(pair(latency=lambda r: drawn)).run()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("crash", "a dict"),
        ({"kind": "crush"}, "Did you mean 'crash'"),
        ({"kind": "crash", "device": "a"}, "needs 'at'"),
        ({"kind": "crash", "device": "a", "at": 1, "end": 2}, "has no 'end'"),
        ({"kind": "crash", "device": "z", "at": 1}, "no device 'z'"),
        ({"kind": "crash", "device": 1, "at": 1}, "named by a string"),
        ({"kind": "crash", "device": "a", "at": -1}, "0 or more"),
        ({"kind": "crash", "device": "a", "at": 2, "until": 2}, "after 2"),
        ({"kind": "partition", "groups": [["a", "b"]], "at": 1}, "two or more groups"),
        ({"kind": "partition", "groups": ["a", ["a", "b"]], "at": 1}, "a is in two groups"),
        ({"kind": "loss", "link": "b.in", "message": 1}, "by the sender, a.out"),
        ({"kind": "loss", "link": "a.ot", "message": 1}, "Did you mean 'a.out'"),
        ({"kind": "loss", "link": "a.out", "message": 0}, "counted from 1"),
        ({"kind": "loss", "among": "a", "chance": 2}, "from 0 to 1"),
        ({"kind": "duplicate", "chance": 0.1}, "needs 'among'"),
    ],
)
def test_a_bad_fault_is_named_with_its_place(fault, words):
    with pytest.raises(ModelError, match=rf"faults\[1\]: .*{words}"):
        Simulation(pair(), faults=[{"kind": "exact"}, fault])
