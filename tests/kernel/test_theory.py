"""Answers from queueing theory and from a textbook."""

from itertools import accumulate

import pytest

from csimnb import *


class Station(Device):
    rate = servers = service = None
    patience = None

    def start_up(self):
        while True:
            DELAY(self.random.expovariate(self.rate))
            TRIGGER_THREAD(self.customer)

    def customer(self):
        if self.servers.acquire(timeout=self.patience):
            DELAY(self.service(self.stream("service")))
            self.servers.release()


def steady(arrivals, rate, servers, service, patience=None):
    model = Model()
    values = {"rate": rate, "servers": Resource(servers), "service": service, "patience": patience}
    model.add("station", Station, **values)
    sim = Simulation(model, seed=1, record=False)
    sim.run(until=1000 / rate)
    sim.reset_stats()
    sim.run(until=arrivals / rate)
    return sim


# Each tolerance is about three standard errors of its run.


def test_m_m_3():
    row = steady(150_000, 1.2, 3, lambda random: random.expovariate(0.5)).resources.iloc[0]
    assert row.mean_wait == pytest.approx(2.157, rel=0.1)
    assert row.utilization == pytest.approx(0.8, rel=0.012)
    assert row.mean_queue == pytest.approx(1.2 * row.mean_wait, rel=0.01)  # Little's law


def test_m_d_1():
    sim = steady(150_000, 0.8, 1, lambda random: 1)
    assert sim.resources.mean_wait[0] == pytest.approx(2, rel=0.07)


def test_erlang_b():
    row = steady(150_000, 5, 10, lambda random: random.expovariate(1), 0).resources.iloc[0]
    assert row.gave_up / (row.gave_up + row.served) == pytest.approx(0.018385, rel=0.1)


def test_m_g_infinity_stands_rate_times_life_threads():
    sim = steady(40_000, 4, float("inf"), lambda random: random.uniform(1, 4))
    counts = sim.thread_counts
    spans = counts.time.shift(-1, fill_value=sim.now) - counts.time
    customers = (counts.threads * spans).sum() / spans.sum() - 1
    assert customers == pytest.approx(4 * 2.5, rel=0.016)


def test_the_grocery_table_of_banks_et_al(alone):
    gaps = [0, 8, 6, 1, 8, 3, 8, 7, 2, 3, 1, 1, 5, 6, 3, 8, 1, 2, 4, 5]
    services = [4, 1, 4, 3, 2, 4, 5, 4, 5, 3, 3, 5, 4, 1, 5, 4, 3, 3, 2, 3]

    def start_up(self):
        for arrival, service in zip(accumulate(gaps), services, strict=True):
            TRIGGER_THREAD(self.shop, arrival, service)

    def shop(self, service):
        arrived = CSIM_TIME()
        with self.till:
            self.waits.append(CSIM_TIME() - arrived)
            DELAY(service)

    sim = alone(start_up, shop=shop, till=Resource(1), waits=[])
    sim.run()
    waits, till = sim["a"].waits, sim.resources.iloc[0]
    assert (sum(waits), sum(wait > 0 for wait in waits), sim.now) == (56, 13, 86)
    assert [till.mean_wait * 20, (1 - till.utilization) * 86] == pytest.approx([56, 18])
