import re

import pytest
from playwright.sync_api import expect

# A job leaves the source every 2 from time 2, takes 1 on the link, and 3 at the server.
PIPELINE = (
    "%load_ext csimnb",
    """%%device Source
jobs = 4

def start_up(self):
    for job in range(self.jobs):
        DELAY(2)
        SEND("out", job)""",
    """%%device Server
done = 0
cpu = Resource(1)
idle = Synchron()

def start_up(self):
    while True:
        self.serve(RECEIVE("in").data)

def serve(self, job):
    with self.cpu:
        DELAY(3)
    self.done += 1
    TALLY("job", job)
    print("served", job)""",
    """%%topology model
source = Source
server = Server
source out server in smplx latency=1""",
)
DEBUG = "sim = Simulation(model)\ndebug(sim)"
ENDLESS = "sim = Simulation(model.with_values({'source.jobs': 10**9}))\npanel = debug(sim)\npanel"
# ipykernel 7.4 takes a widget's messages to whichever shell last sent it one.
SPEAK_FROM_A_SUBSHELL = """async () => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel
    const other = kernel.clone()
    other.subshellId = (await kernel.requestCreateSubshell({}).done).content.subshell_id
    const code = "for name in ('step', 'back', 'play'): getattr(panel.controls, name).send({})"
    await other.requestExecute({code}).done
}"""


class Panel:
    """The panel as a user sees it."""

    def __init__(self, page):
        self.page, self.root = page, page.locator(".csimnb")
        self.status, self.clock = self.root.locator(".status"), self.root.locator(".clock b")
        self.current, self.map = self.root.locator(".line.current"), self.root.locator(".map")
        self.output, self.sheet = (
            self.root.locator(".output"),
            self.root.locator(".inspector .page .page:visible"),
        )
        self.events = self.root.locator(".history .widget-readout")
        self.slider = self.root.locator(".history :is(.noUi-target, .ui-slider)")
        self.root.scroll_into_view_if_needed()

    def press(self, name, says=None):
        self.root.get_by_role("button", name=re.compile(rf"^\W*{name}\W*$")).click()
        if says:
            expect(self.status).to_contain_text(says)

    def pick(self, tip, label):
        tipped = f"[title='{tip}']"  # which in ipywidgets 7 is the list's label
        box = self.root.locator(f"{tipped} select, select{tipped}, {tipped} ~ select")
        box.select_option(label=label)

    def click_line(self, code):
        self.root.locator(".line", has_text=code).click()

    def in_sight(self, code):
        expect(self.root.locator(".line", has_text=code)).to_be_in_viewport(ratio=0.9)

    def go_to(self, event):
        self.events.fill(str(event))
        self.events.press("Enter")

    def add_breakpoint(self, kind, where):
        self.press("Breakpoints")
        self.pick("Kind of breakpoint", kind)
        self.sheet.get_by_placeholder("such as").fill(where)
        self.press("Add")
        expect(self.sheet.locator(".entry:visible").last).to_contain_text(where)

    def shows(self, *cells):
        """Expect a row of the tab in sight that has these cells side by side."""
        expect(self.sheet.locator("tr", has_text="".join(cells)).first).to_be_visible()

    def drawing(self):
        return self.root.locator(".diagram img").get_attribute("src")


