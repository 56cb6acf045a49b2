"""JupyterLab's own debugger, in the magics' cells."""

from playwright.sync_api import expect

DEVICE = """# a comment above the magic
%%device Server
def serve(self):
    DELAY(1)
    self.done = 1"""
THREAD = """%%thread Server.start_up
DELAY(1)
self.serve()"""
RUN = "model = Model()\nmodel.add('a', Server)\nSimulation(model).run()"


def test_gutter_breakpoints_stop_in_device_and_thread_cells(open_notebook):
    page = open_notebook("%load_ext csimnb", DEVICE, THREAD, "")
    cells = page.locator(".jp-Notebook .jp-CodeCell")
    page.locator(".jp-DebuggerBugButton").click()
    for cell, code in ((1, "self.done = 1"), (2, "self.serve()")):
        gutter = cells.nth(cell).locator("div.cm-breakpoint-gutter")
        expect(gutter).to_be_visible()
        line = cells.nth(cell).locator(".cm-line", has_text=code).bounding_box()
        page.mouse.click(gutter.bounding_box()["x"] + 4, line["y"] + line["height"] / 2)
        expect(page.locator(".jp-DebuggerBreakpoint")).to_have_count(cell)
    cells.nth(3).locator(".cm-content").fill(RUN)
    page.keyboard.press("ControlOrMeta+Enter")
    for code in ("self.serve()", "self.done = 1"):
        expect(cells.locator(".jp-DebuggerEditor-highlight")).to_contain_text(code)
        page.evaluate("jupyterapp.commands.execute('debugger:continue').then(() => null)")
    expect(cells.nth(3)).to_contain_text("Finished at time 2")
