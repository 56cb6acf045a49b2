"""Compiles the kernel with mypyc. With no C compiler, the same source runs interpreted."""

import ast
import json
import os
import re
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

INTERPRETED = {"__init__", "constants", "errors", "streams", "times"}
VIEWS = {path.stem for path in Path("csimnb/kernel/views").glob("*.py")} - {"searches"}
SOURCES = sorted(
    path
    for path in Path("csimnb/kernel").rglob("*.py")
    if path.stem not in (VIEWS if path.parent.name == "views" else INTERPRETED)
)

# The C name of a function, method or class, and then the next docstring, which is its own.
DOCUMENTED = re.compile(
    r"(?:\(PyCFunction\)CPyPy_(\w+),|PyTypeObject CPyType_(\w+)_template_ =)"
    r'[^;]*?PyDoc_STR\((?:NULL|"(?:[^"\\]|\\.)*"\s*)+(?=\))'
)


def docstrings():
    """Each function, class and method of the kernel that has a docstring, by its name in C."""
    pending = [(path.stem, ast.parse(path.read_text("utf-8"))) for path in SOURCES]
    for prefix, parent in pending:
        for node in parent.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                pending.append((f"{prefix}___{node.name}", node))
    return {name: node for name, node in pending if ast.get_docstring(node)}


def restore_docstrings(c_file):
    """mypyc drops docstrings, and some signatures. Shift-Tab needs both."""
    nodes = docstrings()

    def documented(found):
        node = nodes.get(found[1] or found[2])
        if node is None:
            return found[0]
        opening = found[0].rpartition("PyDoc_STR(")[0]
        text = f"{node.name}({parameters(node)})\n--\n\n{ast.get_docstring(node)}"
        return f"{opening}PyDoc_STR({json.dumps(text, ensure_ascii=False)}"

    c_file.write_text(DOCUMENTED.sub(documented, c_file.read_text("utf-8")), "utf-8")


def parameters(node):
    if isinstance(node, ast.ClassDef):
        init = [part for part in node.body if getattr(part, "name", "") == "__init__"]
        return parameters(init[0]).removeprefix("$self").lstrip(", ") if init else ""
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return re.sub(r"^self\b", "$self", ast.unparse(node.args))


class BuildIfPossible(build_ext):
    def build_extensions(self):
        if self.compiler.compiler_type == "unix":
            for extension in self.extensions:
                # Fused multiply-adds would round time differently from the interpreter.
                extension.extra_compile_args += ["-ffp-contract=off", "-fvisibility=hidden"]
                extension.extra_compile_args += ["-fno-plt", "-finline-limit=200", "-Wno-error"]
        super().build_extensions()

    def run(self):
        try:
            super().run()
        except (BaseError, CCompilerError, OSError) as error:
            self.warn(f"the kernel will run interpreted, as it could not be compiled: {error}")
            for output in self.get_outputs():  # all of it or none
                Path(output).unlink(missing_ok=True)
            self.extensions = []


if os.environ.get("CSIMNB_COMPILE") == "0":
    setup()
else:
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    kernel = mypycify(
        [*options, *map(str, SOURCES)], group_name="csimnb.kernel._compiled", debug_level="0"
    )
    for source in kernel[0].sources:
        if "__native" in source:
            restore_docstrings(Path(source))
    setup(ext_modules=kernel, cmdclass={"build_ext": BuildIfPossible})
