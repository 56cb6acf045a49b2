"""What the widgets ask of a simulation, and that they ask nothing of its kernel."""

from csimnb import *

WORDING = {"count_of", "suggest", "text", "whole"}


class Counter(Device):
    count = 3
    label = "3"

    def start_up(self):
        self.added = [self.index]


def test_types_and_variables_by_the_devices_name():
    model = Model()
    model.add("idle", Device)
    model.add_many("c", Counter, 2)
    sim = Simulation(model)
    sim.run()
    assert (sim.type_of("idle"), sim.type_of("c[1]")) == (Device, Counter)
    assert sim.variable_texts("c[1]") == {"count": "3", "label": "'3'", "added": "[1]"}
    assert sim.is_recorded and not Simulation(model, record=False).is_recorded
