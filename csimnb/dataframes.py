"""Making DataFrames whose columns have fixed types, and that hold users' values as they are."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from copy import copy
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

_DTYPES: dict[Any, Any] = {int: "int64", int | None: "Int64"}


def frame(rows: Iterable[tuple[Any, ...]], most: int | None = None, **types: Any) -> pd.DataFrame:
    """A DataFrame whose columns have these types, even when there are no rows."""
    columns = list(zip(*islice(rows, most), strict=True)) or [()] * len(types)
    return pd.DataFrame(
        {
            name: _column(values, kind)
            for (name, kind), values in zip(types.items(), columns, strict=True)
        }
    )


def _column(values: Any, kind: Any) -> Any:
    if kind is object:  # so that pandas does not probe users' values for what they might be
        values = np.fromiter(values, object, len(values))
    return pd.Series(values, dtype=_DTYPES.get(kind, kind))


def as_it_is(value: object) -> object:
    """A table must not change when the run goes on."""
    return copy(value) if isinstance(value, list | dict | set | deque) else value
