"""Three styles of one relay: comparing them, and predicting one from another."""

import pytest

from csimnb import *
from csimnb.experiments import behaviour, comparison
from csimnb.experiments.capacity import Growth
from csimnb.experiments.measurement import Measurement


class Relay(Device):
    passed = 0
    slowness = 1

    def start_up(self):
        if self.index % 4 == 0:
            SEND("next", self.index)
        self.listen()

    def service(self):
        return self.slowness * self.random.uniform(1, 2)

    def forward(self, message):
        self.passed += 1
        SEND("next", message)


class Procedural(Relay):
    def listen(self):
        while True:
            message = RECEIVE("previous")
            DELAY(self.service())
            self.forward(message)


class Trigger(Relay):
    def listen(self):
        TRIGGER_RECEIVE_ANY(self.relay, None, "previous")

    def relay(self):
        message = RECEIVE("previous")
        DELAY(self.service())
        self.forward(message)
        self.listen()


class Call(Relay):
    held = None

    def listen(self):
        CALL_ON_RECEIVE_ANY(self.take, None, "previous")

    def take(self):
        self.held = RECEIVE("previous")
        CALL_THREAD(self.give, self.service())

    def give(self):
        self.forward(self.held)
        self.listen()


def ring(kind, size=20):
    model = Model()
    model.add_many("relay", kind, size)
    model.connect_ring("relay")
    return model


def ran(model, until=40, **options):
    sim = Simulation(model, **options)
    sim.run(until)
    return sim


def test_compare_shows_costs_and_where_versions_first_differ():
    slow = ring(Call, 400).with_values({"relay[1].slowness": 3})
    versions = {kind.__name__: ring(kind, 400) for kind in (Procedural, Trigger, Call)}
    with pytest.warns(UserWarning, match="'slow' behaved differently"):
        table = compare(versions | {"slow": slow}, until=6, stackless=False)
    assert table.peak_threads.tolist() == [400, 100, 1, 1]
    assert table.mean_threads.tolist() == pytest.approx([400, 100, 0, 0])
    assert table.alike.tolist() == [True, True, True, False]
    assert table.memory_mb["Procedural"] > table.memory_mb["Call"] + 1
    assert table.speed["Call"] == table.seconds["Procedural"] / table.seconds["Call"]
    due = Simulation(slow)["relay[1]"].random.uniform(1, 2)
    assert table.note["slow"] == (
        f"At time {due:.15g}: only in 'Procedural', relay[1] sends next 0 to relay[2]."
    )


class Sleeper(Device):
    def start_up(self):
        DELAY(1)


def sleepers(size):
    model = Model()
    model.add_many("sleeper", Sleeper, size)
    return model


def test_a_size_that_would_not_fit_is_not_attempted(monkeypatch):
    attempted, attempt = [], comparison.in_fresh_process
    monkeypatch.setattr(
        comparison,
        "in_fresh_process",
        lambda job, limit: attempted.append(job.size) or attempt(job, limit),
    )
    with pytest.warns(UserWarning, match="Not attempted. It would need about [3-9],... MB"):
        table = compare(
            {"threads": sleepers}, 0, sizes=[10, 1e6], memory_limit_mb=500, stackless=False
        )
    assert attempted == [10, 1000, 10_000]
    assert table.reason.to_dict() == {(10, "threads"): "until", (10**6, "threads"): "too large"}


def test_a_run_is_stopped_at_the_limit_and_a_failure_loses_no_other(lone):
    def hoards(self):
        self.hoard = []
        for _ in range(500):
            self.hoard.append(list(range(30_000)))

    versions = {"hoards": lone(hoards), "fails": lone(lambda self: 1 / 0), "fine": sleepers(3)}
    with pytest.warns(UserWarning, match="(?s)stopped on passing 50 MB.*ZeroDivisionError"):
        table = compare(versions, memory_limit_mb=50)
    assert table.reason.tolist() == ["too large", "error", "finished"]


@pytest.mark.parametrize(("size", "stackless"), [(4000, False), (60_000, True)])
def test_the_memory_estimate_is_near_what_is_measured(size, stackless):
    measured = compare({"threads": sleepers(size)}, until=0, stackless=stackless).memory_mb.iloc[0]
    with Simulation(sleepers(size), record=False, stackless=stackless) as sim:
        sim.run(0)
        assert sim.thread_summary.memory_mb[0] == pytest.approx(measured, rel=0.35)


