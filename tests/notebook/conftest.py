import builtins
import io
import sys
from contextlib import redirect_stdout

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class Notebook:
    """An IPython shell to run cells in."""

    def __init__(self):
        config = Config({"HistoryManager": {"enabled": False}})
        InteractiveShell.clear_instance()
        self.shell = InteractiveShell.instance(config=config, colors="nocolor")
        self.names = self.shell.user_ns

    def __call__(self, *cells):
        """Run cells that must succeed, and return the value of the last."""
        for cell in cells:
            result = self.shell.run_cell(cell, store_history=True)
            result.raise_error()
        return result.result

    def fail(self, cell):
        """Run a cell that must fail, and return what it shows."""
        with redirect_stdout(io.StringIO()) as shown:
            assert not self.shell.run_cell(cell, store_history=True).success
        return shown.getvalue()

    def outcome(self, kind, variable="log"):
        """What one device of this type has in a variable at the end of a run."""
        self(f"one = Model(); one.add('a', {kind}); ran = Simulation(one); ran.run()")
        return getattr(self.names["ran"]["a"], variable)


@pytest.fixture
def new_notebook(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    for name in ("__IPYTHON__", "display"):  # so that they are put back, or taken away, afterwards
        monkeypatch.setitem(vars(builtins), name, None)
    yield Notebook
    InteractiveShell.clear_instance()


@pytest.fixture
def notebook(new_notebook):
    """A notebook whose first cell has loaded csimnb."""
    notebook = new_notebook()
    notebook("%load_ext csimnb")
    return notebook
