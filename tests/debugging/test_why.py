import datetime as dt
import random
import runpy
from collections import defaultdict
from decimal import Decimal
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from csimnb import *
from csimnb.debugging.monitor import ANY_LINE
from csimnb.replay import search
from csimnb.replay.replay import Replay

HEADER = """
import datetime as dt, heapq, operator, random
from collections import defaultdict
from decimal import Decimal
from types import SimpleNamespace
import numpy as np
from csimnb import *

class Base:
    __slots__ = ("n",)

class Job(Base):
    __slots__ = ("m",)
    def __init__(self, n=0):
        self.n = n
    def __setitem__(self, key, value):
        self.n = value
    @property
    def double(self):
        return 2 * self.n
    @double.setter
    def double(self, value):
        self.n = value // 2
    def __repr__(self):
        return f"Job({self.n})"

exec("def unseen(table, value): table[7] = value")

def mark(board, who):
    board.owner = who

class Node(Device):
    x = 0
    pair = (0, 0)
    cash = Decimal(0)
    due = dt.datetime(2025, 1, 1)
    table = {7: 0}
    jobs = []
    counts = defaultdict(int)
    job = Job()
    grid = np.zeros(3)
    kept = {"hops": 0}
    peer = None
    board = None

    def listen(self):
        while True:
            message = RECEIVE("in")
            self.peer, self.kept = message.data

    def start_up(self):
        packet = {"hops": 0}
        TRIGGER_THREAD(self.listen)
        for turn in range(3):
"""
FOOTER = """
model = Model()
model.add_many("node", Node, 2, board=SimpleNamespace(owner=None, log=[]))
model.connect("node[0].out", "node[1].in", latency=0.5)
model.connect("node[1].out", "node[0].in", latency=0.5)
"""
STATEMENTS = [
    "self.x = K",
    "self.x += K",
    "self.x = float(self.x)",
    "if self.peer: self.peer.x = K",
    "self.pair = (K, turn % 2)",
    "self.pair = (0, (K,))",
    "self.cash += Decimal(K)",
    "self.due += dt.timedelta(K)",
    "self.table[7] = K",
    "self.table[turn] = K",
    "self.table = {7: K}",
    "operator.setitem(self.table, 7, K)",
    "unseen(self.table, K)",
    "self.jobs.append(K)",
    "heapq.heappush(self.jobs, K)",
    "random.Random(K).shuffle(self.jobs)",
    "self.jobs.sort()",
    "self.counts[K]",
    "self.job.n = K",
    "self.job[0] = K",
    "self.job.double = K",
    "self.grid[1] = K",
    "np.add(self.grid, K, out=self.grid)",
    "self.board.owner = self.name",
    "mark(self.board, K)",
    "self.board.log.append(K)",
    "packet['hops'] += K",
    "self.kept['hops'] = K",
    "SEND('out', (self, packet))",
    "SEND('out', (self, packet))",
    *["DELAY(self.random.random())"] * 8,
]
PATHS = [
    *("x", "pair", "cash", "due", "table", "table[7]", "jobs", "counts", "job", "job.n"),
    *("grid", "grid[1]", "board", "board.owner", "board.log", "kept", "kept['hops']"),
]


def random_model(chance, folder):
    lines = (chance.choice(STATEMENTS).replace("K", str(chance.randrange(3))) for _ in range(22))
    file = folder / "model.py"
    file.write_text(HEADER + "".join(f"            {line}\n" for line in lines) + FOOTER)
    return runpy.run_path(str(file))["model"]


def changes_line_by_line(model, events):
    """For each path, the last event that left it different, and its last line that changed it."""
    sim = Simulation(model, record=False, stackless=False)

    def look():
        node = sim.kernel.devices[0]
        texts = {path: repr(eval(f"node.{path}", {"node": node})) for path in PATHS}
        return texts | {"x": float(node.x)}

    found, values = {}, look()
    while sim.event_count < events:
        before, lines, event = values, {}, sim.event_count + 1
        while sim.event_count < event or (sim.position and sim.position.state == "paused"):
            place = sim.position
            sim._run.advance(None, last_event=event, goal=ANY_LINE)
            old, values = values, look()
            lines |= {path: place for path in PATHS if old[path] != values[path]}
        for path in PATHS:
            if before[path] != values[path]:
                found[path] = event, sim.now, *lines[path][:2], lines[path].line
    return found


def last(sim, path, *columns, **options):
    return sim.why(path, **options).iloc[-1][list(columns or ["what"])].tolist()


@pytest.fixture
def replays(monkeypatch):
    made, make = [], Replay.__init__
    monkeypatch.setattr(Replay, "__init__", lambda *given: made.append(make(*given)))
    return made


