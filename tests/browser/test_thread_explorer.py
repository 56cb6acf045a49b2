from playwright.sync_api import expect

PROGRAM = """
from csimnb import *

class Spinner(Device):
    def start_up(self):
        for _ in range(self.index + 1):
            DELAY(1)  # <b>$1$</b>
            LOG_EVENT("spun")

class Caller(Device):
    def start_up(self):
        CALL_THREAD(self.spin, 1, self.index)

    def spin(self, left):
        LOG_EVENT("spun")
        if left:
            CALL_THREAD(self.spin, 1, left - 1)

def style(kind):
    def build(spinners):
        assert spinners != 13, "unlucky"
        model = Model()
        model.add_many("spinner", kind, spinners)
        return model
    return build

explore_threads({"procedural": style(Spinner), "call": style(Caller)}, {"spinners": (2, 20)})
"""


def test_sliders_and_styles_redraw_the_threads(open_notebook, saved_notebook):
    page = open_notebook(PROGRAM)
    output = page.locator(".jp-OutputArea")
    canvas = output.locator(".widget-image")
    procedural, call = (output.locator("table").first.locator("tbody tr").nth(n) for n in (0, 1))
    expect(procedural.locator("td").nth(2)).to_have_text("11")
    expect(call.locator("td").nth(2)).to_have_text("1")
    expect(output.locator("table").last).to_contain_text("DELAY(1) # <b>$1$</b>")
    expect(output.locator("table").last).to_contain_text("CALL_THREAD")

    def slide_to(value):
        output.locator(".widget-readout").fill(str(value))
        page.keyboard.press("Enter")

    slide_to(13)
    expect(output).to_contain_text("procedural: AssertionError: unlucky")
    empty = canvas.screenshot()
    slide_to(20)
    expect(procedural.locator("td").nth(2)).to_have_text("20")

    output.get_by_role("checkbox").check()
    expect(output.locator("table").first).to_contain_text("memory mb")
    expect(call).to_contain_text("True")
    assert canvas.screenshot() != empty

    output.get_by_role("button", name="call").click()
    expect(output).to_contain_text("call: by device type")
    expect(output).not_to_contain_text("where threads stand")
    assert "image/png" in saved_notebook().cells[0].outputs[-1].data
