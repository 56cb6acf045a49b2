"""The panel, following one thread."""

import html
import linecache
import re

import pytest

from csimnb import *


class Ward(Device):
    bed = Resource(1)

    def start_up(self):
        for number in range(4):
            TRIGGER_THREAD(self.patient, var=number)
            DELAY(1)

    def patient(self, number):
        with self.bed:
            DELAY(10)


@pytest.fixture(params=[True, False], ids=["recorded", "unrecorded"])
def panel(request):
    model = Model()
    model.add("ward", Ward)
    panel = debug(Simulation(model, record=request.param))
    panel.inspector.tabs.value = "Follow"
    yield panel
    panel.close()


def after(panel, until):
    panel.simulation.run(until)
    panel.refresh()
    return html.unescape(re.sub("<[^>]*>", " ", panel.inspector.pages["Follow"].body.value))


def current_line(panel):
    listing = panel.source.listing
    (line,) = (line for line, classes in listing.classes.items() if "current" in classes)
    return linecache.getline(listing.file, line)


def test_the_page_and_the_source_stay_with_the_thread(panel):
    box = panel.inspector.pages["Follow"].name
    box.value = "ward.patient#3"
    assert "ward.patient#3 is not standing" in after(panel, 1)
    assert re.search(r"acquire ward.bed, since 2\..*number +2", after(panel, 15))
    assert "with self.bed" in current_line(panel)
    assert box.options == tuple(f"ward.patient#{number}" for number in (2, 3, 4))
    assert "since 20" in after(panel, 25) and "DELAY(10)" in current_line(panel)
    assert ("has ended" in after(panel, 35)) == panel.simulation.is_recorded
    box.value = ""
    assert "Choose or type a thread" in after(panel, 36)


@pytest.mark.parametrize("panel", [True], indirect=True)
def test_the_thread_has_a_lane_and_a_history(panel):
    panel.inspector.pages["Follow"].name.value = "ward.patient#2"
    assert re.search(r"10 +acquire bed.* 1 +start patient", after(panel, 12))
    assert panel.still().axes[0].get_axes_locator().selection.names == ["ward", "ward.patient#2"]


def test_next_runs_through_the_threads_next_event(panel):
    page, times = panel.inspector.pages["Follow"], []
    page.name.value = "ward.patient#3"
    after(panel, 2)
    while not page.next.disabled:
        page.next.click()
        times.append(panel.simulation.now)
    assert times == [20, 30] and not panel.simulation.active_breakpoints


def test_a_breakpoint_on_a_thread_can_be_added(panel):
    page = panel.inspector.pages["Breakpoints"]
    page.kind.value, page.where.value = "thread", "ward.patient#3"
    page.add.click()
    assert panel.simulation.run().time == 2


def test_the_stack_is_the_followed_threads_until_another_is_chosen(panel):
    def number():
        panel.refresh()
        return re.search(r"number</td><td>(\d)", stack.body.value)[1]

    stack, box = panel.inspector.pages["Stack"], panel.inspector.pages["Follow"].name
    panel.simulation.run(5)
    box.value = "ward.patient#3"
    panel.inspector.tabs.value = "Stack"
    assert number() == "2" and stack.threads.label == "ward.patient#3"
    stack.threads.value = 0
    assert number() == "0"
    box.value = "ward.patient#2"
    assert number() == "1"
