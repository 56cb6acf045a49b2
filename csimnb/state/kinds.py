"""The kinds of state that an object can have, and how to read, compare and restore each.

A state is a tuple or a dict. It is shallow: it refers to the object's parts, which have their own.
"""

from __future__ import annotations

import gc
import io
import itertools
import pickle
import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from math import inf
from operator import is_
from types import FunctionType, ModuleType
from typing import Any

from csimnb.kernel import Actor
from csimnb.state.values import ABSENT, ATOMS, are_constant, same, same_items

Swap = Callable[[Any], Any]
WHOLE: Any = object()  # in place of a key


class Kind:
    """State that `read(owner)` gives and `write(owner, state)` sets.

    With no `write` it never changes, though its parts may. `size` is roughly what reading costs;
    it is None for names and references, which are always worth reading.
    """

    def __init__(
        self,
        read: Callable[[Any], Any],
        write: Callable[..., object] | None = None,
        size: Callable[[Any], float] | None = None,
    ) -> None:
        self.read = read
        self.write: Any = write
        self.size = size
        self.can_change = write is not None

    def save(self, owner: Any) -> Any:
        return self.read(owner)

    def parts(self, state: Any) -> tuple[Any, ...]:
        return state  # type: ignore[no-any-return]

    def held(self, owner: Any) -> Sequence[Any]:
        """The objects in it, for a walk that saves nothing."""
        return self.parts(self.read(owner))

    def differs(self, owner: Any, state: Any) -> bool:
        return not same_items(self.read(owner), state)

    def changes(self, owner: Any, state: Any) -> dict[Any, Any]:
        """What `put` must be given to repeat what has happened since `state`, by key."""
        return {WHOLE: self.save(owner)}

    def can_restore(self, owner: Any, state: Any) -> bool:
        return True

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        """Put a state back, with each part replaced by `swap(part)`."""
        wanted = _swapped(state, swap)
        if self.differs(owner, wanted):
            self.write(owner, wanted)

    def put(self, owner: Any, key: Any, value: Any, swap: Swap) -> None:
        self.restore(owner, value, swap)


def _swapped(values: Any, swap: Swap) -> Any:
    return values if are_constant(values) else tuple(map(swap, values))


class Generator(Kind):
    """The position of a random generator."""

    def __init__(self, read: Callable[[Any], Any], write: Callable[..., object]) -> None:
        super().__init__(read, write, lambda owner: 20)

    def held(self, owner: Any) -> Sequence[Any]:
        return ()


class Binding(Kind):
    """The value of a `Variable`."""

    def __init__(self) -> None:
        super().__init__(lambda one: (one.get(),), lambda one, state: one.set(state[0]))

    def differs(self, owner: Any, state: Any) -> bool:
        return owner.get() is not state[0] and super().differs(owner, state)


class Unordered(Kind):
    """The items of a set."""

    def differs(self, owner: Any, state: Any) -> bool:
        return super().differs(owner, state) and set(self.read(owner)) != set(state)


class Fields(Kind):
    """Values by name. `write(owner, name, value)` sets one, or removes it if that is ABSENT."""

    caches: Container[str] = ()  # names that mere reading sets: restored, but no one's change

    def parts(self, state: Any) -> tuple[Any, ...]:
        return tuple(state.values())

    def differs(self, owner: Any, state: Any) -> bool:
        now = self.read(owner)
        return not _same_fields(now, state) and bool(_changed_fields(state, now))

    def changes(self, owner: Any, state: Any) -> dict[Any, Any]:
        if changed := _changed_fields(state, self.read(owner)):
            return {key: value for key, value in changed.items() if key not in self.caches}
        return super().changes(owner, state)  # only their order has changed

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        wanted = dict(zip(_swapped(state, swap), _swapped(state.values(), swap), strict=True))
        if self.differs(owner, wanted):
            self._load(owner, wanted)

    def _load(self, owner: Any, wanted: dict[Any, Any]) -> None:
        for key, value in _changed_fields(self.read(owner), wanted).items():
            self.write(owner, key, value)

    def put(self, owner: Any, key: Any, value: Any, swap: Swap) -> None:
        if key is WHOLE:
            self.restore(owner, value, swap)
        else:
            self.write(owner, swap(key), swap(value))


def _same_fields(one: dict[Any, Any], other: dict[Any, Any]) -> bool:
    return same_items(one.values(), other.values()) and same_items(one, other)


