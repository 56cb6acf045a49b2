"""Loading, and what the text of a cell means."""

import subprocess
import sys

import pytest
from matplotlib.figure import Figure

import csimnb


def test_the_first_notebook_is_the_same_model_as_plain_python(notebook):
    figure = notebook(
        "%%device Source\nmean_gap = 2.0\n\ndef start_up(self):\n    for job in range(5):\n"
        "        DELAY(self.random.expovariate(1 / self.mean_gap))\n        SEND('out', job)",
        "%%device Server\ndone = 0",
        "%%thread Server.start_up\nwhile True:\n    job = RECEIVE('in').data\n    DELAY(2.5)\n"
        "    self.done += 1",
        "%%topology model\nsource = Source(mean_gap=1.5)\nserver = Server\n"
        "source out server in smplx 4 20 0.5",
    )
    assert isinstance(figure, Figure)

    class Source(csimnb.Device):
        def start_up(self):
            for job in range(5):
                csimnb.DELAY(self.random.expovariate(1 / 1.5))
                csimnb.SEND("out", job)

    class Server(csimnb.Device):
        def start_up(self):
            while csimnb.RECEIVE("in"):
                csimnb.DELAY(2.5)

    model = csimnb.Model()
    model.add("source", Source)
    model.add("server", Server)
    model.connect("source.out", "server.in", "smplx", 4, 20, 0.5)
    expected = csimnb.Simulation(model, seed=1).run()
    stop = notebook("sim = Simulation(model, seed=1)\nsim.run()")
    assert (stop.time, stop.event_count) == (expected.time, expected.event_count)
    assert notebook("sim['server'].done") == 5
    assert [(one.line, one.source) for one in stop.waiting] == [(3, "job = RECEIVE('in').data")]


def test_loading_overwrites_nothing_and_reloading_changes_nothing(new_notebook):
    notebook = new_notebook()
    notebook("Model = 'mine'; Trace = 1", "%load_ext csimnb", "%%device A\nx = 0")
    notebook("%%thread A.start_up\nself.x = 1", "each = 2")
    transformers = len(notebook.shell.ast_transformers)
    notebook("%reload_ext csimnb", "%%device A\nx = 0")
    assert notebook("Model, Trace, each, hasattr(A, 'start_up')") == ("mine", 1, 2, True)
    assert set(csimnb.__all__) <= notebook.names.keys()
    assert len(notebook.shell.ast_transformers) == transformers
    assert notebook("%who_ls") == ["A", "Model", "Trace", "each"]


def test_reloading_after_a_reset_brings_the_names_back(notebook):
    notebook("%%device A\nx = 0", "%reset -f", "%reload_ext csimnb", "%%device A\nx = 3")
    assert notebook.outcome("A", "x") == 3


def test_loading_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; from IPython import InteractiveShell;"
        f"shell = InteractiveShell(ipython_dir={str(tmp_path)!r});"
        "shell.run_cell('%load_ext csimnb').raise_error();"
        "print(sys.modules.keys() & {'pandas', 'numpy', 'matplotlib', 'ipywidgets'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_sr_binds_and_draws_a_trace(notebook):
    program = "0 S P Processor A\n1 P S B job $7\n0 S P Processor B\n2 P R A job $7"
    assert isinstance(notebook(f"%%sr trace\n{program}"), Figure)
    assert notebook("isinstance(trace, Trace), list(trace.records.value)") == (True, ["$7", "$7"])
    assert notebook(f"%%sr quiet;\n{program}") is None
    assert "line 3" in notebook.fail("%%sr trace\n0 S P Processor A\n1 P X y z")
    assert notebook("len(trace.records)") == 2


@pytest.mark.parametrize("margin", ["", "  ", "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_margins_and_line_ends_leave_strings_alone(notebook, margin, newline):
    cell = (
        f"%%thread A.start_up\n# a comment\n{margin}if True:\n{margin}\tself.log = f'''a\n"
        f"{margin}b {{1 + 1}}\nc'''\n{margin}DELAY(1)"
    )
    notebook("%%device A", cell.replace("\n", newline))
    assert notebook.outcome("A") == f"a\n{margin}b 2\nc"


@pytest.mark.parametrize("body", ["", "\n", "\n# nothing yet", '\n"""Only words."""'])
def test_a_cell_may_have_no_code(notebook, body):
    notebook(f"%%device A{body}", f"%%thread A.start_up{body}")
    assert notebook.outcome("A", "name") == "a"


@pytest.mark.parametrize(
    "heading",
    [
        "%%thread A.serve(job)",
        "%%thread\tA.serve (job):",
        "%%thread A.serve(self, job)  # costs $5 (or {so})",
        "%%thread A.serve(job: dict = {'$job': 1})",
        "\n\n# A comment first\n%%thread A.serve(job)",
    ],
)
def test_ways_to_write_the_magic_line(notebook, heading):
    notebook("%%device A\ndef start_up(self): TRIGGER_THREAD(self.serve, 1, 7)")
    notebook(f"{heading}\nself.log = job\nWAIT('never')")
    assert notebook.outcome("A") == 7
    assert notebook("ran.threads.line.tolist()") == [heading.count("\n") + 3]


def test_the_magic_line_is_not_expanded(notebook):
    notebook("name = 'A'")
    assert "write this line as in %%device Server" in notebook.fail("%%device $name\nx = 1")
    assert "write this line as in %%device Server" in notebook.fail("%%device {name}\nx = 1")


def test_a_type_is_what_a_class_statement_would_make(notebook):
    notebook(
        '%%device A\n"""About A."""\nx: int = 1\nclass Inner: pass\n__secret = 2\n'
        "@property\ndef double(self): return 2 * self.x",
        '%%thread A.start_up\n"""About it."""\nglobal seen\nseen = self.__secret\n'
        "def twice(n): return 2 * n\nself.log = twice(self.double)\nreturn\nself.log = 0",
    )
    kind = notebook.names["A"]
    assert (kind.__module__, kind.__qualname__, kind.__doc__) == ("__main__", "A", "About A.")
    assert (kind.start_up.__qualname__, kind.start_up.__doc__) == ("A.start_up", "About it.")
    assert kind.Inner.__qualname__ == "A.Inner"
    assert (notebook.outcome("A"), notebook("seen")) == (4, 2)


def test_bases_may_be_mixins_or_dotted(notebook):
    notebook("import csimnb\nclass Loud:\n    def start_up(self): self.log = 'loud'")
    notebook("%%device A(Loud)\nx = 1", "%%device B(Loud, csimnb.Device)\nx = 1")
    assert notebook.outcome("A") == notebook.outcome("B") == "loud"


def test_a_magic_can_be_called_from_code(notebook):
    notebook("for n in 'AB': get_ipython().run_cell_magic('device', n, f'log = {n!r}')")
    assert (notebook.outcome("A"), notebook.outcome("B")) == ("A", "B")
