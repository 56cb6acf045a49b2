"""What `%load_ext csimnb` does."""

from __future__ import annotations

from typing import Any

import csimnb
from csimnb.notebook import tracebacks
from csimnb.notebook.cells import tidy_magic_line
from csimnb.notebook.definitions import ClassStatements
from csimnb.notebook.magics import ModelMagics

_DEFINE = f"get_ipython().magics_manager.registry[{ModelMagics.__name__!r}].definitions.define"


def load(shell: Any) -> None:
    """Add the public names that the user has not taken and, the first time, the magics."""
    for name in (*csimnb.__all__, "Trace"):
        if name not in shell.user_ns:
            # Hidden, so that %who lists only what the user has defined.
            shell.push({name: getattr(csimnb, name)}, interactive=False)
    if ModelMagics.__name__ in shell.magics_manager.registry:
        return
    shell.register_magics(ModelMagics(shell))
    shell.input_transformers_cleanup.append(tidy_magic_line)
    shell.ast_transformers.append(ClassStatements(_DEFINE))
    tracebacks.install(shell)