def test_forecasts():
    def objection(size, *seen):
        growth = Growth(limit_mb=1000)
        growth.mapping_limit = 65_530
        for tried, memory, mappings in seen:
            growth.note(tried, Measurement("until", "", {"memory_mb": memory}, None, mappings))
        return growth.objection(size)

    assert not objection(10**5, (100, 50, 0), (1000, 51, 0))  # a fixed cost is not multiplied
    assert "2,000 MB" in objection(10**5, (100, 2, 0), (1000, 20, 0))
    assert "10,000 MB" in objection(4000, (100, 6.25, 0), (400, 100, 0))  # quadratic
    assert "100,000 memory mappings" in objection(10**5, (100, 1, 100), (1000, 2, 1000))


def verdict(one, other, ignore=()):
    def observe(model):
        sim = Simulation(model)
        start = behaviour.variables(sim)
        results = behaviour.results_of(sim, start, sim.run(1000).reason)
        return behaviour.followed(results, Simulation(model), sim.event_count)

    return behaviour.verdicts({"one": observe(one), "other": observe(other)}, ignore)["other"]


ACTS = {
    "logs tick {}": lambda self, n: LOG_EVENT("tick", n),
    "prints '{}'": lambda self, n: print(n),
    "has tick = {}": lambda self, n: setattr(self, "tick", n),
}


@pytest.mark.parametrize("words", ACTS)
def test_each_kind_of_act_is_compared(lone, words):
    def doing(*values):
        def start_up(self):
            for value in values:
                DELAY(1)
                ACTS[words](self, value)

        return lone(start_up, tick=0)

    assert verdict(doing(1, 2, 3), doing(1, 2, 3)) == (True, "")
    assert verdict(doing(1, 2, 3), doing(1, 5, 3)).note == (
        f"At time 2: only in 'one', a {words.format(2)}; only in 'other', a {words.format(5)}."
    )
    assert verdict(doing(1, 2), doing(1, 2, 3)).note.startswith("At time 3: only in 'other'")
    assert verdict(doing(1, 2), doing(1, 5), ["tick", "print"]).alike is None


def test_order_in_an_instant_helpers_and_parameters_are_style(lone):
    def logs(self):
        for letter in self.order:
            self.last = letter
            LOG_EVENT("saw", letter)

    assert verdict(lone(logs, order="ab"), lone(logs, order="ba")) == (True, "")
    assert not verdict(lone(logs, order="ab"), lone(logs, order="bab")).alike


def test_past_the_followed_history_the_results_still_count(lone, monkeypatch):
    def start_up(self):
        for step in range(900):
            DELAY(1)
            TALLY("x", self.late * (step > 800))

    monkeypatch.setattr(behaviour, "RECORDS", 100)
    one, other = lone(start_up, late=0), lone(start_up, late=100)
    assert verdict(one, other) == (False, "At the end, a.x is 0 in 'one', but 11 in 'other'.")
    assert verdict(one, one).note.startswith("Events compared up to time 499")


@pytest.mark.parametrize(
    ("versions", "options", "words"),
    [
        ([sleepers], {}, "go in a dict"),
        ({"a": 1}, {}, "is no Model"),
        ({"a": sleepers(1)}, {"sizes": [1]}, "function from a size"),
        ({"a": sleepers}, {"sizes": [0]}, "A size must be"),
        ({"a": sleepers(1)}, {"memory_limit_mb": "1 GB"}, "a number above 0"),
    ],
)
def test_bad_arguments(versions, options, words):
    with pytest.raises(ModelError, match=words):
        compare(versions, **options)


