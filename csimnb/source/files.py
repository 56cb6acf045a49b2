"""Telling the user's code from libraries'."""

from __future__ import annotations

import csv
import os
import sys
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType, FunctionType
from typing import TypeGuard

from csimnb.kernel import KERNEL_FOLDER

_PACKAGE = os.path.dirname(os.path.dirname(KERNEL_FOLDER)) + os.sep
_LAYERS = ("kernel", "source", "model", "state", "running", "debugging", "replay", "simulation")
_MACHINERY = tuple(_PACKAGE + layer + os.sep for layer in _LAYERS)
_PYTHON_AND_CSIMNB = (os.path.dirname(os.__file__) + os.sep, "<frozen", _PACKAGE)
_INSTALL_FOLDERS = frozenset({"site-packages", "dist-packages"})


@lru_cache(maxsize=20_000)
def is_library_file(file: str) -> bool:
    """Whether this file is Python's, csimnb's, or was put in place by an installer.

    An editable install leaves a project's files where they are, so they stay the user's.
    """
    if file.startswith(_PYTHON_AND_CSIMNB):
        return True
    if file.startswith("<"):
        return False
    path = os.path.abspath(file)
    if not _INSTALL_FOLDERS.isdisjoint(path.split(os.sep)):
        return True
    folders = {os.path.join(os.path.abspath(entry), "") for entry in sys.path}
    return any(_is_recorded(path, folder) for folder in folders if path.startswith(folder))


def _is_recorded(path: str, folder: str) -> bool:
    """Whether a distribution in this folder lists the file, as after `pip install --target`."""
    try:
        files = _recorded_files(folder, os.stat(folder).st_mtime_ns)
    except OSError:  # not a folder that can be listed, such as a zip file
        return False
    return path.removeprefix(folder).replace(os.sep, "/") in files


@lru_cache(maxsize=64)
def _recorded_files(folder: str, modified: int) -> frozenset[str]:
    """`modified` is part of the cache's key, so that a later install is seen."""
    files: set[str] = set()
    for name in os.listdir(folder):
        record = os.path.join(folder, name, "RECORD")
        if name.endswith(".dist-info") and os.path.isfile(record):
            with open(record, encoding="utf-8", errors="replace", newline="") as rows:
                files.update(row[0] for row in csv.reader(rows) if row)
    return frozenset(files)


def is_users(value: object) -> TypeGuard[FunctionType]:
    """Whether this is a function that the user wrote."""
    return isinstance(value, FunctionType) and not _is_library_code(
        value.__code__, value.__globals__
    )


def is_users_code(code: CodeType, module_globals: Mapping[str, object]) -> bool:
    """Whether the user wrote this code, in a file or a cell, so that it has lines to stop at.

    Code that is generated from text, such as a dataclass's methods, is not.
    """
    return code.co_filename != "<string>" and not _is_library_code(code, module_globals)


def _is_library_code(code: CodeType, module_globals: Mapping[str, object]) -> bool:
    """Code with no file, such as networkx's wrappers, belongs to the module that it runs in."""
    if is_library_file(code.co_filename):
        return True
    home = module_globals.get("__file__")
    return code.co_filename.startswith("<") and isinstance(home, str) and is_library_file(home)


def is_machinery(code: CodeType) -> bool:
    """Whether this is code of the simulator itself, which no user wants to step through."""
    return code.co_filename.startswith(_MACHINERY)


def is_library_module(name: str) -> bool:
    if name == "__main__":
        return False
    if file := getattr(sys.modules.get(name), "__file__", None):
        return is_library_file(file)
    package = name.rpartition(".")[0]  # a compiled library's inner modules have no file
    return is_library_module(package) if package else name in sys.stdlib_module_names
