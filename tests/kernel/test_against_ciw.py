"""Scheduled capacity serves each customer when Ciw's server schedules do.

At a change of shift, Ciw brings in new servers beside those on overtime. So the shifts here have
breaks between them, in which all overtime ends.
"""

from itertools import accumulate
from random import Random

import pytest

from csimnb import *

ciw = pytest.importorskip("ciw")

CUSTOMERS = 150


@pytest.mark.parametrize("preemptive", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_server_schedules(seed, preemptive):
    random = Random(seed)
    servers = [random.randint(1, 4), 0, random.randint(1, 4), 0]
    ends = list(accumulate(random.uniform(3, 9) for _ in servers))
    gaps = [random.expovariate(0.7) for _ in range(CUSTOMERS)]
    stays = [random.uniform(0.1, 2.9) for _ in range(CUSTOMERS)]

    class Gaps(ciw.dists.Distribution):  # Ciw's Sequential cannot be copied on Python 3.14
        remaining = iter(gaps)

        def sample(self, t=None, ind=None):
            return next(self.remaining, 1e9)

    class Stays(ciw.dists.Distribution):
        def sample(self, t=None, ind=None):
            return stays[ind.id_number - 1]

    network = ciw.create_network(
        arrival_distributions=[Gaps()],
        service_distributions=[Stays()],
        number_of_servers=[ciw.Schedule(servers, ends, preemption=preemptive and "resume")],
    )
    theirs = ciw.Simulation(network)
    theirs.simulate_until_max_customers(CUSTOMERS, method="Complete")
    done = sorted(one for one in theirs.get_all_records() if one.record_type == "service")

    class Node(Device):
        staff = Resource(
            Schedule(dict(zip([0, *ends], servers, strict=False)), ends[-1]), preemptive
        )

        def start_up(self):
            for number, time in enumerate(accumulate(gaps)):
                TRIGGER_THREAD(self.customer, time, number)

        def customer(self, number):
            left = stays[number]
            while left:
                try:
                    with self.staff.using(priority=number):
                        left = DELAY(left)
                except Interrupted as end_of_shift:
                    left = end_of_shift.remaining

    model = Model()
    model.add("node", Node)
    sim = Simulation(model)
    sim.run()
    served = sim.visits.query("outcome == 'served'").sort_values("priority")
    assert served.got.tolist() == pytest.approx([one.service_start_date for one in done])
    assert served.left.tolist() == pytest.approx([one.exit_date for one in done])
