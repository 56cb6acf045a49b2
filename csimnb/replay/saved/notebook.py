"""What a saved run knows of the notebook: a hash of each value, and the global generators."""

from __future__ import annotations

import random
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from csimnb.replay.baseline import Baseline
from csimnb.replay.saved.plain import NotPlain
from csimnb.state.catalogue import is_of_a_run
from csimnb.state.hashing import Hasher
from csimnb.state.kinds import Members
from csimnb.state.scopes import Variable, global_generators
from csimnb.state.snapshot import Saved
from csimnb.state.walk import is_data

Hashes = dict[str, list[str]]  # closures can have several variables of one name
_MODULES = ("random", "numpy.random")
_WORDS = 624  # in the state of NumPy's generator


def value_hashes(baseline: Baseline, at_start: bool) -> Hashes:
    """For each variable and class attribute that the model's code led to when the run began."""
    states = {(id(one.owner), one.kind): one.state for one in baseline.saved if at_start}
    known = dict.fromkeys(map(id, global_generators()), 0)
    found: Hashes = {}
    for name, value in _named_values(baseline, at_start):
        if not is_of_a_run(value):
            found.setdefault(name, []).append(f"{Hasher(known, states)([value]):x}")
    return {name: sorted(hashes) for name, hashes in found.items()}


def _named_values(baseline: Baseline, at_start: bool) -> Iterator[tuple[str, Any]]:
    """A list that the model only adds to is left out, as the run cannot depend on it."""
    for start in baseline.snapshots[:1]:
        for owner, kind, state in start.saved:
            if isinstance(owner, Variable):
                if id(owner) not in start.only_appended or type(state[0]) is not list:
                    yield owner.name, state[0] if at_start else owner.get()
            elif isinstance(kind, Members):
                members = (state if at_start else kind.read(owner)).items()
                yield from ((f"{owner.__name__}.{name}", it) for name, it in members if is_data(it))


def differing(saved: Hashes, new: Hashes) -> list[str]:
    """A name that only one of them has is a matter of code, which may differ."""
    return [name for name, hashes in saved.items() if not set(new.get(name, ())) <= set(hashes)]


def generator_as_data(saved: Saved) -> dict[str, Any]:
    """A state of the generator of `random` or of `numpy.random`."""
    modules = dict(zip(map(id, global_generators()), _MODULES, strict=False))
    if id(saved.owner) not in modules:
        raise NotPlain
    copy = deepcopy(saved.owner)
    saved.kind.write(copy, saved.state)
    if isinstance(copy, random.Random):
        _, words, gauss = copy.getstate()
        return {"generator": _MODULES[0], "words": words, "gauss": gauss}
    state = copy.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        raise NotPlain
    words = [*state["state"]["key"].tolist(), state["state"]["pos"]]
    gauss = state["gauss"] if state["has_gauss"] else None
    return {"generator": _MODULES[1], "words": words, "gauss": gauss}


def set_generator(data: dict[str, Any]) -> None:
    """Give it the state that `generator_as_data` wrote."""
    place, words, gauss = _MODULES.index(data["generator"]), data["words"], data["gauss"]
    random.Random(0).setstate((3, tuple(words), gauss))  # it checks them, which NumPy does not
    if place == 0:
        random.setstate((3, tuple(words), gauss))
    else:
        np.random.set_state(("MT19937", words[:_WORDS], words[-1], gauss is not None, gauss or 0.0))