def test_stepping_and_going_back(open_notebook, page):
    page.set_viewport_size({"width": 1366, "height": 768})
    panel = Panel(open_notebook(*PIPELINE, DEBUG))
    expect(panel.status).to_contain_text("Next, in this instant: source.start_up, then server")
    box, window = panel.root.bounding_box(), page.locator(".jp-WindowedPanel-outer").bounding_box()
    assert box["height"] < window["height"] and box["x"] + box["width"] < 1366

    panel.press("Step", "after 1 event.")
    expect(panel.current).to_contain_text("DELAY(2)")
    panel.press("Instant", "time 0, after 2 events")
    expect(panel.current).to_contain_text('RECEIVE("in")')
    before = panel.drawing()
    panel.press("Step", "Next, at 3: a message reaches server.")
    expect(panel.clock).to_have_text("2")
    expect(panel.map.locator("rect[fill='#FFE9A8'] title")).to_have_text("source")
    expect(panel.map.locator("text[fill='#0072B2']")).to_have_text("0")
    expect(panel.root.locator(".diagram img")).not_to_have_attribute("src", before)

    panel.pick("Device", "server")
    panel.press("Device", "time 3, after 5 events")
    expect(panel.current).to_contain_text("DELAY(3)")
    expect(panel.map).to_contain_text("1 of 1")
    panel.press("Device", "time 6, after 8 events")
    expect(panel.sheet.locator(".changed", has_text="done")).to_have_text("done = 1")
    expect(panel.output).to_have_text("served 0")

    panel.press("Back", "time 5, after 7 events")
    expect(panel.output).to_be_hidden()
    expect(panel.map.locator("title", has_text="at port")).to_have_text("1 at port in")
    panel.press("Line", "server.start_up, line 13")
    expect(panel.current).to_contain_text("self.done += 1")

    panel.root.get_by_placeholder("time").fill("10")
    panel.press("Run until", "Ran until time 10,")
    expect(panel.output).to_have_text("served 0\nserved 1")
    panel.go_to(3)
    expect(panel.clock).to_have_text("2")
    slider = panel.slider.bounding_box()
    page.mouse.click(slider["x"] + slider["width"] - 2, slider["y"] + slider["height"] / 2)
    expect(panel.clock).to_have_text("9")
    panel.root.get_by_placeholder("time").fill("soon")
    page.keyboard.press("Enter")
    expect(panel.status).to_contain_text("Type a time, such as 12.5, not 'soon'.")
    panel.press("Reset", "Ready.")
    expect(panel.root).to_contain_text("of 0 events")
    assert "served" not in page.locator(".jp-RenderedText").all_inner_texts()


def test_breakpoints_and_every_tab(open_notebook):
    panel = Panel(open_notebook(*PIPELINE, DEBUG))
    panel.pick("Device", "server")
    panel.pick("Routine", "server.serve")
    panel.in_sight("print")
    panel.click_line("print")
    expect(panel.root.locator(".line.breakpoint")).to_contain_text("print")
    panel.pick("Events a second", "10/s")
    panel.press("Play", "Stopped at time 6")
    panel.press("Play", "Stopped at time 9")
    expect(panel.current).to_contain_text("print")

    for tab, cells in {
        "Stack": ("job", "1"),
        "Threads": ("server", "start_up", "thread", "running"),
        "Events": ("9", "server", "", "arrival"),
        "Messages": ("source.out", "server.in", "2", "out", "6", "7"),
        "Links": ("source.out", "server.in", "2", "4"),
        "Resources": ("server.cpu", "Resource", "1", "0"),
        "Synchrons": ("server.idle", "0", "0"),
        "Stats": ("server", "job", "tally", "2", "0.5"),
    }.items():
        panel.press(tab)
        panel.shows(*cells)
    panel.press("Stack")
    panel.shows("serve", "15", 'print("served", job)')
    panel.pick("Frame", "0. start_up")
    expect(panel.sheet.locator("tr", has_text="job1")).to_have_count(0)
    panel.press("Why")
    panel.pick("Variable", "server.done")
    panel.shows("source", "sends 1 to server", "7", 'SEND("out", job)')

    panel.press("Run back", "Stopped at time 6")
    panel.click_line("print")
    expect(panel.root.locator(".line.breakpoint")).to_have_count(0)
    panel.press("Step", "Stepped to time 6")
    panel.press("Watch")
    panel.press("Run until", "watch 2")
    expect(panel.clock).to_have_text("9")
    panel.press("Breakpoints")
    panel.root.get_by_title("Remove this breakpoint").first.click()
    expect(panel.sheet).to_contain_text("None.")
    panel.add_breakpoint("time", "10.5")
    panel.add_breakpoint("condition", "server.done == 3")
    panel.press("Run until", "Stopped at time 10.5")
    panel.press("Run until", "Stopped at time 12")
    panel.press("Clear all")
    panel.press("Run until", "Finished at time 15")


