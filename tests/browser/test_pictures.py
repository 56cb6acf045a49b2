"""Animations, following a thread, and a model that is defined again under the panel."""

from playwright.sync_api import expect

WARD = (
    "%load_ext csimnb",
    """%%device Ward
bed = Resource(1)

def start_up(self):
    for number in range(9):
        TRIGGER_THREAD(self.patient, var=number)
        DELAY(1)

def patient(self, number):
    with self.bed:
        DELAY(3)""",
    "%%topology model;\nward = Ward",
    "sim = Simulation(model)\nsim.run(8)",
)


def test_an_animation_plays_in_its_cell(open_notebook):
    page = open_notebook(*WARD, "animate(sim, frames=5)")
    picture = page.locator(".animation img")
    expect(picture).to_have_js_property("naturalWidth", 1000)
    first = picture.get_attribute("src")
    page.locator(".animation").get_by_title("Last frame").click()
    expect(picture).not_to_have_attribute("src", first)


def test_following_a_thread(open_notebook):
    page = open_notebook(*WARD, "debug(sim)")
    panel = page.locator(".csimnb")
    panel.get_by_role("button", name="Follow", exact=True).click()
    panel.get_by_placeholder("thread").fill("ward.patient#5")
    panel.get_by_placeholder("thread").press("Enter")
    expect(panel.locator(".inspector")).to_contain_text("acquire ward.bed, since 4")
    expect(panel.locator(".line.current")).to_contain_text("with self.bed")


def test_each_new_topology_is_announced_and_then_listed(open_notebook, run_cell):
    panel = open_notebook(*WARD, "debug(sim)").locator(".csimnb")
    devices = panel.locator(".source select").first
    devices.select_option(label="ward")
    for name in ("east", "west", "north"):
        run_cell(2, f"%%topology model{';' * (name != 'west')}\n{name} = Ward")
        expect(panel.locator(".status")).to_contain_text("model has changed")
        panel.get_by_role("button", name="Reset").click()
        expect(devices.locator("option")).to_have_text(["follow the run", name])
        expect(panel.locator(".status")).not_to_contain_text("has changed")
        devices.select_option(label=name)
        panel.get_by_role("button", name="Step").click()
        expect(panel.locator(".status")).to_contain_text("after 1 event")
