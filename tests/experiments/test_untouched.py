"""A tally that never fired has the count 0, and a level that was never set is 0."""

import numpy as np
import pytest

from csimnb import *


class Node(Device):
    chance = 0.0
    faulty = ()

    def start_up(self):
        if self.index in self.faulty or self.random.random() < self.chance:
            DELAY(2)
            TALLY("fault", 7)
            LEVEL("down", 1)


def nodes(size, **values):
    model = Model()
    model.add_many("node", Node, size, **values)
    return model


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_rare_event_has_its_binomial_mean(n_jobs):
    runs = sweep(nodes(2), {"node.chance": [0, 0.1]}, 300, until=4, n_jobs=n_jobs)
    never, rare = summarize(runs, "node.fault.count").itertuples()
    assert (never.mean, never.runs, rare.runs) == (0, 300, 300)
    assert rare.low < 0.2 < rare.high
    assert (runs["node.down"] == runs["node.fault.count"] / 4).all()
    assert (runs["node[1].down"] == runs["node[1].fault.count"] / 2).all()
    assert set(runs["node.fault"].dropna()) == {7}


def test_a_device_that_a_point_lacks_has_no_value():
    points = [{"size": size, "faulty": faulty} for size, faulty in [(3, [2]), (3, []), (2, [])]]
    runs = sweep(nodes, points, until=4, measure=Simulation.measures)
    np.testing.assert_array_equal(runs["node[2].down"], [0.5, 0, np.nan])
    np.testing.assert_array_equal(runs["node.fault.count"], [1, 0, 0])


def test_a_failed_run_has_no_value():
    with pytest.warns(UserWarning, match="1 error"):
        runs = sweep(nodes(1), {"node.chance": [1, None]}, until=4)
    np.testing.assert_array_equal(runs["node.fault.count"], [1, np.nan])


@pytest.mark.parametrize("in_modules", [False, True])
def test_a_pooled_level_counts_every_member(in_modules):
    model, name = nodes(20, faulty=[3]), "node"
    if in_modules:
        model, name = Model(), "rack/node"
        model.add_many("rack", each(lambda i: nodes(5, faulty=[3] if i == 2 else [])), 4)
    sim = Simulation(model)
    sim.run(1)
    sim.reset_stats()
    sim.run(5)
    assert sim.measures() == pytest.approx(
        {f"{name}.down": 0.75 / 20, f"{name}.fault": 7, f"{name}.fault.count": 1}
    )
    assert sim.percentiles(f"{name}.down", [96, 97]).tolist() == [0, 1]
    assert sim.samples(f"{name}.down").weight.sum() == 20 * 4
    assert sim.percentiles(f"{name}.fault", [50]).tolist() == [7]
    legend = (
        plot_histogram(sim, f"{name}.down")
        .axes[0]
        .figure.findobj(lambda one: hasattr(one, "get_text"))
    )
    assert "mean 0.0375" in [one.get_text() for one in legend]


@pytest.mark.parametrize("measure", ["node.down", "node.fault.count"])
def test_a_warm_up_plot_counts_replications_that_never_touched_it(measure):
    model = nodes(2, chance=0.2)
    expected = sweep(model, {}, 30, until=4)["node.fault.count"].mean()
    figure = plot_warmup(model, measure, 8, 30, windows=4, n_jobs=1)
    by_window = figure.axes[0].lines[0].get_ydata()
    level = [0, expected / 2, expected / 2, expected / 2]
    assert by_window == pytest.approx(level if measure == "node.down" else [expected, 0, 0, 0])


def test_a_stores_row_is_of_its_gets():
    class Shop(Device):
        shelf = Store()

        def start_up(self):
            for _ in range(5):
                CALL_THREAD(self.shelf.put, 3, "loaf")
                self.shelf.get()

    model = Model()
    model.add("shop", Shop)
    sim = Simulation(model)
    sim.run()
    row = sim.resources.iloc[0]
    assert (row.served, row.mean_wait, row.mean_queue) == (5, 3, 1)
    assert sim.measures()["shop.shelf.served"] == 5
