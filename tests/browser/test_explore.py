import io

import numpy as np
import pytest
from nbconvert import HTMLExporter
from PIL import Image
from playwright.sync_api import expect

PROGRAM = """
from csimnb.notebook.explore import explore
from csimnb.plots.diagram import diagram
from csimnb.trace import parse_sr

trace = parse_sr('''0 S P Processor client
1 P P LVT 0
2 P S server ask <b>$x$</b>
9 S R server answer 42
10 P E done yes
0 S P Processor server
1 P P LVT 5
3 S R client ask <b>$x$</b>
4 P P load 1
5 P S client answer 42
0 S P Processor idle
1 P E nap long
''', "talk.sr")
"""
CAUSES, EFFECTS = (255, 210, 122), (155, 227, 203)
SEND, VARIABLE, EVENT = (0, 114, 178), (0, 158, 115), (230, 159, 0)


def pixels(canvas, colour):
    """The x and y of each pixel of that colour, below the legend and above the overview strip."""
    picture = np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"))
    y, x = np.nonzero((picture[28:-45] == colour).all(axis=2))
    return x, y + 28


def until(page, condition):
    for _ in range(150):
        if condition():
            return
        page.wait_for_timeout(200)
    pytest.fail("the picture did not change as expected")


def test_a_diagram_shows_once_on_a_fresh_kernel(open_notebook, saved_notebook):
    page = open_notebook(
        PROGRAM, "diagram(trace)", "import sys; 'matplotlib.pyplot' in sys.modules"
    )
    expect(page.locator(".jp-OutputArea img")).to_have_count(1)
    _, picture, pyplot = saved_notebook().cells
    assert [set(output.data) for output in picture.outputs] == [{"image/png", "text/plain"}]
    assert pyplot.outputs[0].data["text/plain"] == "False"


def test_exploring(open_notebook, saved_notebook):
    page = open_notebook(PROGRAM, "explore(trace)")
    canvas = page.locator(".csimnb-explorer .stage img")
    details = page.locator(".csimnb-details")
    expect(details).to_contain_text("Drag to pan")
    until(page, lambda: canvas.evaluate("image => image.naturalWidth") > 1000)  # it fills the page
    until(page, lambda: pixels(canvas, SEND)[0].max(initial=0) > 900)
    corner = canvas.bounding_box()

    def point_at(x, y):
        page.mouse.move(corner["x"] + x, corner["y"] + y, steps=3)

    def leftmost(colour):
        x, y = pixels(canvas, colour)
        return (int(x.min()), int(y[x.argmin()])) if len(x) else (-1, -1)

    # Hover: the details, with the user's text as text.
    x, y = leftmost(SEND)
    point_at(x + 2, y)
    expect(details).to_contain_text("client sends ask <b>$x$</b> to server")
    expect(details).to_contain_text("talk.sr, line 3")

    # Click: both cones light up, and a click on nothing puts them out.
    page.mouse.down()
    page.mouse.up()
    expect(details).to_contain_text("1 cause, 5 effects")
    until(page, lambda: len(pixels(canvas, EFFECTS)[0]) > len(pixels(canvas, CAUSES)[0]) > 0)
    assert pixels(canvas, CAUSES)[0].max() < x + 10 < pixels(canvas, EFFECTS)[0].max()
    point_at(corner["width"] - 40, y + 110)
    page.mouse.down()
    page.mouse.up()
    until(page, lambda: not len(pixels(canvas, EFFECTS)[0]))

    # The wheel zooms about the pointer, and a drag pans.
    point_at(x - 80, y)
    page.mouse.wheel(0, -100)
    until(page, lambda: leftmost(SEND)[0] > x + 15)
    zoomed = leftmost(SEND)[0]
    point_at(500, y + 90)
    page.mouse.down()
    point_at(440, y + 90)
    page.wait_for_timeout(200)
    page.mouse.up()
    until(page, lambda: abs(leftmost(SEND)[0] - (zoomed - 60)) < 4)

    # The overview strip moves the view, and a button brings everything back.
    point_at(100, corner["height"] - 20)
    page.mouse.down()
    page.mouse.up()
    until(page, lambda: leftmost(SEND)[0] >= zoomed)
    page.get_by_title("Show all", exact=True).click()
    until(page, lambda: leftmost(SEND)[0] == x)

    # Filters.
    assert len(pixels(canvas, EVENT)[0])
    page.get_by_text("Filters", exact=True).click()
    page.locator("select[multiple]").nth(3).select_option(["server"])
    until(page, lambda: not len(pixels(canvas, EVENT)[0]))
    until(page, lambda: len(pixels(canvas, VARIABLE)[0]))
    page.get_by_title("Show no variables").click()
    until(page, lambda: not len(pixels(canvas, VARIABLE)[0]))
    page.get_by_title("Show all processors").click()
    until(page, lambda: len(pixels(canvas, EVENT)[0]))
    page.get_by_title("Reset the filters").click()
    until(page, lambda: len(pixels(canvas, VARIABLE)[0]))

    # Without a kernel, as on GitHub, there is a picture.
    html, _ = HTMLExporter(template_name="basic").from_notebook_node(saved_notebook())
    assert html.count('src="data:image/png;base64,') == 1


RING = """
from csimnb import *

class Node(Device):
    def start_up(self):
        for turn in range(300):
            SEND("next", turn * 20 + self.index, type="job")
            RECEIVE("previous")

model = Model()
model.add_many("node", Node, 20)
model.connect_ring("node", latency=1)
sim = Simulation(model)
sim.run();"""
OVERFLOWING = """root => {
    const edge = root.closest(".jp-OutputArea-output").getBoundingClientRect()
    return [...root.querySelectorAll("img, button, input, select, .csimnb-details")]
        .filter(part => part.getBoundingClientRect().right > edge.right + 1)
        .map(part => part.outerHTML.slice(0, 80))
}"""


def test_finding_a_message_on_a_small_screen(open_notebook):
    page = open_notebook(RING, "explore(sim)")
    page.set_viewport_size({"width": 1024, "height": 768})
    page.evaluate("jupyterapp.shell.expandLeft()")
    explorer, details = page.locator(".csimnb-explorer"), page.locator(".csimnb-details")
    canvas, filters = explorer.locator(".stage img"), explorer.locator(".filters")

    page.get_by_placeholder("Find").press_sequentially("job 3010")
    page.keyboard.press("Enter")
    expect(details).to_contain_text("node[10] sends job 3010 to node[11]")
    expect(explorer).to_contain_text("1 of 2")
    details.get_by_role("button").last.click()
    expect(details).to_contain_text("node[11] receives job 3010 from node[10]")
    page.get_by_title("Previous match").click()
    expect(details).to_contain_text("node[10] sends")

    # The filters stand beside the diagram, and everything fits on the screen at once.
    until(page, lambda: not explorer.evaluate(OVERFLOWING))
    page.get_by_text("Filters", exact=True).click()
    expect(filters).to_be_visible()
    right = filters.bounding_box()["x"]
    until(page, lambda: 0 <= right - sum(map(canvas.bounding_box().get, ("x", "width"))) < 10)
    assert not explorer.evaluate(OVERFLOWING)
    room = page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
    assert explorer.bounding_box()["height"] <= room
