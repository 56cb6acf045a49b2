"""How to save, compare and restore one object, for each kind of object that users keep state in.

A state is shallow: it refers to the object's parts, which have states of their own.
"""

from __future__ import annotations

import io
import itertools
import marshal
import random
import sys
from array import array
from ast import literal_eval
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from enum import Enum
from functools import lru_cache, partial
from operator import attrgetter, length_hint, methodcaller
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

from csimnb.kernel import NOT_VARIABLES, Actor, Digest, Entry, Message, variables_of
from csimnb.source.files import is_library_module
from csimnb.state.scopes import ABSENT, Scope, identical, scopes_of

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_PLAIN_LIBRARIES = ("argparse", "collections", "networkx", "queue", "types")
Swap = Callable[[Any], Any]


def is_constant(values: Any) -> bool:
    """Whether a collection holds only numbers and text, or only tuples of those. It is quick."""
    types = set(map(type, values))
    if types == {tuple}:
        types = set(map(type, itertools.chain.from_iterable(values)))
    return types <= ATOMS


class Kind:
    """As itself, an object that never changes, but leads to some that may."""

    changes = False

    def __init__(self, save: Callable[[Any], Any] = tuple) -> None:
        self.save = save

    def parts(self, state: Any) -> Iterable[Any]:
        return state  # type: ignore[no-any-return]

    def differs(self, owner: Any, state: Any) -> bool:
        return False

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        """Put a state back, with each part replaced by `swap(part)`."""

    def change(self, owner: Any, state: Any) -> tuple[Kind, Any]:
        """A kind and a state whose restoring repeats what has happened since `state`."""
        return self, self.save(owner)


class Items(Kind):
    """A list, deque or set."""

    changes = True

    def differs(self, owner: Any, state: Any) -> bool:
        return not identical(owner, state)

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        items = _swapped(state, swap)
        if not identical(owner, items):
            owner.clear()
            (owner.update if isinstance(owner, set) else owner.extend)(items)


class Ending(Kind):
    """The last items of a list that is too long to copy whole, or that is only added to."""

    changes = True

    def __init__(self, most: int) -> None:
        super().__init__(lambda owner: (max(0, len(owner) - most), owner[-most:]))

    def parts(self, state: Any) -> Iterable[Any]:
        return ()

    def differs(self, owner: Any, state: Any) -> bool:
        start, items = state
        return len(owner) != start + len(items) or not identical(owner[start:], items)

    def can_restore(self, owner: Any, state: Any) -> bool:
        start, items = state
        return not start or identical(owner[start : start + len(items)], items)

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        if self.can_restore(owner, state):
            owner[state[0] :] = state[1]

    def change(self, owner: Any, state: Any) -> tuple[Kind, Any]:
        start, items = state
        end = start + len(items)
        if identical(owner[start:end], items):
            return APPENDED, [end, *owner[end:]]
        return ITEMS, tuple(owner)


class Appended(Kind):
    changes = True

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        owner[state[0] :] = _swapped(state[1:], swap)


class Size(Kind):
    """Only the length of any other collection that is too large to copy."""

    changes = True

    def parts(self, state: Any) -> Iterable[Any]:
        return ()

    def differs(self, owner: Any, state: Any) -> bool:
        return bool(len(owner) != state)

    def change(self, owner: Any, state: Any) -> tuple[Kind, Any]:
        kind = kind_of(owner)
        return kind, kind.save(owner)


class Fields(Kind):
    """Values by name or key. `write(owner, key, value)` sets one, or removes it if ABSENT."""

    changes = True

    def __init__(self, save: Callable[[Any], Any], write: Callable[[Any, Any, Any], None]) -> None:
        super().__init__(save)
        self.write = write
        self.patch = Patch(self)

    def parts(self, state: Any) -> Iterable[Any]:
        return state.values()  # type: ignore[no-any-return]

    def differs(self, owner: Any, state: Any) -> bool:
        now = self.save(owner)
        return now is not state and (
            not identical(now.values(), state.values()) or list(now) != list(state)
        )

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        wanted = dict(zip(_swapped(state, swap), _swapped(state.values(), swap), strict=True))
        if not self.differs(owner, wanted):
            return
        if isinstance(owner, dict):  # its order counts
            owner.clear()
        for key, value in _changed(self.save(owner), wanted).items():
            self.write(owner, key, value)

    def change(self, owner: Any, state: Any) -> tuple[Kind, Any]:
        return self.patch, _changed(state, self.save(owner))


