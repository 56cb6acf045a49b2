import asyncio
import gc
import html
import linecache
import re
import signal
import sys
import threading
import weakref
from math import inf

import ipywidgets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *
from csimnb.notebook.debugger.moves import Move


class Ticker(Device):
    ticks = 0
    still = "same"

    def start_up(self):
        while True:
            DELAY(1)
            self.ticks += 1
            print("tick", self.ticks)


def tickers(count=1):
    model = Model()
    model.add_many("t", Ticker, count)
    return Simulation(model)


def read(widget):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", widget.value)).split())


def highlighted(page):
    found = re.findall(r'changed">(.*?)</(?:td|span)>(?: (\w+))?', page.widget.value)
    return [re.sub("<[^>]*>", "", " ".join(parts)).strip() for parts in found]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def opened():
    panels = []
    yield lambda source: panels.append(debug(source)) or panels[-1]
    for panel in panels:
        panel.close()


def test_it_takes_a_model_and_refuses_anything_else(opened):
    assert opened(tickers().model).simulation.event_count == 0
    assert "no devices" in read(opened(Model()).source.listing.lines)
    with pytest.raises(ModelError, match="takes a Simulation or a Model, not 'sim'"):
        debug("sim")


@settings(max_examples=8)
@given(
    st.lists(st.sampled_from(["step", "back", "instant", "line", "device", "reset"]), max_size=8)
)
def test_after_any_clicks_it_shows_what_a_new_panel_would(clicks):
    sim = tickers(2)
    panel = debug(sim)
    for name in clicks:
        getattr(panel.controls, name).click()
    fresh = debug(sim)
    shown = [
        (
            read(one.controls.status),
            one.controls.history.value,
            one.topology.widget.value,
            one.output.value,
            read(one.inspector.pages["Variables"].widget),
            one.source.listing.classes,
        )
        for one in (panel, fresh)
    ]
    assert shown[0] == shown[1] and not panel.player.problem
    panel.close()
    fresh.close()


def test_only_what_just_changed_is_highlighted(opened):
    panel = opened(tickers())
    variables, threads = (panel.inspector.pages[name] for name in ("Variables", "Threads"))
    panel.controls.step.click()
    assert highlighted(variables) == []
    panel.controls.step.click()
    panel.refresh()
    assert highlighted(variables) == ["ticks = 1"]
    panel.inspector.tabs.value = "Threads"
    panel.refresh()
    assert highlighted(threads) == []
    panel.controls.step.click()
    assert highlighted(threads) == ["DELAY until 3", "2"]


def test_printing_goes_to_the_panel_once_and_a_cells_own_run_still_prints(opened, capsys):
    panel = opened(tickers())
    for button in ["step"] * 4 + ["back"] * 2 + ["step"]:
        getattr(panel.controls, button).click()
    assert (read(panel.output), capsys.readouterr().out) == ("tick 1 tick 2", "")
    panel.simulation.step()
    assert capsys.readouterr().out == "tick 3\n"


def test_a_refusal_is_shown_until_the_next_action(opened):
    panel = opened(tickers())
    page = panel.inspector.pages["Breakpoints"]
    page.where.value = "t[0].tick"
    page.add.click()
    assert "t[0] has no variable 'tick'" in read(panel.controls.status)
    page.kind.value, page.where.value = "condition", "sim.now >"
    page.add.click()
    assert "SyntaxError" in read(panel.controls.status)
    panel.controls.play.click()
    assert "Play needs a notebook's event loop" in read(panel.controls.status)
    panel.controls.step.click()
    assert read(panel.controls.status).startswith("Stepped to time 0")


def test_a_closed_simulation_can_be_looked_at_and_reset(opened):
    sim = tickers()
    sim.step(3)
    sim.close()
    panel = opened(sim)
    for title in panel.inspector.pages:
        panel.inspector.tabs.value = title
        panel.controls.step.click()
        assert "closed" in read(panel.controls.status)
    panel.controls.reset.click()
    assert read(panel.controls.status).startswith("Ready")


def test_another_thread_of_a_device_can_be_chosen(opened, alone):
    def start_up(self):
        for number in (7, 8):
            TRIGGER_THREAD(self.wait, var=number)

    sim = alone(start_up, wait=lambda self, number: DELAY(number))
    sim.step(3)
    panel = opened(sim)
    panel.inspector.tabs.value = "Stack"
    panel.refresh()
    page = panel.inspector.pages["Stack"]
    assert read(page.body).endswith("number 8")
    page.threads.label = "0. <lambda>: DELAY until 7"
    panel.refresh()
    assert read(page.body).endswith("number 7")


