"""Reading and drawing traces and runs: `python -m benchmarks.traces`."""

import io
import random
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg

from benchmarks.measure import best_times, print_table
from benchmarks.ordinary import emergency
from csimnb import DELAY, RECEIVE, SEND, Device, Model, Simulation
from csimnb.plots.animation import animate
from csimnb.plots.diagram import diagram
from csimnb.plots.style import new_figure
from csimnb.plots.timeline import timeline
from csimnb.trace import read_sr

MILLION = 1_000_000


def program(commands, processors, seed=0):
    """Return a program like a logic simulator's, with skewed clocks. Half of it is messages."""
    rng = random.Random(seed)
    sections = [[f"0 S P Processor P{lane}"] for lane in range(processors)]
    inboxes = [[] for _ in sections]
    clocks = [0] * processors
    for step in range(commands - processors):
        lane, choice = rng.randrange(processors), rng.random()
        if choice < 0.3 and inboxes[lane]:
            command = f"S R {inboxes[lane].pop(0)}"
        elif choice < 0.52:
            peer = (lane + rng.choice([-1, 1, 2 if processors > 2 else 1])) % processors
            kind = rng.choice(["event", "event", "null"])
            message = f"{kind} n{rng.randrange(500)}={step % 2}@{clocks[lane]}"
            inboxes[peer].append(f"P{lane} {message}")
            command = f"P S P{peer} {message}"
        elif choice < 0.75:
            clocks[lane] += rng.randint(1, 3)
            command = f"P P LVT {clocks[lane]}"
        else:
            command = f"P E dequeue n{rng.randrange(500)}={step % 2}@{clocks[lane]}"
        sections[lane].append(f"{step // 10 + 7 * lane} {command}")
    return "".join(f"{line}\n" for section in sections for line in section)


def saved(folder, commands, processors):
    path = folder / f"{commands}-{processors}.sr"
    if not path.exists():
        path.write_text(program(commands, processors))
    return path


def reading(folder):
    for commands, processors in [(MILLION // 10, 8), (MILLION, 8), (MILLION, 1000)]:
        path = saved(folder, commands, processors)
        jobs = {
            "csv": partial(pd.read_csv, path, sep=" ", names=range(6)),
            "sr": lambda path=path: read_sr(path).records,
        }
        csv, sr = (seconds for seconds, _ in best_times(jobs, repeats=3).values())
        each = f"{sr / commands * 1e6:.2f}"
        yield f"{commands:,}", processors, f"{csv:.2f}", f"{sr:.2f}", f"{sr / csv:.1f}", each


def picture(trace, part=1.0, **options):
    """Draw the middle `part` of a diagram, and save it as a PNG."""
    if part < 1:
        places = trace.position.max()
        options["window"] = places / 2, places / 2 + places * part
    diagram(trace, **options).savefig(io.BytesIO(), format="png")


def drawing(folder):
    sizes = [(1000, 8), (MILLION, 8), (MILLION, 1000)]
    small, large, wide = (read_sr(saved(folder, *size)) for size in sizes)
    views = {
        "1,000 commands": partial(picture, small),
        "1,000,000 commands": partial(picture, large),
        "a tenth of them": partial(picture, large, 0.1),
        "1,000 of them": partial(picture, large, 0.001),
        "400 of them": partial(picture, large, 0.0004),
        "200 of them": partial(picture, large, 0.0002),
        "on the time axis": partial(picture, large, axis="time"),
        "ten instants of it, fanned out": partial(picture, large, axis="time", window=(1000, 1010)),
        "on the real-time axis": partial(picture, large, axis="realtime"),
        "filtered": partial(picture, large, messages="null", events=[], processors=["P1", "P2"]),
        "on 1,000 processors": partial(picture, wide),
        "8 of those processors": partial(picture, wide, processors=[f"P{n}" for n in range(8)]),
    }
    yield from compared(views)


def compared(views):
    times = {name: seconds for name, (seconds, _) in best_times(views, repeats=3).items()}
    first = next(iter(times.values()))
    for name, seconds in times.items():
        yield name, f"{seconds * 1000:.0f}", f"{seconds / first:.2f}"


class Node(Device):
    seen = 0

    def start_up(self):
        SEND("out", self.index)
        while True:
            token = RECEIVE("in").data
            self.seen += 1
            DELAY(self.random.random())
            SEND("out", token)


def ring(records):
    """Return the trace of a simulation, with about that many records."""
    model = Model()
    model.add_many("node", Node, 8)
    for index in range(8):
        model.connect(f"node[{index}].out", f"node[{(index + 1) % 8}].in", latency=0.1)
    with Simulation(model, record=2 * MILLION) as sim:
        sim.step(records * 3 // 10)
        return sim.trace


def drawing_simulations():
    small, large = ring(1000), ring(MILLION)
    yield from compared(
        {
            f"{len(small):,} records": partial(picture, small),
            f"{len(large):,} records": partial(picture, large),
            "a thousandth of them": partial(picture, large, 0.001),
            "a five-thousandth of them": partial(picture, large, 0.0002),
        }
    )


def studies(folder):
    """Pictures of an emergency department, after a day and after a hundred."""

    def saved_size(draw, name):
        drawn = draw()
        (getattr(drawn, "savefig", None) or drawn.save)(folder / name)
        return (folder / name).stat().st_size

    results = []
    for days in (1, 100):
        with Simulation(emergency.build()) as sim:
            sim.run(days * emergency.DAY)
            ward = {"axis": "time", "window": (600, 780), "lanes": "department.visit"}
            jobs = {
                **{
                    f"timeline by {rows}": (partial(timeline, sim, rows), "run.png")
                    for rows in ("device", "resource", "entity")
                },
                "three hours, a lane each": (partial(diagram, sim, **ward), "run.png"),
                "animation as HTML": (partial(animate, sim), "run.html"),
                "animation as GIF": (partial(animate, sim), "run.gif"),
            }
            assert len(sim.trace)  # made once, as in a notebook
            timed = {name: partial(saved_size, *job) for name, job in jobs.items()}
            results.append(best_times(timed, repeats=1, clock=time.process_time))
    for name in jobs:
        figures = ((f"{one[name][0]:.2f}", f"{one[name][1] / 1e6:.2f}") for one in results)
        yield name, *(figure for pair in figures for figure in pair)


def other(folder):
    recent, large = read_sr(saved(folder, 150, 3)), read_sr(saved(folder, MILLION, 8))
    canvas = FigureCanvasAgg(new_figure(7, 2.6, layout="none"))
    ax = canvas.figure.add_axes((0, 0, 1, 1))
    jobs = {
        "redraw 150 records in 700x260 pixels": lambda: (diagram(recent, ax=ax), canvas.draw()),
        "causes of a record among 1,000,000": lambda: large.causes(len(large) - 1),
        "write 1,000,000 commands": lambda: large.to_sr(folder / "written.sr"),
    }
    for name, (seconds, _) in best_times(jobs, repeats=3).items():
        yield name, f"{seconds * 1000:.0f}"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = ["commands", "processors", "read_csv, s", "read_sr, s", "ratio", "µs a command"]
        print_table(header, reading(folder))
        print_table(["diagram, saved as PNG", "ms", "ratio to the first"], drawing(folder))
        print_table(["diagram of a simulation", "ms", "ratio to the first"], drawing_simulations())
        print_table(["picture", "a day: s", "MB", "100 days: s", "MB"], studies(folder))
        print_table(["job", "ms"], other(folder))


if __name__ == "__main__":
    main()
