from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    """The folder of sample data that some checkouts have beside them."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no sample data beside this checkout")
    return folder


@pytest.fixture
def alone():
    """Make a Simulation of one device, "a", whose type has these routines and variables."""
    from csimnb import Device, Model, Simulation

    def simulation(start_up, **body):
        model = Model()
        model.add("a", type("Alone", (Device,), {"start_up": start_up, **body}))
        return Simulation(model)

    return simulation


@pytest.fixture
def pair():
    """Make a Simulation of "a" and "b", with these start_up routines, linked a.out to b.in."""
    from csimnb import Device, Model, Simulation

    def simulation(first, second, **link):
        model = Model()
        model.add("a", type("A", (Device,), {"start_up": first}))
        model.add("b", type("B", (Device,), {"start_up": second}))
        model.connect("a.out", "b.in", **link)
        return Simulation(model)

    return simulation
