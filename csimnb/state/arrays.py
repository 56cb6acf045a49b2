"""The kinds of state in NumPy's and pandas' objects. Neither is imported until one is met."""

from __future__ import annotations

import hashlib
import pickle
from typing import Any

from csimnb.state.kinds import Copied, Generator, Kind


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


def _read_table(table: Any) -> tuple[Any, ...]:
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    names = [name for axis in table.axes for name in axis.names]
    found = [getattr(table, "_name", None), *names, *table.attrs, *table.attrs.values()]
    for values in (*table.axes, *columns):
        found += (str(values.dtype), *_cells(values))
    return tuple(found)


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
TABLE = Copied(_copy_table, _read_table, _write_table, lambda table: 250 + table.size)
BIT_GENERATOR = Generator(
    lambda one: (pickle.dumps(one.state, 5),),
    lambda one, state: setattr(one, "state", pickle.loads(state[0])),
)
RANDOM_STATE = Generator(
    lambda one: (pickle.dumps(one.get_state(False), 5),),
    lambda one, state: one.set_state(pickle.loads(state[0])),
)