class Patch(Kind):
    """Some fields only."""

    changes = True

    def __init__(self, whole: Fields) -> None:
        super().__init__(whole.save)
        self.whole = whole

    def parts(self, state: Any) -> Iterable[Any]:
        return state.values()  # type: ignore[no-any-return]

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        for key, value in state.items():
            self.whole.write(owner, swap(key), swap(value))


class Data(Kind):
    """An object whose state is plain data: a random generator, an array or a table."""

    changes = True

    def __init__(
        self,
        save: Callable[[Any], Any],
        load: Callable[[Any, Any], object],
        plain: Callable[[Any], Any] = lambda state: state,
    ) -> None:
        super().__init__(save)
        self.load = load
        self.plain = plain  # turns a state into something that == compares

    def parts(self, state: Any) -> Iterable[Any]:
        return ()

    def differs(self, owner: Any, state: Any) -> bool:
        return bool(self.plain(self.save(owner)) != self.plain(state))

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        if self.differs(owner, state):
            self.load(owner, state)


class Cursor(Data):
    """An iterator that can be copied. It cannot be set back, so a snapshot replaces it instead."""

    def __init__(self, duplicate: Callable[[Any], Any], position: Callable[[Any], Any]) -> None:
        super().__init__(duplicate, self._advance, position)

    def _advance(self, owner: Any, state: Any) -> None:
        for _ in itertools.islice(owner, 1_000_000):
            if not self.differs(owner, state):
                return


def _copy_count(count: Any) -> Any:
    return itertools.count(*literal_eval(f"{repr(count)[5:-1]},)"))  # copy() of it is deprecated


def _swapped(values: Any, swap: Swap) -> Any:
    return values if is_constant(values) else [swap(one) for one in values]


