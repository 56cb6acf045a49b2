"""However a run is walked through, it is in the state of a straight run of as many events."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *
from csimnb.kernel.recording.values import text

LOG = []


class Client(Device):
    desk: Resource
    replies = []

    def start_up(self):
        for number in range(4):
            DELAY(random.choice([0, 0.5, 1]))
            TRIGGER_THREAD(self.ask, var=number)

    def ask(self, number):
        with self.desk:
            SEND("link", {"number": number})
            reply = RECEIVE("link", timeout=self.random.choice([0.5, 3]))
        self.replies.append(reply and reply.data)
        TALLY("answered", bool(reply))
        print(self.name, number)


class Server(Device):
    served = 0

    def start_up(self):
        CALL_ON_RECEIVE_ALL_PORTS(self.serve)
        while WAIT("served"):
            LEVEL("served", self.served)

    def serve(self):
        message = RECEIVE_ALL_PORTS()
        self.served += 1
        LOG.append((CSIM_TIME(), message.port))
        SEND(message.port, self.served)
        RESUME("served")
        CALL_ON_RECEIVE_ALL_PORTS(self.serve)


def start(seed, record):
    model = Model()
    model.add_many("client", Client, 2, desk=Resource(2))
    model.add("server", Server)
    for index in range(2):
        model.connect(f"client[{index}].link", f"server.p{index}", "hdplx", rate=4, latency=0.25)
    LOG.clear()
    random.seed(seed)
    sim = Simulation(model, seed=seed, record=record)
    sim.echo = False
    return sim


def state(sim, record):
    names = ("variables", "threads", "events", "links", "messages", "resources", "stats")
    tables = [[text(value) for value in sim.table(name).to_numpy().flat] for name in names]
    history = sim.trace.records.to_csv() if record and sim.event_count else ""
    return sim.now, tables, history, sim.output, list(LOG), random.getstate()


MOVES = st.one_of(
    st.tuples(st.sampled_from(["step", "back"]), st.integers(0, 12)),
    st.tuples(st.just("goto"), st.integers(0, 70)),
    st.tuples(st.just("step_device"), st.sampled_from(["server", "client", "client[1]"])),
    st.tuples(st.sampled_from(["step_line", "step_instant", "run", "run_back", "reset"])),
)
BREAKPOINTS = [
    lambda sim: sim.break_at(routine="serve"),
    lambda sim: sim.break_at(line=Client.ask.__code__.co_firstlineno + 4),
    lambda sim: sim.break_at(when=lambda sim: len(sim["client[0]"].replies) == 2),
    lambda sim: sim.watch("client[1].replies"),
]


@settings(max_examples=60)
@given(
    st.integers(0, 9),
    st.booleans(),
    st.lists(st.sampled_from(BREAKPOINTS), max_size=2),
    st.lists(MOVES, min_size=2, max_size=12),
)
def test_any_walk_ends_in_the_state_of_a_straight_run(seed, record, breakpoints, moves):
    with start(seed, record) as sim:
        for add in breakpoints:
            add(sim)
        for name, *arguments in moves:
            getattr(sim, name)(*arguments)
        sim.goto(sim.event_count)  # finishes an event that is paused midway
        count, walked = sim.event_count, state(sim, record)
    with start(seed, record) as straight:
        straight.step(count)
        assert walked == state(straight, record)


EDITS = [
    lambda sim: setattr(sim["server"], "served", 50),
    lambda sim: sim["client[0]"].replies.append([sim["server"]]),
    lambda sim: sim["client[1]"].random.random(),
    lambda sim: sim.reset_stats(),
    lambda sim: setattr(sim["client[0]"].desk, "capacity", 0),
    lambda sim: [setattr(sim["client[1]"].desk, "capacity", units) for units in (5, 1)],
    lambda sim: random.random(),
    lambda sim: sim.run(until=sim.now + 0.3),
]


@settings(max_examples=40)
@given(
    st.booleans(),
    st.lists(st.tuples(st.sampled_from(EDITS), st.integers(1, 8)), min_size=1, max_size=6),
    st.lists(st.integers(0, 5), min_size=1, max_size=4),
)
def test_going_back_through_edits_finds_each_earlier_state(record, history, visits):
    states = {}
    with start(1, record) as sim:
        for edit, events in history:
            edit(sim)
            sim.step(events)
            states[sim.event_count] = state(sim, record)
            sim.step(1)
        counts = [count for count in states if count < sim.event_count]
        for visit in visits if counts else ():
            sim.goto(count := counts[visit % len(counts)])
            assert state(sim, record) == states[count]


class Peer(Device):
    __durable__ = ("boots",)
    disk: Resource
    boots = 0
    heard = []

    def start_up(self):
        self.boots += 1
        TRIGGER_THREAD(self.listen)
        for number in range(6):
            with self.disk:
                DELAY(self.random.choice([0, 1]))
            BROADCAST({"number": number})
            if (self.index, self.boots, number) == (0, 1, 2):
                CRASH("peer[2]")
                DELAY(1)
                RESTART("peer[2]")

    def listen(self):
        while True:
            message = RECEIVE_ALL_PORTS()
            self.heard.append((message.sender, message.data["number"]))
            LOG.append((self.name, CSIM_TIME()))


class Jitter:
    """A latency with a state of its own, outside the simulation."""

    calls = 0

    def __call__(self, stream):
        self.calls += 1
        return stream.choice([0, 1]) + self.calls % 2


FAULTS = [
    {"kind": "crash", "device": "peer[1]", "at": 2, "until": 4},
    {"kind": "partition", "groups": [["peer[0]"], ["peer[1]", "peer[2]"]], "at": 1, "until": 3},
    {"kind": "crash", "among": ["peer"], "chance": 0.05, "down": 1, "until": 6},
    {"kind": "loss", "among": ["peer"], "chance": 0.2},
]
LINKS = [
    lambda: {"latency": 1},
    lambda: {"latency": 1, "loss": 0.3, "duplicate": 0.3},
    lambda: {"latency": Jitter(), "ordered": False},
    lambda: {"rate": 1, "buffer": 1},
]


def peers(link):
    model = Model()
    model.add_many("peer", Peer, 3, disk=Resource(2))
    for one, other in [(0, 1), (1, 2), (2, 0)]:
        model.connect(f"peer[{one}].next", f"peer[{other}].last", "fdplx", **link())
    LOG.clear()
    return model


@pytest.mark.filterwarnings("error")
@settings(max_examples=50)
@given(
    st.fixed_dictionaries(
        {
            "seed": st.integers(0, 9),
            "record": st.booleans(),
            "ties": st.sampled_from(["random", "fifo"]),
            "faults": st.lists(st.sampled_from(FAULTS), max_size=3, unique_by=repr),
        }
    ),
    st.sampled_from(LINKS),
    st.lists(
        st.tuples(st.sampled_from(["step", "back", "goto"]), st.integers(1, 150)),
        min_size=2,
        max_size=6,
    ),
)
def test_crashes_lossy_links_and_random_ties_go_back_and_are_saved(
    tmp_path_factory, options, link, moves
):
    def look(sim):
        found = state(sim, options["record"])
        return found, sim.faults, sim.crashed, sim.partitions, sim.reorderings

    path = tmp_path_factory.mktemp("walk") / "peers.run"
    with Simulation(peers(link), **options) as sim:
        for name, events in moves:
            getattr(sim, name)(events)
        count, walked = sim.event_count, look(sim)
        sim.save(path)
        sim.run()
        end = look(sim)
    with Simulation(peers(link), **options) as straight:
        straight.step(count)
        assert walked == look(straight)
        straight.run()
        assert end == look(straight)
    with load_run(path, peers(link)) as loaded:
        assert walked == look(loaded)
        loaded.run()
        assert end == look(loaded)
