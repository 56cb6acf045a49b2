"""What the panel, the explorer and the thread explorer have in common."""

from playwright.sync_api import expect

MODEL = """
from csimnb import *

class Echo(Device):
    rounds = 2

    def start_up(self):
        for n in range(self.rounds):
            SEND("next", n)
            RECEIVE("previous")

model = Model()
model.add_many("e", Echo, 2)
model.connect_ring("e", latency=1)
sim = Simulation(model)
sim.step(4);"""
WIDGETS = ("debug(sim)", "explore(sim)", "explore_threads(model, {'e[0].rounds': [1, 2]})")
CENSUS = """
import gc, ipywidgets
from matplotlib.figure import Figure
gc.collect()
print(sum(issubclass(type(o), Figure) for o in gc.get_objects()), "figures,")
print(sum(issubclass(type(o), ipywidgets.Widget) and bool(o.comm) for o in gc.get_objects()))"""


def test_running_a_cell_again_frees_its_old_widget(open_notebook, run_cell):
    page = open_notebook(MODEL, *WIDGETS, CENSUS)
    census = page.locator(".jp-OutputArea").last
    expect(census).to_contain_text("3 figures,")
    before = census.inner_text()
    for index in (1, 2, 3):
        run_cell(index)
    expect(run_cell(4)).to_have_text(before)
    expect(page.locator(".csimnb-live:visible")).to_have_count(3)


# Those parts that reach past the output's right edge, or past a parent that does not scroll.
CUT_OFF = """root => [root, ...root.querySelectorAll("*")].filter(part => {
    const box = part.getBoundingClientRect()
    if (!box.width || part.closest("svg, .noUi-target, .ui-slider")) return false
    for (let parent = part; parent != root.parentElement.parentElement; ) {
        parent = parent.parentElement
        if (parent.matches(".scroll, .csimnb-threads table")) return false
        if (box.right > parent.getBoundingClientRect().right + 1) return true
    }
}).map(part => part.className)"""


def test_nothing_is_cut_off_on_a_small_screen(open_notebook, page):
    page.set_viewport_size({"width": 1024, "height": 768})
    open_notebook(MODEL, *WIDGETS)
    page.evaluate("jupyterapp.shell.expandLeft()")
    expect(page.locator(".csimnb-live:visible")).to_have_count(3)
    page.wait_for_function(
        """[...document.querySelectorAll(".csimnb-live .widget-image")].every(
            image => image.width < 620 && Math.abs(image.naturalWidth - image.width) < 2)"""
    )
    for widget in page.locator(".csimnb-live").all():
        assert widget.evaluate(CUT_OFF) == []


def test_a_dead_widget_gives_way_to_its_still(open_notebook, saved_notebook):
    page = open_notebook(MODEL, *WIDGETS)
    stills, notebook = page.locator(".csimnb-still:visible"), page.locator(".jp-Notebook")

    def expect_stills_alone():
        expect(stills).to_have_count(3)
        expect(notebook.locator(".jp-OutputArea-child:visible")).to_have_count(3)
        for still in stills.all():
            expect(still).to_contain_text("To make this live again, run this cell")
            assert still.locator("img").evaluate("image => image.naturalWidth") > 600

    expect(page.locator(".csimnb-live:visible")).to_have_count(3)
    expect(stills).to_have_count(0)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect_stills_alone()
    saved_notebook()
    page.reload()
    expect(notebook.get_by_text("model not found")).to_have_count(3)
    expect_stills_alone()
