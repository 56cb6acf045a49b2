"""Compiles the kernel with mypyc. With no C compiler, the same source runs interpreted."""

import ast
import os
from pathlib import Path

from mypyc.build import mypycify
from mypyc.codegen import emit, emitclass, emitmodule
from mypyc.codegen.cstring import c_string_initializer
from mypyc.ir.func_ir import get_text_signature
from mypyc.irbuild import ll_builder
from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

INTERPRETED = {"__init__", "constants", "errors"}
SOURCES = sorted(p for p in Path("csimnb/kernel").glob("*.py") if p.stem not in INTERPRETED)


def docstrings():
    """The docstring of every function, class and method of the kernel, by its full name."""
    found = {}
    for path in SOURCES:
        pending = [(f"csimnb.kernel.{path.stem}", ast.parse(path.read_text("utf-8")))]
        for prefix, parent in pending:
            for node in parent.body:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    found[f"{prefix}.{node.name}"] = ast.get_docstring(node) or ""
                    pending.append((f"{prefix}.{node.name}", node))
    return found


def adjust_mypyc():
    """Two things that mypyc has no option for. They are why its version is pinned."""
    # It drops docstrings, and Shift-Tab needs them.
    docs = docstrings()

    def documented(name, signature):
        opening = f"{signature}\n--\n\n" if signature else ""
        return c_string_initializer((opening + docs.get(name, "")).encode())

    def function_doc(function):
        return documented(function.fullname, get_text_signature(function))

    def class_doc(kind):
        init = kind.get_method("__init__")
        signature = get_text_signature(init, bound=True) if init else None
        return documented(kind.fullname, signature and signature.replace("__init__", kind.name, 1))

    emitmodule.native_function_doc_initializer = function_doc
    emitclass.native_function_doc_initializer = function_doc
    emitclass.native_class_doc_initializer = class_doc
    # It checks a type inline only if it has up to two subclasses, and a heap Entry has three.
    emit.FAST_ISINSTANCE_MAX_SUBCLASSES = ll_builder.FAST_ISINSTANCE_MAX_SUBCLASSES = 3


class BuildIfPossible(build_ext):
    def build_extensions(self):
        if self.compiler.compiler_type == "unix":
            for extension in self.extensions:
                # Fused multiply-adds would round time differently from the interpreter.
                extension.extra_compile_args += ["-ffp-contract=off", "-fvisibility=hidden"]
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
    adjust_mypyc()
    options = ["--follow-imports=silent", "--ignore-missing-imports", "--config-file="]
    kernel = mypycify(
        [*options, *map(str, SOURCES)], group_name="csimnb.kernel._compiled", debug_level="0"
    )
    setup(ext_modules=kernel, cmdclass={"build_ext": BuildIfPossible})
