"""`%%device`, `%%thread`, `%%topology` and `%%sr`."""

from __future__ import annotations

import keyword
import re
from typing import TYPE_CHECKING, Any

from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand

from csimnb.model.device import Device, latest
from csimnb.model.model import Model
from csimnb.model.successors import supersede_model
from csimnb.model.topology import parse_topology
from csimnb.notebook.cells import Cell
from csimnb.notebook.definitions import Definitions, is_type
from csimnb.wording import ModelError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAME = r"([^\W\d]\w*)"
_PARENTHESES = r"\s*(?:\((.*?)\))?"
_END = r"\s*:?\s*(?:#.*)?"


@magics_class
class ModelMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.names: dict[str, Any] = shell.user_ns
        self.definitions = Definitions(self.names)
        self._models: dict[str, Model] = {}

    @cell_magic
    @no_var_expand
    def device(self, line: str, body: str) -> None:
        """Define a device type. The cell is the body of its class.

            %%device Source
            mean_gap = 2.0

            def start_up(self):
                DELAY(self.mean_gap)

        `%%device Burst(Source)` gives it a base. Running the cell again keeps the routines from
        `%%thread` cells, and every new Simulation uses the new definition.
        """
        cell = Cell.running(self.shell, "device", line, body)
        name, written = _read(cell, line, _NAME + _PARENTHESES, "Server, or %%device Server(Base)")
        bases = tuple(
            self._base(base.strip()) for base in (written or "").split(",") if base.strip()
        )
        earlier = self.definitions.earlier(name)
        if earlier and any(issubclass(base, earlier) for base in bases):
            raise ModelError(
                f"{cell.heading}: {name} would be a base of itself. Give the new type another name."
            )
        if not any(issubclass(base, Device) for base in bases):
            bases += (Device,)
        kind = cell.compile_class(name, bases, self.definitions.named(*bases))
        self.names[name] = self.definitions.define(kind)

    @cell_magic
    @no_var_expand
    def thread(self, line: str, body: str) -> None:
        """Define one routine of a device type. The cell is its body, and `self` is the device.

            %%thread Server.serve(job)
            DELAY(job.length)
            self.done += 1

        The parameter, if there is one, gets the thread variable.
        """
        cell = Cell.running(self.shell, "thread", line, body)
        form = rf"{_NAME}\.{_NAME}{_PARENTHESES}"
        usage = "Server.start_up, or %%thread Server.serve(job)"
        owner, name, parameters = _read(cell, line, form, usage)
        kind = self.definitions.find(owner)
        scrap = cell.compile_routine(owner, name, parameters or "", self.definitions.named(kind))
        self.definitions.add_routine(kind, name, scrap)

    @cell_magic
    @no_var_expand
    def topology(self, line: str, body: str) -> Figure | None:
        """Make a Model from device lines and link rows, give it a name, and draw it.

            %%topology model
            source  = Source(mean_gap=1.5)
            node[9] = Node
            # from  port  to       port  direction  queue  rate  overhead
            source  out   node[0]  in    smplx      4      20    0.5       latency=2
            mesh node 3

        Columns after the fourth may be left out, or be `*` for no limit. The other rows are
        `ring node`, `graph node network` and `expose name device.port`. With `;` after the name,
        nothing is drawn.
        """
        cell = Cell.running(self.shell, "topology", line, body)
        name, quiet = self._result(cell, line, "model")
        text = "\n" * cell.line + cell.body
        model = self.names[name] = parse_topology(text, self.names, cell.remember(cell.body))
        if name in self._models:
            supersede_model(self._models[name], model, name)
        self._models[name] = model
        if quiet:
            return None
        from csimnb.plots.topology import topology

        return topology(model)

    @cell_magic
    @no_var_expand
    def sr(self, line: str, body: str) -> Figure | None:
        """Make a Trace from a cause-effect program, give it a name, and draw it.

            %%sr trace
            0 S P Processor A
            1 P S B job 7
            0 S P Processor B
            2 P R A job 7

        With `;` after the name, nothing is drawn.
        """
        from csimnb.trace import parse_sr

        cell = Cell.running(self.shell, "sr", line, body)
        name, quiet = self._result(cell, line, "trace")
        trace = self.names[name] = parse_sr(cell.body, f"%%sr {name}", cell.line + 1)
        if quiet:
            return None
        from csimnb.plots.diagram import diagram

        return diagram(trace)

    def _result(self, cell: Cell, line: str, noun: str) -> tuple[str, bool]:
        """The name for what a cell makes, and whether to leave it undrawn."""
        name, quiet = _read(cell, line, _NAME + r"\s*(;)?", noun)
        if is_type(self.names.get(name)):
            raise ModelError(
                f"{cell.heading}: {name} is a device type, and would be lost. Give the {noun} "
                "another name."
            )
        return name, bool(quiet)

    def _base(self, written: str) -> type:
        """A base by its name, which may be dotted. It can be a mixin that is no device type."""
        first, *rest = written.split(".")
        base = self.names.get(first, Device if first == "Device" else None)
        for part in rest:
            base = getattr(base, part, None)
        if not isinstance(base, type):
            return self.definitions.find(written)
        return latest(base) if is_type(base) else base


def _read(cell: Cell, line: str, form: str, usage: str) -> tuple[Any, ...]:
    """The parts of a magic's line."""
    found = re.fullmatch(form + _END, line.strip())
    if found is None or not found[1].isidentifier() or keyword.iskeyword(found[1]):
        magic = cell.heading.split()[0]
        raise ModelError(f"{cell.heading.strip()}: write this line as in {magic} {usage}.")
    return found.groups()
