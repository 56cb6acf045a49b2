"""Tab and Shift-Tab for what IPython cannot see in a cell: `self`, and a topology's words."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from random import Random
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from IPython.core import completer

from csimnb.model.device import Device, declared_variables, latest
from csimnb.model.links import DIRECTIONS, KEYWORDS
from csimnb.model.topology import FORMS
from csimnb.notebook.cells import MAGIC_LINE
from csimnb.notebook.definitions import is_type

_OF_SELF = re.compile(r"(?<![\w.])self((?:\.\w+)*)\.(\w*)\Z")
_ROUTINE = re.compile(r"(?m)^[ \t]*def (\w+)\(self")
_VARIABLE = re.compile(r"(?m)^(\w+)[ \t]*(?::.+|=[^=])")
_ASSIGNED = re.compile(r"\bself\.(\w+)[ \t]*=[^=]")
_DEVICE = re.compile(r"(?m)^[ \t]*(\w+)(?:\[.*?\])?[ \t]*=")


def install(shell: Any) -> None:
    if hasattr(completer, "context_matcher"):
        matcher = completer.context_matcher(identifier="csimnb")(_matcher(shell.user_ns))
        shell.Completer.custom_matchers.append(matcher)
    elif hasattr(shell, "kernel"):
        shell.set_hook("complete_command", _complete_in_ipython_7, re_key=".*")
    if hasattr(shell, "kernel"):
        _lend_self_to_inspection(shell.kernel.shell_handlers, shell.user_ns)


def _matcher(names: dict[str, Any]) -> Callable[[Any], Any]:
    def match(context: Any) -> Any:
        typed = context.full_text.split("\n")[context.cursor_line][: context.cursor_position]
        word, found, exclusive = _completions(names, context.full_text, typed)
        completions = [completer.SimpleCompletion(name, type=kind) for name, kind in found.items()]
        return {"completions": completions, "matched_fragment": word, "suppress": exclusive}

    return match


def _complete_in_ipython_7(shell: Any, event: Any) -> list[str]:
    """It tells a completer of one line only, so the cell is taken from the kernel's request."""
    cell = shell.kernel.get_parent()["content"]["code"]
    word, found, _ = _completions(shell.user_ns, cell, event.text_until_cursor)
    return [event.symbol.removesuffix(word) + name for name in found]


def _lend_self_to_inspection(handlers: dict[str, Any], names: dict[str, Any]) -> None:
    """Shift-Tab looks a name up without its cell, so `self` has to be a name for that moment."""
    answer = handlers["inspect_request"]

    async def answer_in_cell(stream: Any, identities: Any, request: Any) -> None:
        device = None if "self" in names else _stand_in(names, request["content"]["code"])
        if device is not None:
            names["self"] = device
        try:
            await answer(stream, identities, request)
        finally:
            if device is not None:
                del names["self"]

    handlers["inspect_request"] = answer_in_cell


def _completions(names: dict[str, Any], cell: str, typed: str) -> tuple[str, dict[str, str], bool]:
    """The word being typed, and those of the `_candidates` that it can become."""
    found, exclusive = _candidates(names, cell, typed)
    word = re.split(r"\W", typed)[-1]
    found = {
        name: kind
        for name, kind in found.items()
        if name.startswith(word) and (word or not name.startswith("_"))
    }
    return word, found, exclusive and bool(found)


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
        keywords = [*DIRECTIONS * (len(words) == 5), *(f"{setting}=" for setting in KEYWORDS)]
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