def _changed_fields(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    changed = {key: value for key, value in new.items() if not same(old.get(key, ABSENT), value)}
    return dict.fromkeys(old.keys() - new.keys(), ABSENT) | changed


class _Filtered(dict[str, Any]):
    unfiltered: tuple[Any, ...]


class Members(Fields):
    """Attributes of a class or function. They seldom change, so comparing them has a shortcut."""

    def save(self, owner: Any) -> Any:
        state = _Filtered(self.read(owner))
        state.unfiltered = tuple(vars(owner).values())
        return state

    def differs(self, owner: Any, state: Any) -> bool:
        now, then = owner.__dict__, getattr(state, "unfiltered", None)
        if then is not None and len(now) == len(then) and all(map(is_, now.values(), then)):
            return False
        return super().differs(owner, state)


class Entries(Fields):
    """The entries of a dict, in their order. It uses the methods of `base`, not a subclass's."""

    def __init__(self, base: Any) -> None:
        super().__init__(self._read, self._write, base.__len__)
        self.base = base

    def _read(self, owner: Any) -> dict[Any, Any]:
        return owner.copy() if type(owner) is dict else dict(self.base.items(owner))

    def parts(self, state: Any) -> tuple[Any, ...]:
        is_plain = ATOMS.issuperset(map(type, state)) or are_constant(state)
        return tuple(state.values()) if is_plain else (*state.values(), *state)

    def held(self, owner: Any) -> Sequence[Any]:
        return self.parts(owner if type(owner) is dict else self.read(owner))

    def differs(self, owner: Any, state: Any) -> bool:
        return not _same_fields(owner if type(owner) is dict else self.read(owner), state)

    def _load(self, owner: Any, wanted: dict[Any, Any]) -> None:
        self.base.clear(owner)
        super()._load(owner, wanted)

    def _write(self, owner: Any, key: Any, value: Any) -> None:
        if value is ABSENT:
            self.base.pop(owner, key, None)
        else:
            self.base.__setitem__(owner, key, value)


class Length(Kind):
    """Only the length of a list. It tells that items were added, and nothing about the others."""

    def __init__(self) -> None:
        super().__init__(lambda owner: (len(owner),), self._write)

    def changes(self, owner: Any, state: Any) -> dict[Any, Any]:
        start = state[0] if owner else 0
        return {WHOLE: (start, *owner[start:])} if len(owner) >= start else {}

    def put(self, owner: Any, key: Any, value: Any, swap: Swap) -> None:
        self._write(owner, _swapped(value, swap))

    def _write(self, owner: Any, state: Any) -> None:
        owner[state[0] :] = state[1:]


class Annotated(tuple[Any, ...]):
    """A state, with more that its kind needs to compare or to restore it."""


class Copied(Kind):
    """State that `write(owner, copy)` restores from a copy of the owner."""

    def __init__(self, duplicate: Callable[[Any], Any], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.duplicate = duplicate

    def save(self, owner: Any) -> Any:
        state: Any = Annotated(self.read(owner))
        state.copy = self.duplicate(owner)
        return state

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        if self.differs(owner, state):
            self.write(owner, self.duplicate(state.copy))


class Cursor(Copied):
    """The position of an iterator. It cannot be set back, so those who hold it get a copy."""

    def __init__(self, duplicate: Callable[[Any], Any], read: Callable[[Any], Any]) -> None:
        super().__init__(duplicate, read, self._advance)

    def _advance(self, owner: Any, copy: Any) -> None:
        wanted = self.read(copy)
        for _ in itertools.islice(owner, 1_000_000):
            if not self.differs(owner, wanted):
                return


class Unrestorable(Kind):
    """State that can at best be compared. `read` gives None where it cannot be read either."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        super().__init__(lambda owner: _or_unknown(read(owner)), lambda *_: None, lambda _: inf)

    def can_restore(self, owner: Any, state: Any) -> bool:
        return state is not _UNKNOWN and not self.differs(owner, state)

    def restore(self, owner: Any, state: Any, swap: Swap) -> None:
        pass


_UNKNOWN = ("unknown",)


def _or_unknown(state: Iterable[Any] | None) -> tuple[Any, ...]:
    return _UNKNOWN if state is None else tuple(state)


class Pickled(Unrestorable):
    """That of an object whose type is not understood."""

    def __init__(self) -> None:
        super().__init__(_pickled)

    def held(self, owner: Any) -> Sequence[Any]:
        """What a copy would be made from or, failing that, what the collector sees in it."""
        try:
            recipe = owner.__reduce_ex__(5)
        except Exception:
            return gc.get_referents(owner)
        if isinstance(recipe, str):
            return ()
        return *recipe[1:3], *(list(items) for items in recipe[3:5] if items is not None)


def _pickled(owner: Any) -> tuple[Any, ...] | None:
    """The bytes of an object of any type, then the code and devices that it refers to."""
    file = io.BytesIO()
    pickler = _Pickler(file, 5)
    pickler.named = []
    try:
        with warnings.catch_warnings(action="ignore"):
            pickler.dump(owner)
    except Exception:  # a class can refuse with any error that it likes
        return None
    return file.getvalue(), *pickler.named


class _Pickler(pickle.Pickler):
    named: list[Any]

    def reducer_override(self, value: Any) -> Any:
        if value is int or not isinstance(value, FunctionType | type | ModuleType | Actor):
            return NotImplemented
        self.named.append(value)
        return int, (len(self.named),)
