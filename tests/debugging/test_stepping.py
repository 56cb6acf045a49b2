import pytest

from csimnb import *


def as_dict(table):
    return dict(zip(table.name, table.value, strict=True))


def test_step_instant(sim):
    stops = [sim.step_instant() for _ in range(3)]
    assert [(stop.reason, stop.time, stop.event_count) for stop in stops] == [
        ("step", 0, 2),
        ("step", 2, 4),
        ("step", 3, 5),
    ]


def test_step_device_runs_through_its_next_event(sim):
    times = [sim.step_device("server").time for _ in range(4)]
    assert (times, sim.position.device) == ([0, 2, 3, 4], "server")
    sim.run()
    assert sim.step_device("source").reason == "finished"


def test_step_line_enters_methods_and_crosses_events(sim):
    sim.step(3)
    lines = []
    for _ in range(5):
        assert sim.step_line().reason == "step"
        lines.append(sim.position.source)
    assert lines == [
        "self.serve(job)",
        "effort = 1",
        "self.seen.append(job)",
        "DELAY(effort)",
        "self.done += 1",
    ]
    count = sim.event_count
    assert (sim.step().event_count, sim.position.state) == (count, "blocked")


def test_step_line_in_a_call_and_not_in_libraries(solo):
    def tick(self):
        draw = self.random.gauss(0, 1)
        self.x = draw

    sim = solo(lambda self: CALL_THREAD(self.tick), tick=tick)
    sim.step()
    sim.step_line()
    sim.step_line()
    assert (sim.position.source, list(sim.locals().name)) == ("self.x = draw", ["draw"])
    assert (sim.step_line().reason, sim.position.state) == ("finished", "ended")


def test_step_line_after_a_livelock_inside_an_event():
    class Spinner(Device):
        def start_up(self):
            while True:
                RESUME("nobody")

    model = Model()
    model.add("a", Spinner)
    sim = Simulation(model, livelock_limit=50)
    assert sim.run().reason == "livelock"
    assert sim.step_line().reason == "step"
    assert sim.back().event_count == 0


def test_stack_and_locals_of_standing_threads(sim):
    assert (sim.position, len(sim.stack()), len(sim.locals())) == (None, 0, 0)
    sim.run(until=4.5)
    assert list(sim.stack("server").source) == ["self.serve(job)", "DELAY(effort)"]
    assert as_dict(sim.locals()) == {"job": 1, "effort": 1}
    assert as_dict(sim.locals("server", frame=0)) == {"job": 1}
    assert as_dict(sim.locals("source")) == {"job": 2}
    with pytest.raises(ModelError, match="Did you mean 'start_up'"):
        sim.stack("server", "startup")


def test_one_of_several_threads(solo):
    def start_up(self):
        for number in range(3):
            TRIGGER_THREAD(self.customer, var=number)

    def customer(self, number):
        DELAY(1)

    sim = solo(start_up, customer=customer)
    sim.run(until=0)
    assert [sim.locals("a", "customer", n).value[0] for n in (0, 1, -1)] == [0, 1, 2]
    with pytest.raises(ModelError, match="has 3 such"):
        sim.locals("a", thread=3)


def test_after_an_error_the_failing_routine_can_be_read_and_the_error_undone(solo):
    def start_up(self):
        for step in range(3):
            DELAY(1)
            self.ratio = 1 / (self.limit - step)

    sim = solo(start_up, limit=2)
    with pytest.raises(ZeroDivisionError) as caught:
        sim.run()
    assert (sim.error, sim.last_stop, sim.position.state) == (caught.value, None, "failed")
    assert list(sim.stack().source) == ["self.ratio = 1 / (self.limit - step)"]
    assert as_dict(sim.locals()) == {"step": 2}
    assert (sim.back().time, sim.error) == (2, None)
    sim["a"].limit = 4
    assert (sim.run().reason, sim["a"].ratio) == ("finished", 0.5)


def test_why_follows_messages_across_devices(sim):
    sim.run(until=3)
    chain = sim.why("server.done")
    assert list(chain.what)[-5:] == [
        "sends 0 to server",
        "receives 0 from source",
        "seen = [0]",
        "DELAY 1",
        "done = 1",
    ]
    assert list(chain.device)[-5:] == ["source"] + ["server"] * 4
    assert chain.source.iloc[-1] == "self.done += 1"
    assert (sim.now, sim.run().reason) == (3, "finished")


def test_why_follows_resumes_and_is_bounded(pair):
    def ping(self):
        while True:
            DELAY(1)
            RESUME("go")

    def pong(self):
        self.count = 0
        while WAIT("go"):
            self.count += 1

    sim = pair(ping, pong)
    sim.run(until=1000)
    chain = sim.why("b.count", most=5)
    assert list(chain.what) == ["… DELAY 1", "resume go", "DELAY 1", "resume go", "count = 1000"]


def test_output_is_kept_shortened_and_never_printed_twice(solo, capsys):
    def start_up(self):
        try:
            for word in "abc":
                print(word, "!")
                DELAY(1)
        finally:
            print("closing")

    sim = solo(start_up)
    sim.step(2)
    sim.echo = False
    sim.step()
    assert sim.output == [(1, "a !\n"), (2, "b !\n"), (3, "c !\n")]
    sim.back(2)
    assert sim.output == [(1, "a !\n")]
    sim.reset()
    assert (sim.output, capsys.readouterr().out) == ([], "a !\nb !\n")


def test_observers_hear_once_of_every_move(sim):
    heard = []

    def listen():
        heard.append(sim.event_count)

    sim.observe(listen)
    sim.step(3), sim.step_device("server"), sim.back(), sim.watch("server.done").remove()
    with pytest.raises(ModelError):
        sim.run(until=0)
    sim.reset(), sim.close(), sim.unobserve(listen), sim.reset()
    assert heard == [3, 4, 3, 3, 3, 3, 0, 0]


@pytest.mark.parametrize(
    "name", ["devices", "variables", "threads", "events", "links", "messages", "synchrons", "stats"]
)
def test_a_cut_table_has_rows_of_the_whole(name):
    class Node(Device):
        bell = Synchron()

        def start_up(self):
            TALLY("index", self.index)
            SEND("next", self.index)
            SEND("next", self.index, length=9)
            SET_WAITING_CALL(self.start_up, None, self.bell)
            DELAY(5)

    model = Model()
    model.add_many("node", Node, 6)
    model.connect_ring("node", rate=1)
    sim = Simulation(model)
    sim.run(until=2)

    def rows(table):
        return {str(row) for row in table.itertuples(index=False)}

    whole = rows(getattr(sim, name))
    assert len(rows(sim.table(name, most=4)) & whole) == 4
    assert rows(sim.table(name, device="node[4]")) == {row for row in whole if "node[4]" in row}
