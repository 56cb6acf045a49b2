import pytest

from csimnb import TRIGGER_THREAD, Device, Model, Simulation


@pytest.fixture(params=[True, False], ids=["stackless", "as written"])
def scene(request):
    """Run a device "a" that has a `log`, with a named thread for each (time, name, routine)."""

    def simulation(cast, until=None, **variables):
        def start_up(self):
            for time, name, _ in cast:
                TRIGGER_THREAD(getattr(self, f"play_{name}_{time}"), time, name, name or None)

        routines = {f"play_{name}_{time}": routine for time, name, routine in cast}
        body = {"start_up": start_up, "log": [], **routines, **variables}
        model = Model()
        model.add("a", type("Scene", (Device,), body))
        sim = Simulation(model, stackless=request.param)
        sim.run(until)
        assert not (request.param and sim.peak_stacks)
        return sim

    return simulation
