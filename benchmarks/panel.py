"""The debugger panel: a step and its refresh, play against `run()`, and click to paint, there and
in the explorer.

    python -m benchmarks.panel [steps] [play] [browser] [topology]

The browser part needs Chromium, and times a real JupyterLab through the tests' fixtures.
"""

import asyncio
import json
import linecache
import statistics
import sys
import time
from math import inf
from pathlib import Path

import pytest

from benchmarks.measure import best_times, print_table
from csimnb import *
from csimnb.plots.topology import topology

MODEL = """
from csimnb import *

class Station(Device):
    passed = 0

    def start_up(self):
        CALL_ON_RECEIVE_ANY(self.serve, None, ["previous"])
        if self.index % 3 == 0:
            SEND("next", self.index)

    def serve(self):
        self.passed += 1
        SEND("next", RECEIVE("previous"))
        CALL_ON_RECEIVE_ANY(self.serve, None, ["previous"])

class Worker(Device):
    done = 0

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(1))
            self.done += 1

def ring(count):
    model = Model()
    model.add_many("station", Station, count)
    model.connect_ring("station", latency=1)
    return model

def workers(count):
    model = Model()
    model.add_many("worker", Worker, count)
    return model
"""
MODEL_FILE = "<the benchmark's model>"
linecache.cache[MODEL_FILE] = (len(MODEL), None, MODEL.splitlines(True), MODEL_FILE)
exec(compile(MODEL, MODEL_FILE, "exec"))

# From the click to the first frame with the new status line, and to the first with the new diagram.
CLICK_TO_PAINT = """async () => {
    const panel = document.querySelector(".csimnb")
    const step = [...panel.querySelectorAll("button")].find(one => one.textContent.trim() == "Step")
    const frame = () => new Promise(requestAnimationFrame)
    let drawn
    panel.querySelector(".diagram img").addEventListener("load", () => { drawn = true })
    const times = []
    for (let click = 0; click < 30; click++) {
        await new Promise(done => setTimeout(done, 300))
        const before = panel.querySelector(".status").textContent, start = performance.now()
        drawn = false
        step.click()
        while (panel.querySelector(".status").textContent == before) await frame()
        const text = performance.now() - start
        while (!drawn && performance.now() < start + 5000) await frame()
        times.push([text, performance.now() - start])
    }
    return times
}"""


# From the release of the button on a record to the first frames with new details, and new pixels.
CHOOSE_TO_PAINT = """async places => {
    const explorer = document.querySelector(".csimnb-explorer")
    const picture = explorer.querySelector(".stage img"), box = picture.getBoundingClientRect()
    const details = () => explorer.querySelector(".csimnb-details").textContent
    const frame = () => new Promise(requestAnimationFrame)
    let drawn
    picture.addEventListener("load", () => { drawn = true })
    const times = []
    for (const [x, y] of places) {
        const where = {clientX: box.left + x, clientY: box.top + y, bubbles: true}
        picture.dispatchEvent(new MouseEvent("mousedown", where))
        await new Promise(done => setTimeout(done, 300))
        const before = details(), start = performance.now(), late = start + 2000
        drawn = false
        picture.dispatchEvent(new MouseEvent("mouseup", where))
        while (details() == before && performance.now() < late) await frame()
        if (details() == before) continue  // the record that was chosen already
        const text = performance.now() - start
        while (!drawn && performance.now() < late) await frame()
        times.push([text, performance.now() - start])
    }
    return times
}"""
# Where 30 of the records in view are on the canvas.
PLACES = """
import numpy as np
painter = explorer.diagram.painted()
rows = painter.scene.rows[:: max(1, len(painter.scene.rows) // 30)][:30]
points = painter.view.to_data(np.column_stack(painter.places(rows)))
pixels = explorer.diagram.ax.transData.transform(points).round().tolist()
height = float(explorer.figure.bbox.height)
print([[x, height - y] for x, y in dict.fromkeys(map(tuple, pixels))])"""


def stepped(model, events):
    sim = Simulation(model)
    sim.step(events)
    panel = debug(sim)
    why = panel.inspector.pages["Why"]
    panel.inspector.tabs.value = "Why"
    panel.refresh()
    why.variable.index = 1
    return panel


