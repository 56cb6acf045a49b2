"""The first notebook, as a student meets it in JupyterLab."""

import IPython
from playwright.sync_api import expect

SOURCE = """\
%%device Source
mean_gap = 2.0

def start_up(self):
    \"\"\"Send five jobs.\"\"\"
    for job in range(5):
        DELAY(self.random.expovariate(1 / self.mean_gap))
        SEND("out", job)"""
THREAD = """\
%%thread Server.start_up
while True:
    job = RECEIVE("in").data
    DELAY(2.5)
    self.done += 1"""
TOPOLOGY = """\
%%topology model
source = Source(mean_gap=1.5)
server = Server
# from  port  to      port  direction  queue  rate  overhead
source  out   server  in    smplx      4      20    0.5"""
DEFINITIONS = ("%load_ext csimnb", SOURCE, "%%device Server\ndone = 0", THREAD)


def cell(page, number):
    """The cell whose prompt is [number]."""
    return page.locator(".jp-Notebook .jp-CodeCell").nth(number - 1)


def named(words):
    """IPython 7's own tracebacks name a cell by its file."""
    return words * (IPython.version_info >= (8,))


def type_in(page, number, text):
    editor = cell(page, number).locator(".cm-content")
    editor.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def test_the_first_notebook(open_notebook, tmp_path):
    page = open_notebook(
        *DEFINITIONS,
        TOPOLOGY,
        "sim = Simulation(model, seed=1)\nsim.step(6)\nsim.threads",
        "diagram(sim)",
        "sim.run()",
        "display(Source, model, sim)",
        "debug(Simulation(model, seed=1))",
    )
    expect(cell(page, 5).locator(".jp-OutputArea img")).to_be_visible()
    expect(cell(page, 6).locator("tbody tr", has_text="server")).to_contain_text("DELAY(2.5)")
    expect(cell(page, 7).locator(".jp-OutputArea img")).to_be_visible()
    expect(cell(page, 8)).to_contain_text("server.start_up waits in RECEIVE in (line 3)")
    expect(cell(page, 9).locator("td", has_text="mean_gap=1.5")).to_be_visible()
    expect(cell(page, 10).get_by_role("button", name="Play").first).to_be_visible()
    expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)

    def colour(number, word):
        span = cell(page, number).locator(".cm-content").get_by_text(word, exact=True).first
        return span.evaluate("element => getComputedStyle(element).color")

    assert colour(2, "def") == colour(4, "while") != colour(4, '"in"')  # highlighted as Python
    page.set_viewport_size({"width": 1200, "height": 2800})
    page.screenshot(path=tmp_path / "first.png")


def test_help_and_errors_in_the_magics_cells(open_notebook, tmp_path):
    page = open_notebook(*DEFINITIONS, TOPOLOGY.replace("model", "model;"), "pass", "pass")

    type_in(page, 6, "%%thread Source.start_up\nDELAY(self.mea")
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer")).to_contain_text("mean_gap")
    page.keyboard.press("Enter")
    expect(cell(page, 6)).to_contain_text("DELAY(self.mean_gap")
    type_in(page, 6, "%%device Source\ndef go(self):\n    self.")
    page.keyboard.press("Tab")
    expect(page.locator(".jp-Completer")).to_contain_text("start_up")
    page.screenshot(path=tmp_path / "tab.png")
    page.keyboard.press("Escape")

    for text, words in [
        ("%%thread Source.go\nRECEIVE(", "Wait for a message"),
        ("%%thread Source.go\nself.start_up(", "Send five jobs."),
        ("%%device Source\ndef go(self):\n    self.random.expovariate(", "Exponential"),
    ]:
        type_in(page, 6, text)
        page.keyboard.press("Shift+Tab")
        expect(page.locator(".jp-Tooltip")).to_contain_text(words)
        page.keyboard.press("Escape")

    for number, text, words in [
        (6, "%%thread Server.start_up\nDELAY(1)\nDELAY(1 2)", named("Cell In[8], ") + "line 3"),
        (6, "%%thread Server.start_up\nDELAY(1)\nDELAY(1 / self.done)", "[9]"),
        (7, "Simulation(model).run()", named("Cell In[9], line 3") or "ZeroDivisionError"),
        (5, "%%topology model\nsource = Sorce", "Did you mean 'Source'?"),
    ]:
        type_in(page, number, text)
        page.keyboard.press("ControlOrMeta+Enter")
        expect(cell(page, number)).to_contain_text(words)
    expect(cell(page, 7)).to_contain_text("----> 3 DELAY(1 / self.done)")
    expect(cell(page, 7)).not_to_contain_text("csimnb")
    page.screenshot(path=tmp_path / "errors.png")
