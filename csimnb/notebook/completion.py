"""Tab and Shift-Tab for what IPython cannot see in a cell: `self`, and a topology's words."""

from __future__ import annotations

import inspect
import re
from functools import wraps
from random import Random
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, context_matcher

from csimnb.model.device import Device, declared_variables, latest
from csimnb.model.links import DIRECTIONS, SETTINGS
from csimnb.model.topology import FORMS
from csimnb.notebook.cells import MAGIC_LINE
from csimnb.notebook.definitions import is_type

_OF_SELF = re.compile(r"(?<![\w.])self((?:\.\w+)*)\.(\w*)\Z")
_ROUTINE = re.compile(r"(?m)^[ \t]*def (\w+)\(self")
_VARIABLE = re.compile(r"(?m)^(\w+)[ \t]*(?::.+|=[^=])")
_ASSIGNED = re.compile(r"\bself\.(\w+)[ \t]*=[^=]")
_DEVICE = re.compile(r"(?m)^[ \t]*(\w+)(?:\[.*?\])?[ \t]*=")


def install(shell: Any) -> None:
    def matcher(context: CompletionContext) -> Any:
        typed = context.full_text.split("\n")[context.cursor_line][: context.cursor_position]
        found, exclusive = _candidates(shell.user_ns, context.full_text, typed)
        word = re.split(r"\W", typed)[-1]
        completions = [
            SimpleCompletion(name, type=kind)
            for name, kind in found.items()
            if name.startswith(word) and (word or not name.startswith("_"))
        ]
        suppress = exclusive and bool(completions)
        return {"completions": completions, "matched_fragment": word, "suppress": suppress}

    shell.Completer.custom_matchers.append(context_matcher(identifier="csimnb")(matcher))
    if hasattr(shell, "kernel"):
        _lend_self_to_inspection(shell)


def _lend_self_to_inspection(shell: Any) -> None:
    """Shift-Tab looks a name up without its cell, so `self` has to be a name for that moment."""
    do_inspect = shell.kernel.do_inspect

    @wraps(do_inspect)
    def inspect_in_cell(code: str, *arguments: Any, **options: Any) -> Any:
        device = _stand_in(shell.user_ns, code)
        if device is None or "self" in shell.user_ns:
            return do_inspect(code, *arguments, **options)
        shell.user_ns["self"] = device
        try:
            return do_inspect(code, *arguments, **options)
        finally:
            del shell.user_ns["self"]

    shell.kernel.do_inspect = inspect_in_cell


def _candidates(names: dict[str, Any], cell: str, typed: str) -> tuple[dict[str, str], bool]:
    """The words that could come next and their kinds, and whether they are the only ones."""
    magic = MAGIC_LINE.match(cell)
    if magic and typed.startswith("%%") and " " in typed:
        return _heading_words(names, typed) if magic[2] in ("device", "thread") else {}, True
    if magic and magic[2] == "topology":
        return _topology_words(cell, typed)
    attribute = _OF_SELF.search(typed)
    value = attribute and _stand_in(names, cell)
    if attribute is None or value is None:
        return {}, False
    for name in attribute[1].split(".")[1:]:
        value = inspect.getattr_static(value, name, None)
    members = {name: inspect.getattr_static(value, name, None) for name in dir(value)}
    kinds = {name: "function" if callable(it) else "instance" for name, it in members.items()}
    return kinds, True


def _heading_words(names: dict[str, Any], typed: str) -> dict[str, str]:
    owner = re.search(r"(\w+)\.\w*\Z", typed)
    if owner is None:
        return {name: "class" for name, value in names.items() if is_type(value)}
    routines = dict(inspect.getmembers(names.get(owner[1]), inspect.isfunction))
    return dict.fromkeys(routines.keys() - dir(Device) | {"start_up"}, "function")


def _topology_words(cell: str, typed: str) -> tuple[dict[str, str], bool]:
    words = re.split(r"\s+", typed.lstrip())
    if "=" in "".join([*words[:2], words[-1]]):  # Python, which IPython completes
        return {}, False
    if len(words) > 4:
        keywords = [*DIRECTIONS * (len(words) == 5), *(f"{setting}=" for setting in SETTINGS)]
        return dict.fromkeys(keywords, "keyword"), True
    forms = dict.fromkeys(FORMS if len(words) == 1 else (), "keyword")
    return dict.fromkeys(_DEVICE.findall(cell), "instance") | forms, False


def _stand_in(names: dict[str, Any], cell: str) -> SimpleNamespace | None:
    """Something with the attributes that `self` will have in this cell. No code of it is run."""
    magic = MAGIC_LINE.match(cell)
    if magic is None or magic[2] not in ("device", "thread"):
        return None
    device = SimpleNamespace(name="", index=0, random=Random(0))
    members = vars(device)
    members["stream"] = MethodType(Device.stream, device)
    members |= dict.fromkeys(_ASSIGNED.findall(cell))
    heading = re.findall(r"\w+", magic[3])
    if magic[2] == "device":
        members |= dict.fromkeys(_VARIABLE.findall(cell))
        members |= dict.fromkeys(_ROUTINE.findall(cell), _not_run_yet)
    else:
        members |= dict.fromkeys(heading[1:2], _not_run_yet)
        del heading[1:]
    for kind in map(latest, filter(is_type, map(names.get, reversed(heading)))):
        for name in set(dir(kind)) - set(dir(Device)):
            value = inspect.getattr_static(kind, name)
            members[name] = MethodType(value, device) if isinstance(value, FunctionType) else value
        members |= declared_variables(kind)
    return device


def _not_run_yet() -> None:
    """A routine of this cell, which has not been run yet."""
