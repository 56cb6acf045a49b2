"""A step sees at which of several lines a routine ends."""

import linecache

import pytest

from csimnb import *


class Clerk(Device):
    desk = Resource()
    way = 0

    def start_up(self):  # noqa: RET503
        if self.way == 0:
            return "at once"
        with self.desk:
            DELAY(1)
            if self.way == 1:
                return "at the desk"
        if self.way == 2:
            return DELAY(1)
        if self.way == 3:
            self.way = 0
            return self.start_up()
        self.way = "off the end"


ENDS = ['"at once"', '"at the desk"', "return DELAY(1)", "self.start_up()", '"off the end"']


@pytest.fixture(params=[{}, {"record": False}, {"stackless": False}], ids=str)
def clerk(request):
    def simulation(way):
        model = Model()
        model.add("clerk", Clerk, way=way)
        return Simulation(model, **request.param)

    return simulation


def exits(sim):
    assert sim.position.state == "ended"
    lines = [linecache.getline(__file__, line).strip() for line in sim.exits]
    return [end for end in ENDS if any(line.endswith(end) for line in lines)]


@pytest.mark.parametrize("move", [Simulation.step, Simulation.step_line])
@pytest.mark.parametrize("way", range(5))
def test_stepping_sees_the_exit(clerk, way, move):
    sim = clerk(way)
    while sim.position is None or sim.position.state != "ended":
        move(sim)
    if (way, move) == (2, Simulation.step_line):  # the last event began no line
        assert exits(sim) == ENDS
    else:
        assert exits(sim) == [ENDS[way]]


def test_a_step_that_finishes_a_paused_event_sees_it(clerk):
    sim = clerk(4)
    sim.step()
    sim.step_line()
    sim.step()
    assert exits(sim) == [ENDS[4]]


def test_a_run_does_not_see_it_nor_take_an_earlier_line_for_it(clerk):
    sim = clerk(4)
    sim.step()
    sim.step_line()
    sim.run()
    assert exits(sim) == ENDS


def test_going_back_remembers_it_until_the_run_takes_another_course():
    model = Model()
    model.add_many("clerk", Clerk, 2)
    sim = Simulation(model)
    sim.step()
    sim.step()
    sim.back()
    assert exits(sim) == [ENDS[0]]
    sim["clerk[1]"].way = 1
    sim.run()
    assert exits(sim) == ENDS