@pytest.mark.parametrize("subshells", [False, True])
def test_play_leaves_the_notebook_usable(open_notebook, run_cell, subshells):
    page = open_notebook(*PIPELINE, "", "")
    if subshells:
        kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        if not page.evaluate(f"{kernel}.supportsSubshells"):
            pytest.skip("this ipykernel has no subshells")
        page.evaluate(f"{kernel}.commsOverSubshells = 'perCommTarget'")
    run_cell(4, ENDLESS)
    spy = "panel.controls.step.on_click(lambda _: seen.append(threading.get_ident()))"
    run_cell(5, f"import threading, weakref, gc\nseen = []\n{spy}\nsim.step(3);")
    panel = Panel(page)
    expect(panel.status).to_contain_text("after 3 events")
    if subshells:
        page.evaluate(SPEAK_FROM_A_SUBSHELL)
    panel.press("Step", "after 4 events")
    expect(run_cell(5, "print(seen != [threading.get_ident()])")).to_have_text(str(subshells))
    panel.press("Back", "after 3 events")

    panel.pick("Events a second", "full speed")
    panel.press("Play", "Playing")
    expect(panel.clock).to_have_text(re.compile(r"\d{4}"))
    expect(run_cell(5, "print(panel.player.playing)")).to_have_text("True")
    panel.press("Pause", "Paused at")
    clock = panel.clock.inner_text()
    expect(run_cell(5, "print(int(sim.now))")).to_have_text(clock)

    panel.press("Play", "Playing")
    run_cell(5, "old = weakref.ref(sim)")
    run_cell(4)
    expect(panel.status).to_contain_text("Ready.")
    expect(run_cell(5, "gc.collect()\nprint(old())")).to_have_text("None")


def test_an_error_a_new_definition_and_users_text(open_notebook, run_cell):
    broken = """%%thread Server.serve(job)
self.done = "<img src=x> $a^2$ </td>"
print(self.done)
DELAY(1 / job)"""
    page = open_notebook(*PIPELINE, broken, DEBUG)
    panel = Panel(page)
    panel.press("Run until", "ZeroDivisionError: division by zero")
    expect(panel.sheet).to_contain_text(re.compile(r"In\[5\], line 4, in serve\s+DELAY\(1 / job\)"))
    panel.shows("job", "0")
    expect(panel.root.locator(".line.failed")).to_contain_text("DELAY(1 / job)")
    panel.press("Variables")
    expect(panel.sheet).to_contain_text("done = '<img src=x> $a^2$ </td>'")
    expect(panel.output).to_have_text("<img src=x> $a^2$ </td>")
    expect(panel.root.locator("img[src=x], mjx-container")).to_have_count(0)
    panel.press("Back", "after 4 events")

    run_cell(4, "%%thread Server.serve(job)\nself.done += 10")
    expect(panel.status).to_contain_text("The definition of Server has changed.")
    panel.press("Reset", "Ready.")
    expect(panel.status).not_to_contain_text("definition")
    panel.press("Run until", "Finished at time 9")
    expect(panel.sheet).to_contain_text("done = 40")


def test_the_stop_button_ends_a_routine_that_never_blocks(open_notebook):
    page = open_notebook(*PIPELINE, "%%thread Server.serve(job)\nwhile True:\n    job += 1", DEBUG)
    panel = Panel(page)
    panel.press("Run until", "Playing")
    page.wait_for_timeout(1000)
    page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
    expect(panel.status).to_contain_text("Interrupted at time 3")
    expect(panel.root.locator(".line.paused")).to_have_count(1)


def test_no_record_and_the_saved_still(open_notebook, run_cell, saved_notebook):
    page = open_notebook(*PIPELINE, "debug(Simulation(model, record=False))")
    panel = Panel(page)
    expect(panel.root.locator(".diagram")).to_contain_text("keeps no history")
    panel.press("Run until", "Finished at time 15")
    panel.press("Back", "time 12")
    panel.press("Why")
    panel.pick("Variable", "server.done")
    panel.shows("server", "done = 3")

    run_cell(4, DEBUG)
    panel.press("Run until", "Finished at time 15")
    page.wait_for_function(
        "jupyterapp.shell.currentWidget.model.toString().includes('Debugger: Finished at time 15')"
    )
    still = saved_notebook().cells[4].outputs[-1].data
    assert still["text/plain"].startswith("Debugger: Finished at time 15")
    picture = page.get_by_alt_text("Debugger: Finished at time 15")
    expect(picture).to_be_hidden()
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.reload()
    expect(picture).to_be_visible()
    assert picture.evaluate("image => image.naturalWidth") > 600


def test_the_still_that_is_saved_after_a_reload_is_the_latest(open_notebook, saved_notebook):
    page = open_notebook(*PIPELINE, DEBUG)

    def save_until(words):
        for _ in range(60):
            still = saved_notebook().cells[4].outputs[-1].data
            if words in still["text/plain"]:
                return still
            page.wait_for_timeout(500)
        pytest.fail(f"the file has {still['text/plain']}")

    Panel(page).press("Step", "after 1 event.")
    before = save_until("after 1 event.")
    page.reload()
    Panel(page).press("Run until", "Finished at time 15")
    after = save_until("Finished at time 15")
    assert after["image/png"] != before["image/png"] and after["image/png"] in after["text/html"]
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert saved_notebook().cells[4].outputs[-1].data == after
    page.reload()
    expect(page.get_by_alt_text("Debugger: Finished at time 15")).to_be_visible()


