"""Which attribute names can lead to a function of the user's.

In `job.start()` the object is not known until the call. Asking at every such call would slow them
all, so only those are asked whose name some class or line of the user's gives to something.
"""

from __future__ import annotations

import ast
from functools import lru_cache

from csimnb.source.files import is_library_module
from csimnb.source.syntax import File


@lru_cache(maxsize=32)
def attribute_names(file: File, module: str) -> frozenset[str]:
    """Those of the file, of the user's classes, and of the classes in the module's package."""
    names: set[str] = set()
    for node in ast.walk(file.tree):
        match node:
            case ast.FunctionDef(name=name) | ast.keyword(arg=str(name)):
                names.add(name)
            case ast.Attribute(attr=name, ctx=ast.Store()):
                names.add(name)
    package = module.rpartition(".")[0] or module
    is_wanted: dict[object, bool] = {}
    for kind in _all_classes():
        members = type.__getattribute__(kind, "__dict__")
        home = members.get("__module__")
        if not isinstance(home, str):
            continue
        if home not in is_wanted:
            is_wanted[home] = f"{home}.".startswith(f"{package}.") or not is_library_module(home)
        if is_wanted[home]:
            names.update(members, members.get("__static_attributes__", ()))
            names.update(members.get("__dataclass_fields__", ()))
    return frozenset(names)


def _all_classes() -> list[type]:
    classes, seen = list[type]([object]), set[int]()
    for kind in classes:
        subclasses: list[type] = type.__subclasses__(kind)
        for subclass in subclasses:
            if id(subclass) not in seen:
                seen.add(id(subclass))
                classes.append(subclass)
    return classes
