import gc
import sys
import weakref

import pytest
from greenlet import getcurrent

from csimnb import *
from csimnb.model.device import supersede


def stops(sim, what=lambda sim: sim.now):
    found = []
    while sim.run().reason == "breakpoint":
        found.append(what(sim))
    return found


def test_a_time_stops_the_clock_there_before_that_times_events(sim):
    for time in (0, 2.5, 3, 99):
        sim.break_at(time=time)
    assert stops(sim, lambda sim: (sim.now, sim["server"].done)) == [(0, 0), (2.5, 0), (3, 0)]


def test_a_time_between_the_last_event_and_until_is_not_missed(sim):
    sim.break_at(time=2.5)
    assert (sim.run(until=2.75).reason, sim.now) == ("breakpoint", 2.5)
    assert (sim.run(until=2.75).reason, sim.now) == ("until", 2.75)


def test_a_device_stops_before_each_of_its_events_from_a_time_on(sim):
    point = sim.break_at(device="source", time=5)
    assert stops(sim, lambda sim: sim.events.time[0]) == [6, 8, 10]
    assert point.hits == 3


def test_a_routine_stops_calls_and_time_outs(solo):
    def start_up(self):
        CALL_THREAD(self.tick, 1)
        SET_WAITING_CALL_WITH_TIMEOUT(self.tick, None, "never", QUEUABLE, 3)
        DELAY(2)

    def tick(self):
        pass

    sim = solo(start_up, tick=tick)
    sim.break_at(routine="tick")
    assert stops(sim, lambda sim: sim.events.time[0]) == [1, 3]


def test_a_routine_that_is_called_like_any_method_stops_at_its_first_line(sim):
    sim.break_at(routine="serve")
    assert stops(sim, lambda sim: sim.position.source) == ["effort = 1"] * 5


def test_a_line_stops_inside_the_routine_before_it_runs(sim, line_of):
    point = sim.break_at(line=line_of("self.done += 1"))
    stop = sim.run()
    assert stop.breakpoint is point
    assert "self.done += 1" in str(stop)
    assert (sim.now, sim["server"].done, sim.position.state) == (3, 0, "paused")
    assert stops(sim) == [5, 7, 9, 11]


def test_a_line_can_be_set_in_a_thread_that_already_stands(sim, line_of):
    sim.run(until=4.5)
    sim.break_at(line=line_of("self.done += 1"), when=lambda: sim["server"].done % 2)
    assert stops(sim) == [5, 9]


def test_a_statement_stops_once_each_time_it_runs(solo, line_of):
    def start_up(self):
        for _ in range(2):
            with self.desk:
                LOG_EVENT(
                    str(self.name),
                    [n for n in range(3) if n],
                )
            self.squares = [n * n for n in range(3)]

    counts = {}
    for text in ("for _", "with self", "LOG_EVENT(", "self.squares"):
        sim = solo(start_up, desk=Resource())
        sim.break_at(line=line_of(text, start_up))
        counts[text] = len(stops(sim))
    assert counts == {"for _": 3, "with self": 2, "LOG_EVENT(": 2, "self.squares": 2}


def test_a_line_in_a_plain_function_stops_whoever_calls_it(solo, line_of):
    def helper():
        DELAY(1)

    def start_up(self):
        helper()
        helper()

    sim = solo(start_up)
    sim.break_at(line=line_of("DELAY", helper))
    assert stops(sim) == [0, 1]


def test_a_line_that_two_cells_have_needs_saying_which():
    model = Model()
    for name in "AB":
        cell = f"class {name}(Device):\n    def start_up(self):\n        DELAY(1)\n"
        exec(compile(cell, f"cell {name}", "exec"), names := dict(globals()))
        model.add(name.lower(), names[name])
    sim = Simulation(model)
    with pytest.raises(ModelError, match=r"A\.start_up and B\.start_up"):
        sim.break_at(line=3)
    assert sim.break_at(line=3, device="b").file == "cell B"
    assert sim.break_at(line=3, routine="A.start_up").file == "cell A"
    sim.clear_breakpoints()
    sim.break_at(line=3, file="cell B")
    assert stops(sim, lambda sim: sim.position.device) == ["b"]


