"""Which model has taken the place of another, as when a `%%topology` cell is run again."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from csimnb.model.model import Model


class _Successor(NamedTuple):
    name: str
    model: Model
    since: int


_successors: WeakKeyDictionary[Model, _Successor] = WeakKeyDictionary()
tick = count().__next__  # orders simulations and definitions


def supersede_model(old: Model, new: Model, name: str) -> None:
    """Have the simulations that there are of `old` take `new` when they are reset."""
    _successors[old] = _Successor(name, new, tick())


def latest_model(model: Model, since: int) -> tuple[str, Model]:
    """The name and the newest definition of a model; "" and itself if none came after `since`."""
    name = ""
    while model in _successors and _successors[model].since > since:
        name, model, _ = _successors[model]
    return name, model