def test_a_large_model_has_its_device_typed(open_notebook):
    crowd = "model = Model()\nmodel.add_many('source', Source, 5000)\ndebug(model)"
    panel = Panel(open_notebook(*PIPELINE[:2], crowd))
    expect(panel.map).to_contain_text("5,000 devices are folded")
    panel.root.get_by_placeholder("follow the run").fill("source[4321]")
    panel.page.keyboard.press("Enter")
    expect(panel.sheet.locator("td").first).to_have_text("source[4321]")
    panel.press("Device", "after 4,322 events")
    panel.press("Threads")
    panel.shows("source[4321]", "start_up", "thread", "DELAY until 2")


CROWD = (
    "%load_ext csimnb",
    "%%device Worker\nbalance = 0\n"
    + "# a line that pushes the routine down\n" * 30
    + """def start_up(self):
    for turn in range(10**9):
        DELAY(1 + self.index)
        self.balance += turn  # and a remark that is much too long to fit in a pane of this width
        print(self.name, "has", self.balance)""",
    "%%topology model;\nw[3] = Worker",
    "sim = Simulation(model)\nsim.echo = False\nsim.step(100)\npanel = debug(sim)\npanel",
    "",
)


def test_panes_enlarge_and_scroll_and_keys_stay_in_the_panel(open_notebook, page):
    page.set_viewport_size({"width": 1366, "height": 768})
    panel = Panel(open_notebook(*CROWD))
    panel.in_sight("DELAY")
    panel.root.locator(".listing").hover()
    page.mouse.wheel(0, -2000)
    expect(panel.current).not_to_be_in_viewport()
    panel.press("Step", "after 101 events")
    panel.in_sight("DELAY")

    for name in ("diagram", "source", "map", "inspector", "output"):
        pane = panel.root.locator(f".{name}")
        pane.get_by_title("Enlarge this pane").click()
        expect(panel.root.locator(".pane:visible")).to_have_count(1)
        assert pane.bounding_box() == pytest.approx(
            panel.root.locator(".panes").bounding_box(), abs=1
        )
        if name == "diagram":
            width = pane.evaluate("pane => pane.clientWidth")
            page.wait_for_function(
                f"Math.abs(document.querySelector('.diagram img').naturalWidth - {width}) < 2"
            )
        pane.get_by_title("Show every pane").click()
        expect(panel.root.locator(".pane:visible")).to_have_count(5)

    printed = panel.output.locator("pre")
    for _ in range(2):
        box, text = panel.output.bounding_box(), printed.bounding_box()
        assert text["height"] > 1000 and abs(_bottom(text) - _bottom(box)) < 3
        before = printed.inner_text()
        panel.press("Step")
        expect(printed).not_to_have_text(before)

    devices = panel.root.locator(".source select").first
    devices.focus()
    page.keyboard.press("ArrowDown")
    expect(panel.root.locator(".source select").last).to_contain_text("w[0].start_up")
    page.keyboard.type("ser")
    expect(devices).to_be_focused()
    expect(page.locator(".jp-RawCell")).to_have_count(0)


def _bottom(box):
    return box["y"] + box["height"]


SLOW_BACK = """import time
sim.reset()
sim.step(30)
moves, back = [], sim.back
sim.back = lambda n: (moves.append(n), time.sleep(1.5), back(n))"""


def test_clicks_and_keys_that_come_faster_than_the_kernel(open_notebook, run_cell):
    page = open_notebook(*CROWD)
    panel = Panel(page)
    busy = """() => void jupyterapp.shell.currentWidget.sessionContext.session.kernel
        .requestExecute({code: "import time; time.sleep(1)"})"""
    page.evaluate(busy)
    panel.root.get_by_placeholder("time").press_sequentially("123.5\n")
    expect(panel.status).to_contain_text("Ran until time 123.5,")

    panel.pick("Events a second", "1,000/s")
    panel.press("Play", "Playing")
    expect(panel.clock).to_have_text(re.compile(r"^\d{3,}$"))
    slider = panel.slider.bounding_box()
    page.mouse.move(slider["x"] + slider["width"], slider["y"] + 2)
    page.mouse.down()
    page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + 2, steps=5)
    expect(panel.root.get_by_role("button", name="Play")).to_be_visible()
    page.mouse.move(slider["x"] + slider["width"] / 4, slider["y"] + 2, steps=5)
    page.mouse.up()
    page.wait_for_function(
        r"""() => {
            const number = pattern => +document.querySelector(".csimnb").innerText
                .match(pattern)?.[1].replace(",", "")
            return Math.abs(number(/after (\S+) events/) / number(/of (\S+) events/) - 0.25) < 0.05
        }"""
    )

    run_cell(4, SLOW_BACK)
    panel.press("Back", "Replaying the run")
    expect(panel.status.locator("progress")).to_be_visible()
    panel.root.get_by_title("Undo one event").click(click_count=4)
    expect(panel.status).to_contain_text("after 25 events")
    expect(run_cell(4, "print(moves)")).to_have_text("[1, 4]")