def _changed(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    removed = dict.fromkeys(old.keys() - new.keys(), ABSENT)
    return removed | {key: value for key, value in new.items() if old.get(key, ABSENT) is not value}


def _write_item(owner: Any, key: Any, value: Any) -> None:
    if value is ABSENT:
        owner.pop(key, None)
    else:
        owner[key] = value


def _attributes(owner: Any) -> dict[str, Any]:
    found = dict(getattr(owner, "__dict__", ()))
    for base in type(owner).__mro__[:-1]:
        for name in vars(base).get("__slots__", ()):
            if not name.startswith("__") and hasattr(owner, name):
                found[name] = getattr(owner, name)
    return found


def _write_attribute(owner: Any, name: str, value: Any) -> None:
    if value is ABSENT:
        object.__delattr__(owner, name)
    else:
        object.__setattr__(owner, name, value)


def _device_values(device: Any) -> dict[str, Any]:
    streams = {"_random": device._random, "_streams": getattr(device, "_streams", None)}
    return variables_of(device) | streams


def _write_variable(device: Any, name: str, value: Any) -> None:
    if name in NOT_VARIABLES:
        _write_attribute(device, name, value)
    elif value is ABSENT:
        delattr(device, name)
    else:
        setattr(device, name, value)


def _flat(state: Any) -> Any:
    """An array, or the state of a NumPy generator, as something that `==` compares."""
    if isinstance(state, dict):
        return tuple(map(_flat, state.values()))
    if not hasattr(state, "tobytes"):
        return state
    return Digest(state).hash if state.dtype.hasobject else state.tobytes()


def _load_slice(owner: Any, state: Any) -> None:
    owner[:] = state


def _load_table(owner: Any, state: Any) -> None:
    owner.__init__(state.copy())


def _table_bytes(table: Any) -> bytes:
    from pandas.util import hash_pandas_object

    try:
        return bytes(hash_pandas_object(table).to_numpy()) + str(table.keys()).encode()
    except TypeError:  # its cells hold lists, say
        return _table_bytes(table.astype(str))


LEAF = Kind(lambda owner: ())
UNREWINDABLE = Kind(lambda owner: ())  # a file or an iterator
TUPLE = Kind()
ITEMS = Items()
APPENDED = Appended()
SIZE = Size(len)
DICT = Fields(dict, _write_item)
OBJECT = Fields(_attributes, _write_attribute)
DEVICE = Fields(_device_values, _write_variable)
SCOPE = Fields(methodcaller("read"), lambda scope, name, value: scope.write(name, value))
CODE = Kind(scopes_of)
_RANDOM = Data(
    lambda one: marshal.dumps(random.Random.getstate(one), 2),  # a fifth of the size
    lambda one, state: random.Random.setstate(one, marshal.loads(state)),
)
_BIT_GENERATOR = Data(attrgetter("state"), lambda one, state: setattr(one, "state", state), _flat)
_RANDOM_STATE = Data(
    lambda one: one.get_state(False), lambda one, state: one.set_state(state), _flat
)
GENERATORS = (_RANDOM, _BIT_GENERATOR, _RANDOM_STATE)

_BY_TYPE: list[tuple[Any, Kind]] = [
    ((Entry, Enum, CellType, random.SystemRandom), LEAF),
    (Scope, SCOPE),
    ((FunctionType, type, ModuleType), CODE),
    ((list, deque, set), ITEMS),
    (dict, DICT),
    ((tuple, frozenset), TUPLE),
    (Message, Kind(lambda owner: (owner.data,))),
    (MethodType, Kind(attrgetter("__func__", "__self__"))),
    (BuiltinMethodType, Kind(lambda owner: (getattr(owner, "__self__", None),))),
    (partial, Kind(attrgetter("func", "args", "keywords"))),
    ((staticmethod, classmethod), Kind(lambda owner: (owner.__func__,))),
    (property, Kind(attrgetter("fget", "fset"))),
    (random.Random, _RANDOM),
    ((bytearray, array), Data(copy, _load_slice, bytes)),
    (itertools.count, Cursor(_copy_count, repr)),
    ((type(iter([0])), type(iter((0,))), type(iter(range(0)))), Cursor(copy, length_hint)),
]
_TABLE = Data(lambda owner: owner.copy(), _load_table, _table_bytes)
_BY_NAME: dict[str, Kind] = {  # so that NumPy and pandas need not be imported
    "numpy.ndarray": Data(
        copy, lambda owner, state: sys.modules["numpy"].copyto(owner, state), _flat
    ),
    "numpy.Generator": Kind(lambda owner: (owner.bit_generator,)),
    "numpy.BitGenerator": _BIT_GENERATOR,
    "numpy.RandomState": _RANDOM_STATE,
    "scipy.rv_frozen": Kind(lambda owner: (owner.random_state,)),
    "scipy.rv_generic": Kind(lambda owner: (owner.random_state,)),
    "pandas.DataFrame": _TABLE,
    "pandas.Series": _TABLE,
    "functools._lru_cache_wrapper": Kind(lambda owner: (owner.__wrapped__,)),
}


def kind_of(value: object) -> Kind:
    # The cache must not hold a device's class, which leads to its whole simulation.
    cls: type = type(value)
    return LEAF if isinstance(value, Actor) else _classify(cls)


@lru_cache(maxsize=512)
def _classify(cls: type) -> Kind:
    for types, kind in _BY_TYPE:
        if issubclass(cls, types):
            return kind
    for base in cls.__mro__:
        name = f"{base.__module__.partition('.')[0]}.{base.__name__}"
        if name in _BY_NAME:
            return _BY_NAME[name]
    if not is_library_module(cls.__module__):
        return OBJECT
    if issubclass(cls, Iterator | io.IOBase) or hasattr(cls, "writerow"):
        return UNREWINDABLE
    return OBJECT if cls.__module__.partition(".")[0] in _PLAIN_LIBRARIES else LEAF
