"""The kinds of state in NumPy's and pandas' objects. Neither is imported until one is met."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Sequence
from itertools import chain
from typing import Any

from csimnb.state.kinds import Copied, Generator, Kind
from csimnb.state.values import same_items

_TEXT = frozenset({str, bytes, type(None)})


def _bare(owner: Any) -> Any:
    import numpy as np

    return np.ndarray.view(owner, np.ndarray)


def _layout(array: Any) -> str:
    return f"{array.shape}{array.dtype.str}"


class Array(Kind):
    """Its layout; then its bytes, or the objects in it."""

    def __init__(self) -> None:
        super().__init__(self._read, self._write, self._size)

    def _size(self, owner: Any) -> float:
        return int(owner.size if owner.dtype.hasobject else owner.size // 20)

    def _read(self, owner: Any) -> tuple[Any, ...]:
        array = _bare(owner)
        content = array.ravel().tolist() if array.dtype.hasobject else [array.tobytes()]
        return _layout(array), *content

    def held(self, owner: Any) -> Sequence[Any]:
        return self.read(owner) if owner.dtype.hasobject else ()

    def differs(self, owner: Any, state: Any) -> bool:
        array = _bare(owner)
        if array.dtype.hasobject or not array.size or _layout(array) != state[0]:
            return super().differs(owner, state)
        return not state[1].startswith(array.ravel().view("u1").data)  # this makes no copy

    def can_restore(self, owner: Any, state: Any) -> bool:
        fits = _layout(owner) == state[0] and owner.flags.writeable
        return fits or not self.differs(owner, state)

    def _write(self, owner: Any, state: Any) -> None:
        import numpy as np

        array, content, shape, dtype = _bare(owner), state[1:], owner.shape, owner.dtype
        if dtype.hasobject:
            array[...] = np.fromiter(content, dtype, len(content)).reshape(shape)
        else:
            array[...] = np.frombuffer(content[0], dtype).reshape(shape)


class Table(Copied):
    """A DataFrame or a Series: its names, then the cells of each axis and column."""

    def __init__(self) -> None:
        super().__init__(_copy_table, self._read, _write_table, lambda table: 250 + table.size)

    def _read(self, table: Any) -> tuple[Any, ...]:
        found = _names(table)
        for values in _axes_and_columns(table):
            found += (str(values.dtype), *_cells(values))
        return tuple(found)

    def held(self, owner: Any) -> Sequence[Any]:
        with_objects = (one for one in _axes_and_columns(owner) if one.dtype == object)
        return [*_names(owner), *chain.from_iterable(with_objects)]

    def save(self, owner: Any) -> Any:
        state = super().save(owner)
        names = _names(owner)
        is_plain = _TEXT.issuperset(map(type, state[len(names) :]))
        state.outline = [*owner.axes, *names] if is_plain else None
        return state

    def differs(self, owner: Any, state: Any) -> bool:
        """`equals` is twenty times as quick as reading, but exact only for numbers and text."""
        is_alike = state.outline and same_items([*owner.axes, *_names(owner)], state.outline)
        return not (is_alike and owner.equals(state.copy)) and super().differs(owner, state)


def _names(table: Any) -> list[Any]:
    names = [name for axis in table.axes for name in axis.names]
    return [table.name if table.ndim == 1 else None, *names, *table.attrs, *table.attrs.values()]


def _axes_and_columns(table: Any) -> list[Any]:
    return [*table.axes, *([table] if table.ndim == 1 else (one for _, one in table.items()))]


def _cells(values: Any) -> list[Any]:
    """The objects in a column or an index, or else a digest of its plain data."""
    import numpy as np
    from pandas.util import hash_pandas_object

    if isinstance(values.dtype, np.dtype):
        data = values.to_numpy()
        if data.dtype.hasobject:
            return list(data)
    else:
        data = hash_pandas_object(values, index=False).to_numpy()
    return [hashlib.sha1(data.ravel().view("u1").data, usedforsecurity=False).digest()]


def _copy_table(table: Any) -> Any:
    copy = table.copy()
    copy.attrs = dict(table.attrs)  # the values themselves, where pandas would copy them
    return copy


def _write_table(table: Any, copy: Any) -> None:
    table.__init__(copy)
    table.attrs = copy.attrs


ARRAY = Array()
TABLE = Table()
BIT_GENERATOR = Generator(
    lambda one: (pickle.dumps(one.state, 5),),
    lambda one, state: setattr(one, "state", pickle.loads(state[0])),
)
RANDOM_STATE = Generator(
    lambda one: (pickle.dumps(one.get_state(False), 5),),
    lambda one, state: one.set_state(pickle.loads(state[0])),
)