def test_a_condition_at_a_line_after_a_reload(open_notebook, saved_notebook):
    page = open_notebook(*CROWD)
    saved_notebook()
    page.reload()
    panel = Panel(page)
    panel.in_sight("DELAY")
    panel.click_line("self.balance += turn")
    panel.press("Breakpoints")
    panel.sheet.get_by_placeholder("only when").press_sequentially(
        "self.index == 2 and turn == 40\n"
    )
    expect(panel.sheet).to_contain_text("when self.index == 2 and turn == 40 holds")
    panel.press("Run until", "Stopped at time 123,")
    panel.press("Stack")
    panel.shows("turn", "40")


# A protocol with a window of frames, in which each setting below plants one bug.
PROTOCOL = (
    "%load_ext csimnb",
    """%%device Sender
window = 1
patience = 9
acked = 0
resent = 0

def start_up(self):
    for first in range(0, 4, self.window):
        for frame in range(first, first + self.window):
            SEND("data", frame)
        timer = CALL_THREAD(self.expire, self.patience, frame)
        self.acked = RECEIVE("ack").data + 1
        CSIM_PREEMPT_EVENT(timer)

def expire(self, frame):
    if self.resent < 1:
        self.resent += 1
        SEND("data", frame)""",
    """%%device Receiver
batch = 1
got = []

def start_up(self):
    while True:
        frame = RECEIVE("data").data
        if frame not in self.got:
            self.got.append(frame)
        DELAY(1)
        while CHECK("data"):  # surely a duplicate
            frame = RECEIVE("data").data
        if len(self.got) % self.batch == 0:
            SEND("ack", frame)""",
    """%%topology model
sender = Sender
receiver = Receiver
sender data receiver data smplx latency=2
receiver ack sender ack smplx latency=2""",
)


def test_finding_a_lost_message(open_notebook):
    panel = Panel(open_notebook(*PROTOCOL, "debug(model.with_values({'sender.window': 2}))"))
    panel.press("Run until", "Finished")
    expect(panel.sheet).to_contain_text("got = [0, 2]")
    panel.press("Links")
    panel.shows("sender.data", "receiver.data", "0", "4")  # all four were sent, and received
    panel.pick("Device", "receiver")
    panel.click_line("if len(self.got)")
    panel.press("Run back", "Stopped at time 8")
    panel.press("Stack")
    panel.shows("frame", "3")  # acknowledged, yet never appended
    panel.press("Back", "Stepped to time 7")
    for _ in range(2):
        panel.press("Line")
    expect(panel.current).to_have_attribute("data-line", "12")


def test_finding_a_deadlock(open_notebook):
    panel = Panel(open_notebook(*PROTOCOL, "debug(model.with_values({'receiver.batch': 2}))"))
    panel.press("Run until", "sender.start_up waits in RECEIVE ack (line 12) for receiver")
    expect(panel.map.locator("rect[stroke='#D55E00'] title")).to_have_text(["sender", "receiver"])
    panel.pick("Device", "sender")
    expect(panel.current).to_contain_text('RECEIVE("ack")')
    expect(panel.sheet).to_contain_text(re.compile(r"window = 1.*batch = 2got = \[0\]"))


def test_finding_a_race_at_a_tie(open_notebook):
    panel = Panel(open_notebook(*PROTOCOL, "debug(model.with_values({'sender.patience': 5}))"))
    panel.press("Run until", "Finished")
    expect(panel.sheet).to_contain_text("resent = 1")  # though no link loses anything
    panel.add_breakpoint("watch", "sender.resent")
    panel.press("Run back", "Stopped at time 5")
    panel.press("Back", "Next, at 5: sender.expire, then a message reaches sender.")
