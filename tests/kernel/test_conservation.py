"""Random models on a coarse clock, so that ties abound: nothing is lost, or taken twice."""

from collections import Counter
from random import Random

import pandas as pd
import pytest

from csimnb import *

ACTS = ("use", "use", "all_of", "put", "get", "choose", "poke", "join", "until", "resize", "hand")


def check(condition):
    """A routine with an `assert` of its own would keep a stack, as pytest rewrites it."""
    assert condition


class World(Device):
    script = 0
    resources = None
    stores = None
    bell = Synchron()
    handles = []
    put_items = []
    got_items = []
    rings = 0
    log = []

    def start_up(self):
        random = Random(self.script)
        for number in range(12):
            handle = TRIGGER_THREAD(self.person, random.randrange(6), number, f"p{number}")
            self.handles.append(handle)

    def person(self, number):
        random = Random(f"{self.script} {number}")
        for turn in range(6):
            act, patience = random.choice(ACTS), random.choice([0, 1, 2, 5])
            try:
                getattr(self, act)(random, patience, (number, turn))
            except Interrupted:
                act = "interrupted"
            self.log.append((number, act, CSIM_TIME()))
        return number

    def use(self, random, patience, label):
        options = random.randrange(3), patience, random.randint(1, 2), random.random() < 0.7
        with random.choice(self.resources).using(*options) as got:
            if got and random.random() < 0.3:
                self.all_of(random, patience, label)
            DELAY(random.randrange(3))

    def all_of(self, random, patience, label):
        wanted = random.sample(self.resources, random.randint(1, 3))
        with ALL_OF(*wanted, priority=random.randrange(3), timeout=patience) as got:
            check(not got or all(f"p{label[0]}" in one.holders for one in wanted))
            DELAY(random.randrange(3))

    def put(self, random, patience, label):
        if random.random() < 0.3:
            self.rings += 1
            RESUME(self.bell)
        elif random.choice(self.stores).put(label, patience):
            self.put_items.append(label)

    def get(self, random, patience, label):
        parity = random.randrange(3)
        where = None if parity == 2 else lambda item: item[0] % 2 == parity
        if item := random.choice(self.stores).get(patience, where):
            check(where is None or where(item))
            self.got_items.append(item)

    def choose(self, random, patience, label):
        others = [one for number, one in enumerate(self.handles) if number != label[0]]
        things = [*self.resources, *self.stores, self.bell, random.choice(others)]
        chosen = WAIT_ANY(*random.choices(things, k=3), timeout=patience)
        if chosen is TIMEOUT:
            return
        if isinstance(chosen.source, Resource):
            try:
                DELAY(1)
            finally:
                chosen.source.release()
        elif isinstance(chosen.source, Store):
            self.got_items.append(chosen.value)
        elif chosen.source is self.bell:
            self.rings -= 1
        else:
            check(self.handles[chosen.value] is chosen.source)

    def poke(self, random, patience, label):
        if (other := random.randrange(12)) != label[0]:
            INTERRUPT(self.handles[other])

    def join(self, random, patience, label):
        others = random.sample([number for number in range(12) if number != label[0]], 2)
        check(JOIN([self.handles[one] for one in others], timeout=patience) in (TIMEOUT, others))

    def until(self, random, patience, label):
        resource = random.choice(self.resources)
        if WAIT_UNTIL(lambda: resource.in_use < resource.capacity, patience):
            check(resource.in_use < resource.capacity)

    def resize(self, random, patience, label):
        random.choice(self.resources).capacity = random.randrange(4)

    def hand(self, random, patience, label):
        with random.choice(self.resources).using(timeout=patience) as resource:
            if resource:
                CALL_THREAD(resource.hand_over().release, random.randrange(3))


def world(script, **options):
    roster = Schedule({0: 2, 2: 0, 3: 1}, period=5)
    resources = [Resource(2, name="a"), Resource(2, True, "b"), Resource(roster, script % 2, "c")]
    model = Model()
    model.add("w", World, script=script, resources=resources, stores=[Store(2), Store(key=sum)])
    return Simulation(model, **options)


@pytest.mark.parametrize("script", range(30))
def test_nothing_is_lost_and_the_tables_agree(script):
    sim = world(script)
    stop, device = sim.run(), sim["w"]
    assert (stop.reason, stop.detail, sim.peak_stacks) == ("finished", "", 0)
    left = [item for store in device.stores for item in store.items]
    assert Counter(device.put_items) == Counter(device.got_items + left)
    assert device.rings == device.bell.queued
    visits, units, measures = sim.visits, sim.unit_history, sim.measures()
    assert set(visits.outcome) <= {"served", "gave_up", "withdrawn", "preempted"}
    for resource in device.resources:
        assert resource.in_use == resource.waiting == 0
        name = resource.name
        own, held = visits[visits.resource == name], units[units.resource == name]
        assert measures[f"{name}.gave_up"] == (own.outcome == "gave_up").sum()
        assert measures[f"{name}.in_use"] * sim.now == pytest.approx((held.left - held.got).sum())
        waits = own.got.fillna(own.left) - own.asked
        assert measures[f"{name}.queue"] * sim.now == pytest.approx(waits.sum())
        assert not measures[f"{name}.utilization"] > 1


@pytest.mark.parametrize("script", range(20))
def test_nobody_waits_for_a_free_unit_that_they_could_have(script):
    sim = world(script)
    while sim.step_instant().reason != "finished":
        waits = sim.threads.waiting_for.str.replace(r" until .*", "", regex=True)
        free = {one.name: one.capacity - one.in_use for one in sim["w"].resources}
        alone = {name for name in free if waits.str.contains(f"acquire {name}").any()}
        assert all(free[name] < 2 for name in alone)
        for wanted in waits[waits.str.startswith("ALL_OF")].str.findall(r"\b[abc]\b"):
            assert any(free[name] < 1 or name in alone for name in wanted)


@pytest.mark.parametrize("script", range(20))
def test_the_history_is_the_same_however_it_is_run(script):
    plain = world(script, stackless=False)
    unrecorded, stopping = world(script, record=False), world(script)
    for sim in (plain, unrecorded):
        sim.run()
    stopping.run(until=2.5)
    stopping.step(7)
    stopping.back(3)
    stopping.run()
    assert plain["w"].log == unrecorded["w"].log == stopping["w"].log
    pd.testing.assert_frame_equal(plain.visits, stopping.visits)
    pd.testing.assert_frame_equal(plain.entities, stopping.entities)