def test_play_gives_the_history_of_a_straight_run_with_clicks_from_another_thread(opened):
    async def session():
        panel = opened(tickers(3))
        sim = panel.simulation
        sim.step(5)  # its greenlets now belong to this thread
        panel.controls.speed.value = inf
        await asyncio.to_thread(panel.controls.play.click)
        await until(lambda: sim.event_count > 500)
        await asyncio.to_thread(panel.controls.play.click)
        await until(lambda: "Paused" in read(panel.controls.status))
        count = sim.event_count
        await asyncio.sleep(0.1)
        assert sim.event_count == count == panel.controls.history.value
        return sim

    played, straight = asyncio.run(session()), tickers(3)
    straight.step(played.event_count)
    assert played.variables.equals(straight.variables) and played.events.equals(straight.events)


def test_a_cell_that_steps_in_a_loop_costs_one_refresh(opened, monkeypatch):
    async def session():
        panel, painted = opened(tickers()), []
        monkeypatch.setattr(
            panel.topology, "refresh", lambda: painted.append(threading.get_ident())
        )
        for _ in range(100):
            panel.simulation.step()
        await until(lambda: painted)
        await asyncio.sleep(0.05)
        assert painted == [threading.get_ident()] and panel.controls.history.value == 100

    asyncio.run(session())


def test_a_routine_that_exits_fails_the_run_and_not_the_loop(opened, alone):
    async def session():
        handler, panel = signal.getsignal(signal.SIGINT), opened(alone(lambda self: sys.exit(3)))
        panel.controls.play.click()
        await until(lambda: "SystemExit: 3" in read(panel.controls.status))
        assert panel.controls.play.description == "Play"
        assert signal.getsignal(signal.SIGINT) is handler

    asyncio.run(session())


def open_widgets():
    found = (one for one in gc.get_objects() if issubclass(type(one), ipywidgets.Widget))
    return {one.model_id for one in found if one.comm}


def test_closing_stops_play_and_frees_the_widgets_and_the_run():
    async def session():
        gc.collect()
        before, sim = open_widgets(), tickers()
        panel, left = debug(sim), weakref.ref(sim)
        panel.inspector.tabs.value = "Breakpoints"
        sim.break_at(time=10**9)
        panel.controls.play.click()
        await until(lambda: left().event_count > 1)
        panel.close()
        count = sim.event_count
        await asyncio.sleep(0.3)
        assert sim.event_count == count and open_widgets() <= before
        del sim
        gc.collect()
        assert left() is None and repr(panel) == "<Debugger: closed>"

    asyncio.run(session())


def status(panel):
    return read(panel.controls.status)


def line_of(panel, code):
    lines = linecache.getlines(panel.source.listing.file)
    return next(at for at, line in enumerate(lines, 1) if line.strip().startswith(code))


def marks(panel):
    file, classes = panel.source.listing.file, panel.source.listing.classes
    return {linecache.getline(file, at).strip(): " ".join(one) for at, one in classes.items()}


def click(panel, code):
    source = panel.source
    panel.player.do(lambda: source.toggle_breakpoint(source.listing.file, line_of(panel, code)))


def add_condition(panel, typed):
    panel.inspector.tabs.value = "Breakpoints"
    panel.refresh()
    page = panel.inspector.pages["Breakpoints"]
    page.kind.value, page.where.value = "condition", typed
    page.add.click()
    return page


def test_a_breakpoint_shows_under_its_own_device_and_a_stop_turns_to_it(opened):
    panel = opened(tickers(3))
    panel.source.devices.value = "t[0]"
    click(panel, "self.ticks += 1")
    assert marks(panel) == {"self.ticks += 1": "breakpoint"}
    panel.source.devices.value = "t[2]"
    assert marks(panel) == {}
    for count in (2, 1):
        click(panel, "self.ticks += 1")
        assert len(panel.simulation.active_breakpoints) == count
    panel.simulation.run()
    panel.refresh()
    assert panel.source.device == panel.source.devices.value == "t[0]"
    assert marks(panel) == {"self.ticks += 1": "current paused breakpoint"}
    panel.source.devices.value = "t[2]"
    assert marks(panel) == {"DELAY(1)": "current blocked"}


