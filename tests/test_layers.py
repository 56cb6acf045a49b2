"""What import-linter cannot see: how other layers use a kernel that they have been handed."""

import ast
from pathlib import Path

import csimnb

PACKAGE = Path(csimnb.__file__).parent
INSIDES = {"agenda", "network", "pool", "queues", "registry", "routines", "contexts", "guard"}
PUBLIC_SIDE_ONLY = {"plots", "experiments", "logic", "notebook"}


def uses_of_a_kernel():
    """The layer, the place and the node, for each `kernel.something` outside the kernel."""
    for file in PACKAGE.rglob("*.py"):
        layer = file.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(file.read_text("utf-8"))) if layer != "kernel" else ():
            if isinstance(node, ast.Attribute):
                owner = ast.unparse(node.value)
                if owner.rpartition(".")[2] == "kernel" and "shell" not in owner:
                    yield layer, f"{file.name}:{node.lineno}", node


def test_only_the_kernel_changes_its_state_or_reads_its_insides():
    uses = list(uses_of_a_kernel())
    assert len(uses) > 50
    assert [place for _, place, node in uses if not isinstance(node.ctx, ast.Load)] == []
    assert [place for _, place, node in uses if node.attr in INSIDES] == []
    assert [place for layer, place, _ in uses if layer in PUBLIC_SIDE_ONLY] == []
