import numpy as np
import pandas as pd
import pytest

from csimnb import *
from csimnb.plots.threads import total_line


class Burst(Device):
    def start_up(self):
        for length in (1, 2, 3):
            TRIGGER_THREAD(DELAY, 1, length)
        CALL_THREAD(self.nothing, 1)

    def nothing(self):
        pass


class _Steady(Device):
    def start_up(self):
        WAIT("never")


@pytest.fixture
def sim():
    model = Model()
    model.add("burst", Burst)
    model.add_many("steady", _Steady, 2)
    sim = Simulation(model)
    sim.run(10)
    return sim


def test_the_tables(sim):
    assert sim.thread_summary.drop(columns="memory_mb").to_numpy().tolist() == [
        ["Burst", 1, 0, 3, pytest.approx(0.6), 0, 3, 4, 3, 1],
        ["_Steady", 2, 2, 2, 2, 0, 0, 2, 0, 0],
    ]
    counts = sim.thread_counts.query("type == 'Burst'")
    assert counts[["time", "threads"]].to_numpy().tolist() == [
        [0, 0],
        [1, 3],
        [2, 2],
        [3, 1],
        [4, 0],
    ]
    assert Simulation(Model()).thread_summary.dtypes.equals(sim.thread_summary.dtypes)


def test_the_plot_has_a_line_for_each_type(sim):
    (ax,) = plot_threads(sim).axes
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["_Steady: peak 2, mean 2", "Burst: peak 3, mean 0.6"]
    assert ax.lines[0].get_xydata().tolist() == [[0, 2], [10, 2]]
    assert ax.child_axes[0].get_xlabel() == "At most 5 at once, and 3 with a stack."
    assert total_line(sim) == [(0, 2), (1, 5), (2, 4), (3, 3), (4, 2), (10, 2)]


def test_a_title_stands_clear_of_the_note(sim):
    figure = plot_threads(sim)
    figure.set_size_inches(4, 2.5)
    title, note = figure.axes[0].set_title("A long title"), figure.axes[0].child_axes[0].xaxis.label
    figure.draw_without_rendering()
    assert note.get_window_extent().y1 <= title.get_window_extent().y0
    assert title.get_window_extent().y1 <= figure.bbox.y1


def test_a_simulation_that_has_not_run():
    assert not plot_threads(Simulation(Model())).axes[0].lines


# matplotlib 3.10.0 calls pyparsing by its old names.
@pytest.mark.filterwarnings("error", "ignore::pyparsing.PyparsingDeprecationWarning")
def test_comparisons_as_curves_and_as_bars():
    index = pd.MultiIndex.from_product([[10, 1000], ["$a$", "b"]], names=["size", "version"])
    costs = dict.fromkeys(
        ["peak_threads", "peak_stacks", "seconds", "memory_mb"], (10, 1, np.nan, 2)
    )
    alike = pd.array([True, False, None, None], "boolean")
    reasons = ["until", "until", "too large", "until"]
    table = pd.DataFrame({**costs, "reason": reasons, "alike": alike}, index)
    curves, bars = plot_comparison(table), plot_comparison(table.loc[10])
    assert curves.axes[0].lines[1].get_xydata().tolist() == [[10, 1], [1000, 2]]
    assert curves.get_supxlabel() == r"b at 10: behaved differently; \$a\$ at 1,000: too large"
    assert [bar.get_width() for bar in bars.axes[2].patches] == [10, 1]
    assert curves._repr_png_() and bars._repr_png_()


def test_two_types_of_one_name_get_a_line_each():
    model = Model()
    for count in (1, 2):
        model.add_many(f"group{count}", type("Twin", (_Steady,), {}), count)
    sim = Simulation(model)
    sim.run(1)
    assert [line.get_ydata()[-1] for line in plot_threads(sim).axes[0].lines] == [2, 1]