@pytest.mark.parametrize("chosen", ["", "t[2]"])
def test_a_stop_before_a_devices_event_shows_that_device(opened, chosen):
    panel = opened(tickers(3))
    panel.source.devices.value = chosen
    panel.simulation.step(3)
    panel.simulation.break_at(device="t[1]")
    panel.simulation.run()
    panel.refresh()
    assert panel.source.device == "t[1]"


def test_asking_twice_never_gives_two_breakpoints(opened):
    panel = opened(tickers())
    sim, why = panel.simulation, panel.inspector.pages["Why"]
    for count in (1, 0, 1):
        click(panel, "def start_up")
        assert len(sim.active_breakpoints) == count
    panel.inspector.tabs.value = "Why"
    panel.refresh()
    why.variable.value = "t[0].ticks"
    for _ in range(2):
        why.watch.click()
        add_condition(panel, "sim.now > 3")
    assert list(sim.breakpoints.kind) == ["line", "watch", "condition"]


def falls_off(self):
    DELAY(1)
    self.done = True
    LOG_EVENT(str(abs(-1)))
    abs(-2)


def returns(self):
    while True:
        DELAY(1)
        if CSIM_TIME() > 1:
            return 1


def may_return(self):
    if self.index == 0:
        return  # early
    DELAY(3)


@pytest.mark.parametrize(
    ("routine", "expected"),
    [
        (falls_off, {"abs(-2)": "ended here"}),
        (returns, {"return 1": "ended here"}),
        (may_return, {"return  # early": "ended perhaps", "DELAY(3)": "ended perhaps"}),
    ],
)
def test_an_ended_routine_is_marked_at_its_exits(opened, alone, routine, expected):
    sim = alone(routine)
    sim.run()
    assert marks(opened(sim)) == expected


def test_a_step_marks_the_exit_that_was_taken(opened, alone):
    panel = opened(alone(may_return))
    panel.controls.step.click()
    assert marks(panel) == {"return  # early": "ended here"}


def test_the_diagram_has_a_lane_for_a_chosen_device_that_has_been_quiet(opened, pair):
    sim = pair(lambda self: DELAY(10**6), lambda self: [DELAY(1) for _ in range(500)])
    sim.run(until=400)
    panel = opened(sim)
    for chosen, lanes in [("", {"b"}), ("a", {"a", "b"})]:
        panel.source.devices.value = chosen
        (ax,) = panel.diagram.picture.figure.axes
        assert {text.get_text() for text in ax.texts} & {"a", "b"} == lanes


class Account(Device):
    def start_up(self):
        DELAY(1)
        self.balance = 0
        for amount in range(100):
            DELAY(1)
            self.balance += amount * (1 + self.index)


def bank():
    model = Model()
    model.add("clock", Ticker)
    model.add_many("account", Account, 2)
    sim = Simulation(model)
    sim.echo = False
    return sim


@pytest.mark.parametrize(
    ("chosen", "typed", "time"),
    [
        ("", "self.balance > 20", 7),
        ("account[0]", "self.balance > 20", 8),
        ("", "clock.ticks == 4", 4),
        ("", "CSIM_TIME() > 2 and sum(one.balance for one in account) >= 30", 6),
        ("", 'sim["clock"].ticks == 2', 2),
    ],
)
def test_a_condition_sees_self_the_devices_and_the_time(opened, chosen, typed, time):
    panel = opened(bank())
    panel.source.devices.value = chosen
    add_condition(panel, typed)
    stop = panel.simulation.run(until=50)
    assert (stop.reason, stop.time) == ("breakpoint", time)


def test_a_condition_at_a_line_sees_its_locals(opened):
    panel = opened(bank())
    panel.source.devices.value = "account[1]"
    click(panel, "self.balance += amount")
    panel.inspector.tabs.value = "Breakpoints"
    panel.refresh()
    (row,) = panel.inspector.pages["Breakpoints"].rows
    row.when.text.value = "amount == 4 and self.index == 1 and clock.ticks < CSIM_TIME() + 1"
    row.when.button.click()
    assert panel.simulation.run(until=50).time == 6
    assert len(panel.simulation.active_breakpoints) == 1


@pytest.mark.parametrize(
    ("chosen", "typed", "says"),
    [
        ("", "self.balanse > 1", "No device has self.balanse"),
        ("clock", "self.tick > 1", "self is clock, which has no variable 'tick'. Did you mean"),
        ("", "amount > 1", "For a local, click its line"),
        ("", "", "Type where to stop"),
    ],
)
def test_a_condition_that_cannot_work_is_refused(opened, chosen, typed, says):
    panel = opened(bank())
    panel.source.devices.value = chosen
    add_condition(panel, typed)
    assert says in status(panel) and not panel.simulation.active_breakpoints


