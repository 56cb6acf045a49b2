"""Telling the user's code from libraries'."""

from __future__ import annotations

import os
import site
import sys
from types import CodeType, FunctionType
from typing import TypeGuard

from csimnb.kernel import KERNEL_FOLDER

_PACKAGE = os.path.dirname(os.path.dirname(KERNEL_FOLDER)) + os.sep
_LAYERS = ("kernel", "source", "model", "state", "running", "debugging", "replay", "simulation")
_MACHINERY = tuple(_PACKAGE + layer + os.sep for layer in _LAYERS)
_LIBRARIES = (
    os.path.dirname(os.__file__) + os.sep,
    *(folder for folder in site.getsitepackages() if folder.endswith("-packages")),
    site.getusersitepackages(),
    _PACKAGE,
    "<frozen",
)


def is_library_file(file: str) -> bool:
    return file.startswith(_LIBRARIES)


def is_users(value: object) -> TypeGuard[FunctionType]:
    """Whether this is a function that the user wrote."""
    return isinstance(value, FunctionType) and not is_library_file(value.__code__.co_filename)


def is_machinery(code: CodeType) -> bool:
    """Whether this is code of the simulator itself, which no user wants to step through."""
    return code.co_filename.startswith(_MACHINERY)


def is_library_module(name: str) -> bool:
    if name == "__main__":
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return is_library_file(file) if file else name.partition(".")[0] in sys.stdlib_module_names
