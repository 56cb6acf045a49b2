"""A device behaves alike whether or not it is recorded, and however large its model is."""

from functools import cached_property

import pytest

from csimnb import *


class Reflective(Device):
    limit = 5
    jobs = [1]

    def start_up(self):
        self.limit = 6
        self.seen = [type(self).limit, type(self).jobs, vars(self)["limit"]]

    def __setattr__(self, name, value):
        super().__setattr__(name, value * 2 if value == 6 else value)


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.parametrize("others", [0, 6000])
def test_a_type_that_looks_at_itself_sees_the_same(record, others):
    model = Model()
    model.add("a", Reflective)
    model.add_many("other", Device, others)
    sim = Simulation(model, record=record)
    sim.run()
    assert sim["a"].seen == [5, [1], 12]


@pytest.mark.parametrize("record", [True, False])
def test_variables_can_be_set_through_vars_and_on_the_type(record):
    class Tenant(Device):
        made = 0
        rent = 1

        @cached_property
        def deposit(self):
            return 3 * self.rent

        def start_up(self):
            type(self).made += 1
            vars(self).update(rent=2, late=True)
            self.first = self.deposit
            self.__dict__["rent"] += 1

    model = Model()
    model.add_many("t", Tenant, 2)
    sim = Simulation(model, record=record)
    sim.run()
    expected = {"made": 0, "rent": 3, "late": True, "deposit": 6, "first": 6}
    assert (vars(sim["t[1]"]), type(sim["t[1]"]).made, Tenant.made) == (expected, 2, 0)


@pytest.mark.parametrize("record", [True, False])
def test_a_shared_resource_is_named_after_the_first_device_that_has_it(record):
    class Diner(Device):
        left = right = None

        def start_up(self):
            DELAY(3 - self.index)
            with self.left, self.right:
                pass

    forks, model = [Resource() for _ in range(3)], Model()
    model.add_many("p", Diner, 3, left=each(forks.__getitem__), right=each(lambda i: forks[i - 2]))
    sim = Simulation(model, record=record)
    sim.run()
    assert sim.resources.name.tolist() == ["p[0].left", "p[0].right", "p[1].right"]


def test_a_resource_cannot_be_subclassed_compiled_or_not():
    with pytest.raises(ModelError, match="Bed cannot subclass"):
        type("Bed", (Resource,), {})