def test_a_conditions_error_is_its_own(opened):
    panel = opened(bank())
    add_condition(panel, "1 / clock.ticks")
    panel.controls.step.click()
    assert "condition '1 / clock.ticks' failed, not the model: ZeroDivisionError" in status(panel)
    assert panel.simulation.error is None


def test_threads_left_on_a_synchron_are_a_warning_and_an_idle_receiver_is_not(opened, alone, pair):
    stuck = alone(lambda self: WAIT(self.go), go=Synchron())
    idle = pair(lambda self: None, lambda self: RECEIVE("in"))
    for sim in (stuck, idle):
        sim.run()
    assert re.match(
        r'<p class="warning"[^>]*>a\.\S+ is stuck in WAIT', opened(stuck).controls.status.value
    )
    assert opened(idle).controls.status.value.startswith('<p class=""')


def test_advice_names_buttons(opened, alone):
    panel = opened(alone(lambda self: 1 / 0))
    panel.controls.step.click()
    assert "Press Back" in status(panel) and panel.controls.step.disabled
    panel.controls.back.click()
    assert not panel.controls.step.disabled
    panel.simulation.close()
    panel.controls.step.click()
    assert "Press Reset" in status(panel) and "()" not in status(panel)
    panel = opened(tickers())
    panel.simulation.run(until=5)
    panel.controls.until.value = "2"
    panel.controls.run.click()
    assert status(panel).endswith("Type a later one, or go back with the slider.")


def test_it_says_when_its_simulations_name_has_gone_to_another(notebook):
    notebook("sim = Simulation(Model())", "panel = debug(sim)", "other = Simulation(Model())")
    panel = notebook.names["panel"]
    panel.refresh()
    assert "another simulation" not in status(panel)
    notebook("sim = other")
    panel.refresh()
    assert "sim is now another simulation" in status(panel)
    panel.close()


MOVES = st.one_of(
    st.builds(Move, st.just("back"), st.integers(1, 4)),
    st.builds(Move, st.just("goto"), st.integers(0, 12)),
    st.just(Move("reset")),
)


@settings(max_examples=30)
@given(MOVES, MOVES)
def test_a_merged_move_ends_where_the_two_would(first, second):
    apart, together = tickers(), tickers()
    for sim, moves in [(apart, [first, second]), (together, [first.then(second)])]:
        sim.step(12)
        for move in moves if all(moves) else (first, second):
            move.make(sim)
    assert (apart.event_count, apart.furthest) == (together.event_count, together.furthest)


def test_the_panel_still_follows_cells_after_play_was_stopped_between_two_paints(opened):
    async def scenario():
        panel = opened(tickers())
        player, sim = panel.player, panel.simulation
        player.speed, player._next_paint = inf, inf
        player.play()
        await until(lambda: sim.event_count)
        panel.controls._pause()  # as taking hold of the slider does
        sim.step()
        await asyncio.sleep(0.05)
        assert panel.controls.history.value == sim.event_count

    asyncio.run(scenario())


@pytest.mark.parametrize("speed", [1000, float("inf")])
def test_play_stops_in_red_at_a_violation_and_a_new_panel_shows_it(speed):
    class Counter(Device):
        count = 0

        def start_up(self):
            while True:
                DELAY(1)
                self.count += 1

    async def session():
        model = Model()
        model.add("a", Counter)
        model.always("below three", lambda sim: sim["a"].count < 3)
        played = debug(model)
        played.player.speed = speed
        played.controls.play.click()
        await until(lambda: "Violation" in status(played))
        assert not played.player.playing and played.simulation.now == 3
        for panel in (played, debug(played.simulation)):
            assert "'below three' does not hold" in status(panel)
            assert 'class="alarm"' in panel.controls.status.value
            panel.close()

    asyncio.run(session())


def test_play_at_full_speed_paints_far_less_often_than_it_runs_a_slice(monkeypatch):
    async def session():
        monkeypatch.setattr("csimnb.notebook.debugger.player._FRAME", 1000)
        sim, slices, paints = tickers(), [], []
        panel = debug(sim)
        sim.observe(lambda: slices.append(sim.now))
        panel.controls.clock.observe(paints.append, "value")
        panel.controls.run.click()
        await until(lambda: len(slices) > 10)
        assert not paints
        panel.controls.play.click()
        await until(lambda: paints)
        panel.close()

    asyncio.run(session())
