"""A run of a sweep finds the notebook's globals as they were before the sweep."""

from itertools import count

import pytest

from csimnb import *

LOG = ["mine"]
SERVED = 0
NUMBERS = count(1)


class Shop(Device):
    customers = 1

    def start_up(self):
        global SERVED
        for _ in range(self.customers):
            DELAY(1)
            SERVED += 1
            LOG.append(next(NUMBERS))


def measure(sim):
    return {"served": SERVED, "log": LOG}


def shop():
    model = Model()
    model.add("shop", Shop)
    return model


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_global_log_and_counters_start_afresh_in_each_run(n_jobs):
    runs = sweep(shop(), {"shop.customers": [2, 3]}, replications=2, measure=measure, n_jobs=n_jobs)
    assert runs["served"].tolist() == [2, 2, 3, 3]
    assert runs["log"].tolist() == [["mine", 1, 2]] * 2 + [["mine", 1, 2, 3]] * 2
    assert (LOG, SERVED, repr(NUMBERS)) == (["mine"], 0, "count(1)")


def test_discard_closes_and_puts_back():
    sim = Simulation(shop())
    sim.run()
    assert (LOG, SERVED) == (["mine", 1], 1)
    sim.discard()
    assert (LOG, SERVED) == (["mine"], 0)
    with pytest.raises(ModelError, match="closed"):
        sim.run()
