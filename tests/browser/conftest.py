"""A real JupyterLab, driven in Chromium, or in Firefox if CSIMNB_BROWSER is "firefox".

`open_notebook(cell, ...)` runs those cells on a fresh kernel and returns the Playwright page.
`run_cell(index, code=None)` runs one again, with new code if given, and returns its output area.
`saved_notebook()` saves that notebook and returns what is in its file.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest

PATIENCE = 90  # seconds, since a busy machine is slow to start a server or a kernel
BROWSER = os.environ.get("CSIMNB_BROWSER", "chromium")
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # so that every cell is on the page
}


class Lab(NamedTuple):
    url: str
    token: str
    folder: Path


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def browser_path():
    path = next(filter(None, map(shutil.which, PROGRAMS[BROWSER])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CSIMNB_REQUIRE_BROWSER") == "1" else pytest.skip
        give_up(f"there is no {BROWSER} on PATH")
    return path


@pytest.fixture(scope="session")
def lab(browser_path, tmp_path_factory):
    """A server on the loopback address, which shares no settings or files with the user's."""
    home = tmp_path_factory.mktemp("lab")
    folder, runtime, log = home / "notebooks", home / "runtime", home / "server.log"
    folder.mkdir()
    for plugin, values in SETTINGS.items():
        file = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    token = secrets.token_hex(16)
    environment = os.environ | {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--port=0", "--expose-app-in-browser", "--LabApp.news_url=None"),
        "--LabApp.extension_manager=readonly",
    ]
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
        yield Lab(f"http://127.0.0.1:{port}", token, folder)
    finally:
        server.terminate()
        server.wait(PATIENCE)


@pytest.fixture
def page(browser_path):
    """A browser for one test. Playwright holds an event loop, which must not outlive the test."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000 / 3)
    with sync_playwright() as playwright:
        # That channel drives an ordinary Firefox, in place of Playwright's own build.
        # Playwright 1.60 does so with Firefox 153 ESR; 1.66 sends it a command that it lacks.
        channel = "moz-firefox" if BROWSER == "firefox" else None
        browser = playwright[BROWSER].launch(executable_path=browser_path, channel=channel)
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        page.set_default_timeout(PATIENCE * 1000)
        yield page
        browser.close()


@pytest.fixture
def open_notebook(lab, page):
    def open_and_run(*cells):
        name = f"{uuid.uuid4().hex[:8]}.ipynb"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": kernel},
        )
        nbformat.write(notebook, lab.folder / name)
        page.goto(f"{lab.url}/lab/workspaces/{Path(name).stem}/tree/{name}?token={lab.token}")
        page.wait_for_function(
            """() => {
                const notebook = window.jupyterapp?.shell.currentWidget
                const kernel = notebook?.sessionContext?.session?.kernel
                return kernel?.connectionStatus == "connected" && kernel.status == "idle"
            }"""
        )
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
        errors = page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
        assert not [text for text in errors.all_inner_texts() if "Traceback" in text]
        return page

    yield open_and_run
    page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")


@pytest.fixture
def run_cell(page):
    def run(index, code=None):
        page.evaluate(
            """async ([index, code]) => {
                const notebook = jupyterapp.shell.currentWidget.content
                notebook.deselectAll()
                notebook.activeCellIndex = index
                if (code) notebook.activeCell.model.sharedModel.setSource(code)
                await jupyterapp.commands.execute("notebook:run-cell")
            }""",
            [index, code],
        )
        return page.locator(".jp-CodeCell").nth(index).locator(".jp-OutputArea")

    return run


@pytest.fixture
def saved_notebook(lab, page):
    def save():
        path = page.evaluate(
            """async () => {
                const context = jupyterapp.shell.currentWidget.context
                await context.save()
                return context.path
            }"""
        )
        return nbformat.read(lab.folder / path, as_version=4)

    return save
