import asyncio
import gc
import html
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
    assert "no devices" in read(opened(Model()).source.listing)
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
            re.findall(r'current[^"]*"><i>(\d+)', one.source.listing.value),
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


def test_closing_stops_play_and_frees_the_widgets_and_the_run():
    async def session():
        gc.collect()
        registry = ipywidgets.widgets.widget._instances
        before, sim = set(registry), tickers()
        panel, left = debug(sim), weakref.ref(sim)
        panel.inspector.tabs.value = "Breakpoints"
        sim.break_at(time=10**9)
        panel.controls.play.click()
        await until(lambda: left().event_count > 1)
        panel.close()
        count = sim.event_count
        await asyncio.sleep(0.3)
        assert sim.event_count == count and set(registry) <= before
        del sim
        gc.collect()
        assert left() is None and repr(panel) == "<Debugger: closed>"

    asyncio.run(session())
