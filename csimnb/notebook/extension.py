"""What `%load_ext csimnb` does."""

from __future__ import annotations

from typing import Any

import csimnb
from csimnb.deferred import Deferred
from csimnb.notebook import completion, reprs, tracebacks
from csimnb.notebook.cells import tidy_magic_line
from csimnb.notebook.magics import ModelMagics
from csimnb.notebook.plain_classes import PlainClasses

_TRACE = Deferred("csimnb.trace", "Trace")  # it needs pandas, so it waits for a cell that names it


def load(shell: Any) -> None:
    """Add the public names that the user has not taken and, the first time, everything else."""
    public = {name: getattr(csimnb, name) for name in csimnb.__all__} | {"Trace": _TRACE}
    free = {name: value for name, value in public.items() if name not in shell.user_ns}
    shell.push(free, interactive=False)  # so %who lists only what the user has defined
    if ModelMagics.__name__ in shell.magics_manager.registry:
        return

    def load_trace(cell: Any) -> None:
        if shell.user_ns.get("Trace") is _TRACE and "Trace" in cell.raw_cell:
            shell.push({"Trace": _TRACE.__wrapped__}, interactive=False)

    shell.events.register("pre_run_cell", load_trace)
    magics = ModelMagics(shell)
    shell.register_magics(magics)
    shell.input_transformers_cleanup.append(tidy_magic_line)
    shell.ast_transformers.append(PlainClasses(magics.definitions))
    for part in (tracebacks, completion, reprs):
        part.install(shell)
