"""Reading statistics: samples, percentiles, default measures and their plots."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csimnb import *
from csimnb.simulation.measures import measures


class Meter(Device):
    steps = []  # each value, and how long it lasts

    def start_up(self):
        for value, length in self.steps:
            TALLY("seen", value)
            LEVEL("$held$", value)
            DELAY(length)


def metered(*steps):
    model = Model()
    model.add_many("m", Meter, len(steps), steps=each(lambda i: steps[i]))
    sim = Simulation(model, record=False)
    sim.run()
    return sim


STEPS = st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 5)), min_size=1, max_size=20)


@given(STEPS, st.lists(st.sampled_from([0, 12.5, 25, 50, 75, 100]), min_size=1))
def test_percentiles_are_numpys(steps, percents):
    sim, (values, lengths) = metered(steps), zip(*steps, strict=True)
    assert (
        sim.percentiles("m[0].seen", percents).tolist() == np.percentile(values, percents).tolist()
    )
    by_time = np.percentile(np.repeat(values, lengths), percents, method="inverted_cdf")
    assert sim.percentiles("m[0].$held$", percents).tolist() == by_time.tolist()


def test_a_groups_name_pools_its_members():
    sim = metered([(1, 4)], [(2, 1), (3, 1), (10, 2)])
    found = measures(sim.kernel)
    assert (found["m.seen"], found["m.seen.count"], found["m[1].seen"]) == (4, 4, 5)
    assert found["m.$held$"] == (1 + 25 / 4) / 2
    assert sim.percentiles("m.seen", [50]).tolist() == [2.5]
    assert sim.samples("m.seen").member.tolist() == ["m[0].seen", *["m[1].seen"] * 3]


class Plant(Device):
    press, bin, tank = Resource(), Store(), Container(10, 4)

    def start_up(self):
        TRIGGER_THREAD(self.other)
        with self.press:
            DELAY(2)
        self.bin.put("part")
        self.tank.put(2)
        SEND("out")

    def other(self):
        with self.press:
            DELAY(1)
        self.tank.get(6)
        self.bin.get()
        RECEIVE("in")


@pytest.fixture
def plant():
    model = Model()
    model.add("p", Plant)
    model.connect("p.out", "p.in", overhead=2)
    sim = Simulation(model)
    sim.run(10)
    return sim


@pytest.mark.parametrize(
    ("name", "rows"),
    {
        "p.press.wait": [[0, 0, 1], [2, 2, 1]],
        "p.press.queue": [[0, 1, 2], [2, 0, 8]],
        "p.press.in_use": [[0, 1, 3], [3, 0, 7]],
        "p.bin.level": [[0, 0, 2], [2, 1, 1], [3, 0, 7]],
        "p.tank.level": [[0, 4, 2], [2, 6, 1], [3, 0, 7]],
        "p.tank.get_wait": [[3, 0, 1]],
        "p.out.queued": [[0, 0, 2], [2, 1, 2], [4, 0, 6]],
        "p.out.wait": [[4, 2, 1]],
    }.items(),
)
def test_automatic_statistics(plant, name, rows):
    assert plant.samples(name).to_numpy().tolist() == rows
    _, values, weights = np.array(rows).T
    assert measures(plant.kernel)[name] == pytest.approx(np.average(values, weights=weights))


def test_default_measures_agree_with_the_tables(plant):
    found = measures(plant.kernel)
    assert found["p.out.utilization"] == plant.links.utilization[0] == 0.2
    assert found["p.press.utilization"] == plant.resources.utilization[0]


def test_mistakes(plant):
    with pytest.raises(ModelError, match=r"Did you mean 'p\.press\.in_use'"):
        plant.samples("in_use")
    with pytest.raises(ModelError, match="from 0 to 100"):
        plant.percentiles("p.press.wait", [101])
    with pytest.raises(ModelError, match="one by one"):
        plot_history(plant, ["p.press.wait"])


def test_a_sample_says_so(pair):
    def sends(self):
        for _ in range(3000):
            SEND("out")
            DELAY(1)

    def receives(self):
        for number in range(3000):
            DELAY(number + number / 3000 - CSIM_TIME())
            RECEIVE("in")

    sim = pair(sends, receives)
    sim.run()
    found = sim.percentiles("a.out.wait", [10, 50, 90])
    assert found.name == "a.out.wait (from a sample)"
    assert found.tolist() == pytest.approx([0.1, 0.5, 0.9], abs=0.05)
    for plot in (plot_history, plot_histogram):
        assert "sample of 1,000" in plot(sim, "a.out.wait").axes[0].child_axes[0].get_xlabel()


def test_a_levels_histogram_is_weighted_by_time():
    figure = plot_histogram(metered([(0, 6), (2, 1), (1, 3)]), "m.$held$")
    (ax,) = figure.axes
    bars = [(bar.get_center()[0], bar.get_height()) for bar in ax.patches]
    assert np.allclose(bars, [(0, 0.6), (1, 0.3), (2, 0.1)])
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["mean 0.5", "median 0", "95th percentile 2"]
    assert ax.get_xlabel() == r"m.\$held\$"


def test_history_runs_to_the_present_with_the_mean_so_far():
    level, mean = plot_history(metered([(4, 1), (0, 3)]), "m.$held$").axes[0].lines
    assert level.get_xydata().tolist() == [[0, 4], [1, 0], [4, 0]]
    assert mean.get_xydata().tolist() == [[1, 4], [4, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["p.press.wait", "p.tank.level"])
@pytest.mark.parametrize("plot", [plot_history, plot_histogram])
def test_plots_just_after_a_warm_up(plant, plot, name):
    plant.reset_stats()
    assert plot(plant, name)._repr_png_()[0].startswith(b"\x89PNG")