def test_a_condition_stops_each_time_it_becomes_true(sim):
    sim.break_at(when=lambda sim: sim["server"].done in (1, 2, 5))
    assert stops(sim) == [3, 11]


def test_a_failing_condition_leaves_the_run_fit_to_continue(sim):
    point = sim.break_at(when=lambda sim: 1 / (sim["server"].done - 2) > 9)
    with pytest.raises(ZeroDivisionError):
        sim.run()
    point.remove()
    assert (sim.error, sim.run().reason, sim["server"].done) == (None, "finished", 5)


def test_a_watch_gives_old_and_new(sim):
    sim.watch("server.seen")
    assert "from [] to [0]" in str(sim.run())
    assert stops(sim) == [4, 6, 8, 10]


def test_a_watch_sees_a_change_deep_in_a_large_value_in_the_last_event(solo):
    def start_up(self):
        DELAY(1)
        self.table[700]["n"] = -1
        DELAY(1)
        DELAY(1)
        self.table[700]["n"] = -2

    sim = solo(start_up, table=[{"n": 0} for _ in range(2000)])
    sim.watch("a.table")
    assert stops(sim) == [1, 3]


def test_a_watch_sees_a_change_made_before_a_pause_but_not_the_users_edit(sim, line_of):
    sim.watch("server.seen")
    sim["server"].seen.append("mine")
    sim.break_at(line=line_of("DELAY(effort)"))
    assert sim.run().breakpoint.kind == "line"
    assert "from ['mine'] to ['mine', 0]" in str(sim.run())


def test_single_steps_report_each_breakpoint_once(sim, model):
    other = Simulation(model)
    for one in (sim, other):
        one.break_at(device="source", time=1)
        one.break_at(time=4.5)
        one.watch("server.done")
    found = []
    while sim.events.size:
        stop = sim.step()
        found += [(stop.breakpoint.id, stop.event_count)] if stop.breakpoint else []
    expected = stops(other, lambda sim: (sim.last_stop.breakpoint.id, sim.event_count))
    assert found == expected


def test_slices_of_play_miss_no_breakpoint(sim):
    sim.break_at(device="source")
    reasons = []
    while (reason := sim.run_for(0).reason) != "finished":
        reasons.append(reason)
    assert reasons.count("breakpoint") == 6
    assert "paused" in reasons


@pytest.mark.parametrize(
    ("criteria", "words"),
    [
        ({}, "Say where"),
        ({"device": "sever"}, "Did you mean 'server'"),
        ({"routine": "startup"}, "Did you mean 'start_up'"),
        ({"device": "source", "routine": "serve"}, "source has no routine"),
        ({"line": 1}, "The nearest is line"),
        ({"line": "ten"}, "line number"),
        ({"line": 10, "file": "nowhere.py"}, "No routine of the model is in"),
        ({"when": True}, "takes a function"),
        ({"time": -1}, "negative"),
    ],
)
def test_a_breakpoint_that_could_never_stop_is_refused(sim, criteria, words):
    with pytest.raises(ModelError, match=words):
        sim.break_at(**criteria)
    assert sim.active_breakpoints == []


def test_a_watch_needs_a_variable(sim):
    with pytest.raises(ModelError, match="Did you mean 'done'"):
        sim.watch("server.dome")
    with pytest.raises(ModelError, match=r"device\.variable"):
        sim.watch("done")


def test_the_table_and_removal(sim):
    empty = sim.breakpoints
    first, second, _ = sim.break_at(time=1), sim.watch("server.done"), sim.break_at(device="source")
    assert list(sim.breakpoints.kind) == ["time", "watch", "event"]
    assert list(empty.dtypes) == list(sim.breakpoints.dtypes)
    first.remove()
    first.remove()
    sim.remove_breakpoint(second.id)
    assert list(sim.breakpoints.id) == [3]
    with pytest.raises(ModelError, match="It has: 3"):
        sim.remove_breakpoint(1)


