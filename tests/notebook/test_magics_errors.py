"""What a cell that fails shows, and what it leaves."""

import re

import pytest
from ipykernel.compiler import XCachingCompiler

GOOD = "%%device Server\nlog = 0\ndef start_up(self): self.log = 'good'"
THREAD = "%%thread Server.start_up\n"
DEVICE = "%%device Server\n"


def cells_in(shown):
    """The number of each cell that a traceback names, in IPython 7's way or in the later one."""
    return [int(number) for number in re.findall(r"(?:Cell In\[|<ipython-input-)(\d+)", shown)]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        (THREAD + "x = 1\nyield DELAY(1)", ["line 3", "no yield"]),
        (THREAD + "x = 1\nawait DELAY(1)", ["line 3", "no yield, async or await"]),
        (DEVICE + "async def start_up(self): pass", ["line 2", "async"]),
        (DEVICE + "def start_up(self):\n    await DELAY(1)", ["line 3", "async"]),
        (DEVICE + "def go(self):\n    yield DELAY(1)", ["line 3", "no yield"]),
        (DEVICE + "  def go(self):\n    yield DELAY(1)", ["line 3", "no yield"]),
        (THREAD + "def start_up(self):\n    DELAY(1)", ["line 2", "Remove the `def` line"]),
        (THREAD + "x = 1\ndef go(self):\n    DELAY(1)", ["line 3", "Remove the `def` line"]),
        (DEVICE + "class Server(Device):\n    x = 1", ["line 2", "already the body"]),
        (DEVICE + "x = 1\nimport random", ["line 3", "remove this import", "self.random.expo"]),
        (DEVICE + "self.count = 0", ["line 2", "no self"]),
        (DEVICE + "def go(self): pass\ndef on(self): CALL_THREAD(self.go())", ["no parentheses"]),
        (THREAD + "x = 1\nCALL_THREAD(self.log, 1)\nwhile (1) {\n}", ["line 4", "looks like C"]),
        (THREAD + "int len;\nDELAY(1);", ["line 2", "looks like C"]),
        (THREAD + "/* wait */\nDELAY(1);", ["line 2", "looks like C"]),
        (THREAD + "DELAY(1);\ncount++;", ["line 3", "looks like C"]),
        (THREAD + 'RECEIVE("in", &message, &len);', ["line 2", "looks like C"]),
        (DEVICE + "DEFINE_THREAD: start_up\n{\n DELAY(1);\n}", ["line 2", "looks like C"]),
        ("%%thread Sevrer.start_up\npass", ["no device type 'Sevrer'", "mean 'Server'"]),
        ("%%thread Server\npass", ["%%thread Server.start_up"]),
        ("%%thread Server.log\npass", ["Server.log is a variable"]),
        ("%%thread Server.serve(1)\npass", ["names of parameters"]),
        ("%%thread Server.name\npass", ["already has self.name"]),
        ("%%thread Device.start_up\npass", ["not a device type of yours"]),
        ("%%device Fast(server)\npass", ["no device type 'server'", "mean 'Server'"]),
        ("%%device Server(Server)\npass", ["a base of itself"]),
        ("%%device\npass", ["%%device Server(Base)"]),
        ("%%device my server\npass", ["%%device Server(Base)"]),
        ("%%device class\npass", ["%%device Server(Base)"]),
        (DEVICE + "while True:\n    DELAY(1)", ["line 3", "outside any routine"]),
        ("%%topology Server\na = Server", ["Server is a device type"]),
        ("%%sr Server\n0 S P Processor A", ["Server is a device type"]),
        ("%%topology model\nr = Resource(1)", ["line 2", "Machine(r=r)"]),
        ("%%topology\na = Server", ["%%topology model"]),
        ("%%topology model\na = Server\n\na out b in", ["line 4", "no device 'b'"]),
    ],
)
def test_a_mistake_gets_a_short_message_and_changes_nothing(notebook, cell, words):
    notebook(GOOD, "%%topology model;\na = Server")
    before = notebook.names["Server"], notebook.names["model"]
    shown = notebook.fail(cell)
    assert shown.startswith("ModelError: ") and len(shown.splitlines()) <= 2
    assert [word for word in words if word not in shown] == []
    assert (notebook.names["Server"], notebook.names["model"]) == before
    assert notebook("sim = Simulation(model); sim.run(); sim['a'].log") == "good"