@pytest.mark.parametrize("seed", range(24))
def test_every_answer_agrees_with_an_exact_watch(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    model = random_model(chance, tmp_path)
    if seed % 2:  # the windows begin as small as for a very large value
        monkeypatch.setattr(search, "_SECONDS_A_REPLAY", 0)
    sim = Simulation(model, record=[True, False, 30][seed % 3], stackless=seed % 4 > 0)
    sim.step(chance.randrange(15, 60))
    expected = changes_line_by_line(model, sim.event_count)
    watched, stops = Simulation(model), {}
    for path in PATHS:
        watched.watch(f"node[0].{path}")
    while watched.event_count < sim.event_count:
        detail = watched.step().detail
        stops |= {path: watched.event_count for path in PATHS if f".{path} changed" in detail}
    assert stops == {path: change[0] for path, change in expected.items()}
    for path in PATHS:
        *answer, what = last(
            sim, f"node[0].{path}", "event", "time", "device", "routine", "line", "what"
        )
        if path in expected:
            assert tuple(answer) == expected[path], path
        else:
            assert "(given, not set by a routine)" in what, path


def test_a_shared_object_is_blamed_on_the_device_that_changed_it(record, line_of):
    class Writer(Device):
        board = None

        def start_up(self):
            DELAY(1)
            self.board.owner = "writer"
            DELAY(1)
            self.board.note = "other"

    class Idle(Device):
        board = None

        def start_up(self):
            DELAY(50)

    model, board = Model(), SimpleNamespace(owner=None)
    model.add("writer", Writer, board=board)
    model.add("idle", Idle, board=board)
    sim = Simulation(model, record=record)
    sim.watch("idle.board.owner")
    assert "idle.board.owner changed from None to 'writer'" in str(sim.run())
    assert sim.run().reason == "finished"
    chain = sim.why("idle.board.owner")
    assert chain.what.tolist() == ["starts", "DELAY 1", "idle.board.owner = writer"]
    assert set(chain.device) == {"writer"}
    assert chain.line.iloc[-1] == line_of('= "writer"', Writer)
    assert last(sim, "idle.board", "time", "what") == [2, "board.note = other"]


def test_a_change_inside_a_library_is_blamed_on_the_line_that_called_it(solo):
    def start_up(self):
        DELAY(1)
        self.graph.add_edge(1, 2)
        DELAY(1)

    sim = solo(start_up, graph=nx.Graph())
    sim.run()
    chain = sim.why("a.graph")
    assert chain.source.tolist()[1:] == ["DELAY(1)", "self.graph.add_edge(1, 2)"]
    assert chain.time.iloc[-1] == 1


@pytest.mark.parametrize("stackless", [True, False])
def test_a_store_after_a_call_or_a_wait_is_blamed_on_its_own_line(stackless):
    class Slow(Device):
        table = {}

        def start_up(self):
            self.table["helper"] = self.helper()
            self.table["wait"] = DELAY(1)

        def helper(self):
            DELAY(1)
            return 5

    model = Model()
    model.add("a", Slow)
    sim = Simulation(model, stackless=stackless)
    sim.run()
    for key, time in [("helper", 1), ("wait", 2)]:
        when, source = last(sim, f"a.table[{key!r}]", "time", "source")
        assert (when, source.startswith(f'self.table["{key}"]')) == (time, True)


@pytest.mark.parametrize(
    ("first", "step"),
    [(0, 1), ("", "a"), ((), (1,)), (Decimal(0), 1), (dt.date(2025, 1, 1), dt.timedelta(1))],
)
def test_the_record_answers_for_a_value_that_cannot_change_in_place(first, step, replays):
    class Counter(Device):
        value = first

        def start_up(self):
            for _ in range(3):
                DELAY(1)
                self.value += step
            DELAY(1)
            kept, self.value = self.value, None
            self.value = kept

    model = Model()
    model.add("a", Counter)
    sim = Simulation(model)
    sim.run()
    assert last(sim, "a.value", "time", "source") == [3, "self.value += step"]
    assert not replays


def test_it_does_not_replay_when_told_not_to(model, replays):
    sim = Simulation(model)
    sim.run(3)
    with pytest.raises(ModelError, match=r"Only a replay.* write is seen = \[0\], at time 2, by"):
        sim.why("server.seen", replay=False)
    with pytest.raises(ModelError, match="keeps no record"):
        Simulation(model, record=False).why("server.done", replay=False)
    assert last(sim, "server.done", replay=False) == ["done = 1"]
    assert not replays


def test_the_panel_replays_only_when_asked(model, replays):
    sim = Simulation(model)
    panel = debug(sim)
    page = panel.inspector.pages["Why"]
    panel.inspector.tabs.value = "Why"
    sim.run(3)
    panel.refresh()
    page.variable.value = "server.seen"
    assert "receives 0 from source" in page.body.value
    replays.clear()
    panel.refresh()
    assert "receives 0 from source" in page.body.value
    sim.run(5)
    panel.refresh()
    assert "The last recorded write is seen = [0, 1]" in page.body.value
    assert (replays, page.replay.layout.display) == ([], None)
    page.replay.click()
    assert "receives 1 from source" in page.body.value
    assert page.replay.layout.display == "none"
    panel.close()


def test_it_says_when_it_cannot_tell(solo, tmp_path):
    def start_up(self):
        self.rows.append(1)
        self.stream = (one for one in "abc")
        (tmp_path / "log.txt").write_text("once")

    sim = solo(start_up, rows=[])
    sim.run()
    with pytest.raises(ModelError, match=r"Only a replay can tell.*writes a file"):
        sim.why("a.rows")
    with pytest.raises(ModelError, match="a change in a generator cannot be seen"):
        sim.why("a.stream")


def test_a_change_that_is_no_assignment_is_found(solo):
    def start_up(self):
        self.gone = self.back = self.hidden = 1
        DELAY(1)
        del self.gone, self.back
        DELAY(1)
        self.back = 1
        vars(self)["hidden"] = 2

    sim = solo(start_up)
    sim.run()
    assert last(sim, "a.gone", "time", "what") == [1, "gone is deleted"]
    assert last(sim, "a.back", "time", "what") == [2, "back = 1"]
    assert last(sim, "a.hidden", "time", "what") == [2, "hidden = 2"]


@pytest.mark.parametrize("room", range(3, 30))
def test_a_chain_that_the_records_limit_has_cut_is_marked(model, room):
    whole, cut = Simulation(model), Simulation(model, record=room)
    for sim in (whole, cut):
        sim.run(7)
    expected, found = (sim.why("server.done", 100).what.tolist() for sim in (whole, cut))
    assert expected[0] == "starts"
    if found != expected:
        assert found == [f"… {expected[-len(found)]}", *expected[len(expected) - len(found) + 1 :]]


def test_a_change_older_than_the_record_is_found(solo):
    def start_up(self):
        self.early = 1
        for _ in range(50):
            DELAY(1)

    model = solo(start_up).model
    sim = Simulation(model, record=10)
    sim.run()
    assert last(sim, "a.early", "time", "what") == [0, "early = 1"]


def test_the_users_edit_is_no_routines_doing(sim):
    sim.run(3.5)
    sim["server"].seen.append("mine")
    sim["server"].done = 7
    for until in (3.5, 3.9):
        sim.run(until)
        for path, what in [("seen", "seen = [0, 'mine']"), ("done", "done = 7")]:
            found = last(sim, f"server.{path}", "time", "routine", "what")
            assert found == [3.5, "", f"{what} (given, not set by a routine)"]


def test_it_answers_from_a_pause_and_from_a_failure(solo, line_of):
    def start_up(self):
        DELAY(1)
        self.rows.append("first")
        self.rows.append("second")
        raise ValueError

    sim = solo(start_up, rows=[])
    sim.break_at(line=line_of("second", start_up))
    sim.run()
    assert last(sim, "a.rows", "source") == ['self.rows.append("first")']
    with pytest.raises(ValueError):
        sim.run()
    assert last(sim, "a.rows", "source") == ['self.rows.append("second")']


def test_a_large_value_is_not_compared_after_every_event_and_line(solo, monkeypatch):
    def start_up(self):
        for turn in range(3000):
            DELAY(1)
            self.log.append(turn)
        for turn in range(3000):
            self.log.append(np.int64(turn))
        DELAY(1)

    sim = solo(start_up, log=[])
    sim.run()
    reads, read = [], search.Path.read
    monkeypatch.setattr(search.Path, "read", lambda *given: reads.append(1) or read(*given))
    assert last(sim, "a.log", "source") == ["self.log.append(np.int64(turn))"]
    assert len(reads) < 1000


def test_a_path_takes_any_literal_key_and_adds_no_default(solo):
    def start_up(self):
        DELAY(1)
        self.table["a.b", 1] = 5

    sim = solo(start_up, table=defaultdict(int))
    sim.watch('a.table["a.b", 1]')
    sim.watch("a.table['never']")
    assert "changed from unset to 5" in str(sim.run())
    assert sim.why("a.table['never']").empty
    assert sim["a"].table == {("a.b", 1): 5}


def test_a_property_is_unset_while_it_fails(solo):
    class Tally:
        count = 0

        @property
        def share(self):
            return 1 / self.count

    def start_up(self):
        for self.tally.count in (0, 2, 0):
            DELAY(1)

    sim = solo(start_up, tally=Tally())
    sim.run(1)
    sim.watch("a.tally.share")
    assert last(sim, "a.tally.share", "time", "what") == [1, "tally.share = 0.5"]
    assert "changed from 0.5 to unset" in str(sim.run())


@pytest.mark.parametrize("path", ["seen[", "seen[job]", "seen.pop()", "seen[0] + 1", "seen[[1]]"])
def test_what_is_not_a_path_is_refused(sim, path):
    for ask in (sim.watch, sim.why):
        with pytest.raises(ModelError, match="is not a path"):
            ask(f"server.{path}")


def test_a_misspelt_part_is_pointed_out(solo):
    sim = solo(lambda self: None, board=SimpleNamespace(owner=None))
    with pytest.warns(UserWarning, match="a.board has no attribute 'ownr' now.*owner"):
        sim.watch("a.board.ownr")
    with pytest.raises(ModelError, match=r"a\.board has no attribute 'ownr'"):
        sim.why("a.board.ownr")
    with pytest.raises(ModelError, match=r"no device 'b'"):
        sim.why("b.board.owner")