def steps():
    """The median of many steps, taken in turn, with each tab in sight."""
    for build in (ring, workers):
        panels = {
            "3 devices": stepped(build(3), 200),
            "a million events": stepped(build(3), 1_000_000),
            "100,000 devices": stepped(build(100_000), 200_000),
        }
        rows = []
        for tab in panels["3 devices"].inspector.pages:
            times = {name: [] for name in panels}
            for panel in panels.values():
                panel.inspector.tabs.value = tab
            for _ in range(11):
                for name, panel in panels.items():
                    start = time.perf_counter()
                    panel.controls.step.click()
                    times[name].append(time.perf_counter() - start)
            small, *large = map(statistics.median, times.values())
            rows.append([tab, f"{small * 1000:.0f} ms", *(f"{one / small:.2f}x" for one in large)])
        print_table([f"{build.__name__}: step and refresh", *panels], rows)
        for panel in panels.values():
            panel.simulation.close()
            panel.close()


async def played(sim, until):
    panel = debug(sim)
    start = time.perf_counter()
    panel.player.speed = inf
    panel.controls.until.value = str(until)
    panel.controls.run.click()
    while sim.now < until:
        await asyncio.sleep(0.01)
    seconds = time.perf_counter() - start
    panel.close()
    return seconds


def ran(sim, until):
    start = time.perf_counter()
    sim.run(until, progress=False)
    return time.perf_counter() - start


def play():
    def row(build, count, record):
        probe = Simulation(build(count), record=record)
        probe.run_for(1.5)
        until = probe.now
        jobs = {
            "run": lambda: ran(Simulation(build(count), record=record), until),
            "play": lambda: asyncio.run(played(Simulation(build(count), record=record), until)),
        }
        (_, running), (_, playing) = best_times(jobs, 2).values()
        rates = (f"{probe.event_count / seconds:,.0f}" for seconds in (running, playing))
        return [f"{build.__name__}({count:,})", record, *rates, f"{running / playing:.2f}"]

    cases = [(ring, 3, True), (ring, 3, False), (workers, 1000, True)]
    header = ["model", "record", "run(), events/s", "play, events/s", "play / run"]
    print_table(header, (row(*case) for case in cases))


def pictures():
    def row(name, model):
        ((seconds, _),) = best_times({name: lambda: topology(model)._repr_png_()}, 3).values()
        return [name, f"{seconds * 1000:.0f} ms"]

    models = {"ring(6)": ring(6), "ring(100,000)": ring(100_000), "workers(10**6)": workers(10**6)}
    print_table(["topology, as a PNG", "time"], (row(*item) for item in models.items()))


def paint_times(times):
    text, whole = zip(*times, strict=True)
    return [
        f"{one:.0f} ms" for one in (statistics.median(text), statistics.median(whole), max(whole))
    ]


PAINT_HEADER = ["first change, median", "with the diagram, median", "worst"]


def test_click_to_paint(open_notebook):
    def row(model, events):
        page = open_notebook(MODEL, f"sim = Simulation({model})\nsim.step({events})\ndebug(sim)")
        page.locator(".csimnb .diagram img").first.scroll_into_view_if_needed()
        page.wait_for_timeout(2500)
        return [model, *paint_times(page.evaluate(CLICK_TO_PAINT))]

    rows = [row("workers(3)", 200), row("workers(100_000)", 200_000)]
    print_table(["the panel, click to paint", *PAINT_HEADER], rows)


def test_click_to_paint_in_the_explorer(open_notebook, run_cell):
    def row(name, model, events, then=""):
        start = f"sim = Simulation({model})\nsim.step({events})\n(explorer := explore(sim))"
        page = open_notebook(MODEL, start, "")
        page.wait_for_timeout(2500)
        places = json.loads(run_cell(2, f"{then}\n{PLACES}").inner_text())
        page.locator(".csimnb-explorer").scroll_into_view_if_needed()
        page.wait_for_timeout(1000)
        return [name, *paint_times(page.evaluate(CHOOSE_TO_PAINT, places))]

    rows = [
        row("3 lanes, 20 events", "ring(3)", 20),
        row("20 lanes, 20,000 events, all in view", "ring(20)", 20_000),
        row("the same, zoomed to a record", "ring(20)", 20_000, "explorer.go_to(20_000)"),
    ]
    print_table(["the explorer, click to paint", *PAINT_HEADER], rows)


def browser():
    sys.path.append(str(Path(__file__).resolve().parents[1]))  # last, so as to add only `tests`
    options = ["-qs", "--no-summary", "-p", "tests.browser.conftest", "-p", "no:cacheprovider"]
    sys.exit(pytest.main([__file__, *options]))


if __name__ == "__main__":
    parts = {"steps": steps, "play": play, "topology": pictures, "browser": browser}
    for name in sys.argv[1:] or parts:
        parts[name]()
