"""Completion in the magics' cells, and the tables that objects show as."""

import os
import re

import IPython
import pytest
from jupyter_client.manager import start_new_kernel

SERVER = (
    '%%device Server\n"""Serves <b>jobs</b>."""\ndone = 0\njobs = []\ndef serve(self, job): pass'
)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """A real kernel's client. IPython 7 can find the whole cell only in a kernel's request."""
    home = str(tmp_path_factory.mktemp("kernel"))
    manager, client = start_new_kernel(cwd=home, env=os.environ | {"IPYTHONDIR": home})
    for cell in ("%load_ext csimnb", SERVER):
        assert client.execute_interactive(cell)["content"]["status"] == "ok"
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def completed(kernel, cell):
    """What the last word of the cell can become."""
    found = kernel.complete(cell, reply=True, timeout=90)["content"]
    before = cell[: found["cursor_start"]]
    return {re.split(r"[^\w=]", before + match)[-1] for match in found["matches"]}


def html(notebook, expression):
    return notebook.shell.display_formatter.format(notebook(expression))[0].get("text/html")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%%thread Server.start_up\nx = self.d", {"done"}),
        ("%%thread Server.start_up\nCALL_THREAD(self.s", {"serve", "start_up", "stream"}),
        ("%%thread Server.start_up\nself.random.expo", {"expovariate"}),
        ("%%thread Server.start_up\nself.jobs.app", {"append"}),
        ("%%thread Server.start_up\nself.delay = 1\nself.d", {"done", "delay"}),
        ("%%device Fast(Server)\ndue = 1\ndef drop(self):\n    self.d", {"done", "due", "drop"}),
        ("%%thread Server.start_up\nRECEIVE_AN", {"RECEIVE_ANY"}),
        ("%%thread Serv", {"Server"}),
        # IPython 7 always adds what Jedi finds.
        ("%%thread Server.s", {"serve", "start_up", *["stream"] * (IPython.version_info < (8,))}),
        ("%%topology model\nfront = Serv", {"Server"}),
        ("%%topology model\nfront = Server\nback = Server\nback out fron", {"front"}),
        ("%%topology model\na out b in fd", {"fdplx"}),
        ("%%topology model\na out b in fdplx 4 late", {"latency="}),
        ("%%topology model\na out b in fdplx 4 dupl", {"duplicate="}),
    ],
)
def test_completion(kernel, cell, expected):
    assert completed(kernel, cell) == expected


def test_self_offers_a_devices_own_names_only(kernel):
    names = {"done", "jobs", "serve", "name", "index", "random", "stream"}
    assert completed(kernel, "%%thread Server.serve(job)\nself.") == names


def test_help_on_self_leaves_no_name_behind(kernel):
    found = kernel.inspect("%%thread Server.start_up\nself.serve(", reply=True, timeout=90)
    assert "(job)" in re.sub(r"\x1b\[[\d;]*m", "", found["content"]["data"]["text/plain"])
    assert kernel.execute("self", reply=True)["content"]["ename"] == "NameError"


def test_a_type_shows_its_variables_and_routines(notebook):
    notebook(SERVER)
    shown = html(notebook, "Server")
    assert "Serves &lt;b&gt;jobs" in shown and ">done<" in shown and ">serve(job)<" in shown
    assert html(notebook, "int") is None


def test_a_model_shows_its_values_as_text(notebook):
    notebook(SERVER, "%%topology model;\na = Server(done='<i>$1 $2')\nb = Server\na out b in * 4")
    shown = html(notebook, "model")
    assert "2 devices, 1 link" in shown and ">a.out<" in shown and ">∞<" in shown
    assert "done=&lt;i&gt;<span>$</span>1 <span>$</span>2" in shown


def test_a_model_shows_the_faults_that_any_link_has(notebook):
    rows = "a out b in loss=0.25\nb out a in latency=jitter"
    notebook(SERVER, "def jitter(random): return random.random()")
    notebook(f"%%topology model;\na = Server\nb = Server\n{rows}")
    shown = html(notebook, "model")
    assert ">loss<" in shown and ">0.25<" in shown and ">jitter(…)<" in shown
    assert "duplicate" not in shown


def test_large_things_show_briefly_and_alike_each_time(notebook):
    notebook(SERVER, "%%thread Server.start_up\nWAIT('<never>')")
    notebook("%%topology model;\nnode[200] = Server(jobs=[object()] * 999)\nring node")
    notebook("def ran():\n    sim = Simulation(model)\n    return sim, sim.run()")
    for expression in ("model", "ran()[0]", "ran()[1]"):
        shown = html(notebook, expression)
        assert 10 < shown.count("<tr>") < 20 and "0x" not in shown and "<never>" not in shown
        assert shown == html(notebook, expression)
    notebook("big = Model(); big.add_many('node', Server, 1_000_000)")
    assert "1,000,000 devices" in html(notebook, "big")


def test_new_closed_and_failed_simulations_show(notebook):
    notebook("%%device A\ndef start_up(self): 1 / 0", "%%topology model;\na = A")
    assert "at time 0" in html(notebook, "sim = Simulation(model); sim")
    notebook.fail("sim.run()")
    assert "failed" in html(notebook, "sim")
    assert "closed" in html(notebook, "sim.close(); sim")