@pytest.mark.parametrize("warmup", [0, 15])
def test_advice_predicts_the_rewritten_model(warmup):
    def study(kind):
        sim = ran(ring(kind), warmup)
        sim.reset_stats()
        sim.run(40)
        return sim.thread_summary.iloc[0], thread_advice(sim)

    (before, advice), (after, further), (last, none) = map(study, (Procedural, Trigger, Call))
    best = advice.iloc[0]
    assert (best.source, best.replacement) == (
        'message = RECEIVE("previous")',
        "TRIGGER_RECEIVE_ANY",
    )
    assert before["mean"] - best.frees == pytest.approx(after["mean"])
    assert before.threads - best.threads == after.threads
    assert before.peak - best.frees_at_peak == pytest.approx(after.peak, abs=1)
    assert not best.can_be_call and "CALL_ON_RECEIVE_ANY" in best.note
    assert further.source.tolist() == ["DELAY(self.service())"]
    assert after["mean"] - further.frees[0] == pytest.approx(last["mean"]) and none.empty


def test_without_a_record_advice_goes_by_the_present():
    advice = thread_advice(ran(ring(Procedural), record=False))
    assert advice.threads.tolist() == advice.frees.tolist() == [15, 5]
    with pytest.warns(UserWarning, match="record=True"):
        assert thread_advice(ran(sleepers(3), record=False)).empty


def test_advice_covers_the_whole_run_however_little_is_kept():
    short, whole = (thread_advice(ran(ring(Procedural), 400, record=n)) for n in (100, True))
    assert short.equals(whole)
    assert (short.attrs["since"], short.frees.sum()) == (0, pytest.approx(20))


def pause():
    DELAY(1)


class Base(Device):
    def inherits(self):
        DELAY(1)


class Rests(Base):
    """Each routine stands at its first wait."""

    lock, empty, full = Resource(), Store(), Store(1, ["item"])
    table = {}
    routine = ""

    def start_up(self):
        TRIGGER_THREAD(getattr(self, self.routine))

    def loops(self):
        while True:
            DELAY(9)
            self.table.get("key")
            self.empty.put(1)
            TRIGGER_THREAD(self.nested)

    def branches(self):
        WAIT("go")
        if self.table:
            DELAY(1)

    def returns(self):
        if not self.table:
            WAIT("go", timeout=9)
            return
        DELAY(1)

    def handles(self):
        try:
            self.empty.get()
        except Interrupted:
            DELAY(1)

    def calls_a_helper(self):
        self.full.put(2)
        pause()

    def nested(self):
        DELAY(RECEIVE_ALL_PORTS().data)

    def holds(self):
        with self.lock:
            DELAY(9)

    def queues(self):
        CALL_THREAD(lambda: self.lock.acquire())
        DELAY(0)
        with self.lock:
            self.table = 1

    def stands_in_a_helper(self):
        pause()
        WAIT("go")

    def inherits(self):
        DELAY(9)
        super().inherits()

    def sends(self):
        while True:
            SEND("out")

    def then_sends(self):
        DELAY(9)
        SEND("out")


@pytest.mark.parametrize(
    ("routine", "replacement"),
    {
        "loops": "CALL_THREAD",
        "branches": "SET_WAITING_TRIGGER",
        "returns": "SET_WAITING_CALL_WITH_TIMEOUT",
        "handles": "TRIGGER_GET",
        "calls_a_helper": "TRIGGER_PUT",
        "nested": "TRIGGER_RECEIVE_ALL_PORTS",
        "holds": "CALL_THREAD",
        "queues": "CALL_ON_ACQUIRE",
        "stands_in_a_helper": "TRIGGER_THREAD",
        "inherits": "TRIGGER_THREAD",
        "sends": "CALL_ON_SEND",
        "then_sends": "TRIGGER_THREAD",
    }.items(),
)
@pytest.mark.parametrize("record", [True, False])
def test_whether_the_rest_could_be_a_call(routine, replacement, record):
    model = Model()
    model.add("a", Rests, routine=routine)
    model.connect("a.out", "a.in", queue=1)
    best = thread_advice(ran(model, 0.5, record=record)).iloc[0]
    assert (best.routine, best.threads, best.replacement) == (routine, 1, replacement)
    assert best.can_be_call == ("CALL" in replacement)


@pytest.mark.parametrize("record", [True, False])
def test_advice_has_one_row_for_a_line_however_often_it_has_run(record):
    class Mapper(Device):
        def start_up(self):
            list(map(DELAY, [5]))

    model = Model()
    model.add_many("m", Mapper, 100)
    with Simulation(model, record=record, stackless=False) as sim:
        sim.run(1)
        assert thread_advice(sim)[["threads", "stacks"]].values.tolist() == [[100, 100]]
