"""Routines from cells and magics are rewritten as those from files are."""

import pytest

HELPER = "import math\ndef rest():\n    DELAY(math.sqrt(1))"
CELLS = {
    "a device cell": [
        "%%device Sleeper\nlog = []\ndef start_up(self):\n    self.log.append(rest())"
    ],
    "an indented cell under a comment": [
        "# sleeps\n%%device Sleeper\n    log = []\n    def start_up(self):\n"
        "        self.log.append(rest())"
    ],
    "a thread cell": [
        "%%device Sleeper\nlog = []",
        "%%thread Sleeper.nap(length, times=1)\nfor _ in range(times):\n    DELAY(length)\nreturn",
        "%%thread Sleeper.start_up\nself.log.append(self.nap(1))",
    ],
    "plain classes that name their base": [
        "import random\nclass Base(Device):\n    log = []\n    def start_up(self):\n"
        "        random.random()\n        self.log.append(rest())\n"
        "class Sleeper(Base):\n    def start_up(self):\n        Base.start_up(self)"
    ],
    "a cell with a line magic": [
        "%pwd\nclass Sleeper(Device):\n    log = []\n    def start_up(self):\n"
        "        self.log.append(rest())"
    ],
}


@pytest.mark.parametrize("kind", CELLS)
def test_a_routine_from_a_cell_waits_without_a_stack(notebook, kind):
    for cell in (HELPER, *CELLS[kind], "%%topology model\na = Sleeper", "sim = Simulation(model)"):
        notebook(cell)
    sim = notebook.names["sim"]
    assert (sim.run().time, sim.peak_stacks) == (1, 0)
    assert sim.trace.records.query("name == 'log'").value.tolist() == ["[]", "[None]"]