def test_reset_takes_new_definitions_and_moves_line_breakpoints(line_of):
    def define(extra):
        class Clock(Device):
            def start_up(self):
                DELAY(1)
                DELAY(2)

        first = Clock

        class Clock(Device):
            def start_up(self):
                DELAY(extra)
                DELAY(2)

        return first, Clock

    old, new = define(5)
    model = Model()
    model.add("clock", old)
    sim = Simulation(model)
    sim.break_at(line=line_of("DELAY(1)", old.start_up))
    kept = sim.break_at(line=line_of("DELAY(2)", old.start_up))
    assert stops(sim) == [0, 1]
    supersede(old, new)
    assert sim.outdated == ["Clock"]
    sim.back()
    assert sim.now == 1
    assert "breakpoint 1" in str(sim.reset())
    assert (sim.outdated, sim.active_breakpoints, stops(sim)) == ([], [kept], [5])


def test_an_outer_tracer_is_restored(sim, line_of):
    def tracer(frame, event, argument):
        return None

    sim.break_at(line=line_of("self.done += 1"))
    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        sim.run()
        paused = sys.gettrace()
        sim.close()
        closed = sys.gettrace()
    finally:
        sys.settrace(before)
    assert paused is closed is tracer


@pytest.mark.parametrize("stackless", [True, False])
@pytest.mark.parametrize("line", ["self.done += 1", "DELAY(effort)"])
def test_an_outer_tracer_hears_every_line_call_and_return(model, line_of, line, stackless):
    """A tool such as coverage.py keeps a stack of calls, and loses its place if one is missed."""

    def caller(sim):
        sim.run()
        sim.run()
        sim.clear_breakpoints()
        sim.run()

    def heard(has_breakpoint):
        def tracer(frame, event, argument):
            if getcurrent() is main:
                depth[0] += {"call": 1, "return": -1}.get(event, 0)
                if frame.f_code is caller.__code__:
                    of_caller.append((event, frame.f_lineno, depth[0]))
            elif event == "line" and frame.f_code.co_qualname.startswith("Server"):
                of_model.append(frame.f_lineno)
            return tracer

        main, depth, of_caller, of_model = getcurrent(), [0], [], []
        sim, before = Simulation(model, stackless=stackless), sys.gettrace()
        if has_breakpoint:
            sim.break_at(line=line_of(line))
        sys.settrace(tracer)
        try:
            caller(sim)
        finally:
            sys.settrace(before)
        return of_caller, of_model

    assert heard(True) == heard(False)


def test_a_condition_at_a_line_reads_that_threads_locals_and_stack(solo, line_of):
    def start_up(self):
        for number in range(6):
            TRIGGER_THREAD(self.customer, var=number)
            DELAY(1)

    def customer(self, number):
        DELAY(2.5)
        self.pay(10 * number)

    def pay(self, price):
        self.till = price

    def is_third(sim):
        stacks.add(tuple(sim.stack().function))
        return sim.locals(frame=0).values.tolist() == [["number", 3]]

    sim, stacks = solo(start_up, customer=customer, pay=pay), set()
    sim.break_at(line=line_of("self.till", pay), when=is_third)
    assert (sim.run().time, sim.locals().values.tolist()) == (5.5, [["price", 30]])
    assert (sim.run().reason, stacks) == ("finished", {("customer", "pay")})


@pytest.mark.parametrize("ending", ["paused", "failed", "back"])
def test_dropping_a_debugged_simulation_frees_its_threads(solo, line_of, ending):
    def start_up(self):
        TRIGGER_THREAD(self.fail, 2)
        DELAY(1)
        DELAY(5)

    def debugged():
        sim = solo(start_up, fail=lambda self: 1 / 0)
        sim.break_at(line=line_of("DELAY(5)", start_up), when=lambda: sim.now)
        sim.run()
        if ending == "failed":
            with pytest.raises(ZeroDivisionError):
                sim.run()
        if ending == "back":
            sim.back()
        return weakref.ref(sim), sim.kernel

    reference, kernel = debugged()
    gc.collect()
    assert reference() is None
    assert kernel.closed
