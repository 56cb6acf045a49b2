import pickle
from types import SimpleNamespace

import pytest

from csimnb import *


class Ward(Device):
    beds = Resource(4, preemptive=True)
    tank = Container(10, level=3)
    shelf = Store(5, items="ab")
    others = None


def wards(**values):
    model = Model()
    model.add_many("ward", Ward, 3, **values)
    return model


def beds(model):
    sim = Simulation(model)
    return [sim[name].beds for name in sim.devices.name]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"ward.beds.capacity": 2}, [2, 2, 2]),
        ({"ward[1].beds.capacity": 2}, [4, 2, 4]),
        ({"ward.beds.capacity": each(lambda i: i + 1)}, [1, 2, 3]),
        ({"ward[0].beds": Resource(7), "ward.beds.capacity": 2}, [2, 2, 2]),
        ({"ward.beds.capacity": 2, "ward[2].beds.capacity": 9}, [2, 2, 9]),
    ],
)
def test_each_device_keeps_a_resource_of_its_own(values, expected):
    model = wards()
    changed = beds(pickle.loads(pickle.dumps(model.with_values(values))))
    assert [each.capacity for each in changed] == expected
    assert len(set(changed)) == 3
    assert [each.capacity for each in beds(model)] == [4, 4, 4]


def test_a_shared_resource_stays_shared():
    shared = Resource(1)
    model = wards(beds=shared)
    model.add("annex", Ward, beds=shared, others={"all": [(shared, 1)]})
    sim = Simulation(model.with_values({"ward[0].beds.capacity": 6}))
    assert sim["ward[2]"].beds is sim["annex"].beds is sim["annex"].others["all"][0][0]
    assert (sim["annex"].beds.capacity, shared.capacity) == (6, 1)


def test_copies_of_a_module_do_not_come_to_share():
    model = Model()
    model.add_many("site", wards().with_values({"ward.beds.capacity": 2}), 2)
    assert [each.capacity for each in set(beds(model))] == [2] * 6


def test_the_other_settings_are_kept():
    model = wards().with_values({"ward.tank.capacity": 20, "ward.shelf.capacity": 2})
    ward = Simulation(model)["ward[0]"]
    assert (ward.tank.capacity, ward.tank.level) == (20, 3)
    assert (ward.shelf.capacity, list(ward.shelf.items)) == (2, ["a", "b"])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("ward.beds.capacity", "ward.beds: the capacity must be"),
        ("ward.others.capacity", "is not a Resource"),
        ("ward.bed.capacity", "Did you mean 'beds'"),
    ],
)
def test_a_bad_capacity_names_its_place(key, message):
    with pytest.raises(ModelError, match=message):
        wards().with_values({key: 0})


def test_a_resource_is_never_split_in_two():
    class Line(Ward):
        beds = Resource(1)
        others = [beds]

    line, shared = Model(), Resource(1)
    line.add("ward", Line)
    for model in (line, wards(beds=shared, others=SimpleNamespace(beds=shared))):
        with pytest.raises(ModelError, match="also held inside another value"):
            model.with_values({"ward.beds.capacity": 2})