@pytest.mark.parametrize(
    "body", ["x = 1\nDELAY(1 2)", "  x = 1\n  DELAY(1 2)", "x = 1\nbreak", "x = 1\n  y = 2"]
)
def test_a_syntax_error_points_at_its_line(notebook, body):
    notebook(GOOD)
    lines = notebook.fail(THREAD + body).splitlines()
    assert cells_in(lines[0]) == [3] and lines[0].endswith(", line 3")
    assert lines[1].strip() == body.splitlines()[1].strip()
    assert notebook.outcome("Server") == "good"


def test_an_error_in_a_class_body_shows_only_that_cell(notebook):
    notebook(GOOD)
    shown = notebook.fail(DEVICE + "x = 1\ny = x / 0")
    assert cells_in(shown) == [3] and "----> 3 y = x / 0" in shown
    assert "File" not in shown and ".py" not in shown and "hidden" not in shown
    assert notebook.outcome("Server") == "good"


def test_an_error_in_a_routine_shows_only_the_users_cells(notebook):
    notebook(GOOD, THREAD + "DELAY(1)\n[][0]", "%%topology model;\na = Server")
    shown = notebook.fail("Simulation(model).run()")
    assert cells_in(shown) == [5, 3] and "----> 1 Simulation" in shown
    assert "----> 3 [][0]" in shown and "a.start_up at time 1" in shown
    assert "File" not in shown and ".py" not in shown


def test_misuse_in_a_routine_is_brief(notebook):
    notebook(GOOD, THREAD + "DELAY(1)\nDELAY(-1)", "%%topology model;\na = Server")
    lines = notebook.fail("Simulation(model).run()").splitlines()
    assert cells_in(lines[2]) == [3] and lines[2].endswith(", line 3")
    assert lines[3] == "    DELAY(-1)"
    assert lines[4].startswith("ModelError: a.start_up, line 3: the delay is negative")


def test_other_errors_show_as_they_did(new_notebook):
    def shown(first):
        notebook = new_notebook()
        notebook(first)
        cells = (
            "import json\njson.loads('{')",
            "x = (",
            "if 1:\nx",
            "eval('(')",
            "class A(int): 1 / 0",
        )
        return [notebook.fail(cell) for cell in cells]

    assert shown("%load_ext csimnb") == shown("pass")


@pytest.mark.parametrize(
    "line", ["import random", "from random import random", "from numpy import random"]
)
def test_an_import_of_random_in_a_plain_class_gets_the_advice_that_mends_it(notebook, line):
    assert "remove this import" in notebook.fail(f"class Server(Device):\n    {line}")


def test_an_earlier_handler_keeps_its_exceptions(new_notebook):
    notebook = new_notebook()
    notebook.shell.set_custom_exc((ImportError,), lambda *_, **__: print("Install it."))
    notebook("%load_ext csimnb")
    assert notebook.fail("import no_such_module") == "Install it.\n"
    assert notebook.fail("Simulation(3)").splitlines()[2].startswith("ModelError: Simulation takes")


def test_a_common_slip_is_shown_with_its_fix(notebook):
    assert "Simulation(model)" in notebook.fail("Model().run()")
    notebook("%%device Counter\ncount = 0\ndef start_up(self):\n    count += 1")
    notebook("%%topology model;\ncounter = Counter")
    assert notebook.fail("Simulation(model).run()").count("write self.count") == 1


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ("self.list_out_ports()", "write list_out_ports(…), without self."),
        ("self.SEND('out')", "write SEND(…), without self."),
        ("self.delay(1)", "write DELAY(…)."),
        ("self.serv()", "Did you mean the routine 'serve'?"),
        ("math.sqrt(2)", "Import math in a cell of its own."),
    ],
)
def test_a_slip_in_a_routine_gets_the_advice_that_mends_it(notebook, slip, advice):
    notebook(f"{DEVICE}import math\ndef serve(self): pass\ndef start_up(self): {slip}")
    notebook("%%topology model;\na = Server")
    assert notebook.fail("Simulation(model).run()").strip().endswith(advice)


def test_a_failed_rerun_keeps_the_source_of_the_running_definition(notebook, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    notebook.shell.compile = XCachingCompiler()  # which names a cell by its text alone
    cell = "%%device Fast(Server)\ndef start_up(self):\n    DELAY(1)"
    notebook(GOOD, cell, "%%topology model;\na = Fast", "sim = Simulation(model); sim.step()")
    notebook("del Server")
    notebook.fail(cell)
    assert list(notebook("sim.threads").source) == ["DELAY(1)"]


def test_a_type_that_hides_a_public_name_is_blamed(notebook):
    notebook("%%device Store\nopen = True")
    assert "hides csimnb's Store" in notebook.fail("%%device Shop\nshelf = Store()")
