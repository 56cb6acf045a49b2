"""The arrays that a trace is made of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Key = TypeVar("Key")

NONE = -1  # in an array of rows or codes


@dataclass(frozen=True)
class Words:
    """A column of text, held as codes into its distinct words so that comparing it is cheap."""

    codes: Ints
    words: list[str]

    @classmethod
    def of(cls, column: Any) -> "Words":
        """Encode a sequence. Missing entries get the code `NONE`; the rest become `str`."""
        if isinstance(column, Words):
            return column
        if isinstance(getattr(column, "dtype", None), pd.CategoricalDtype):
            codes, found = pd.factorize(pd.Categorical(column))
            return cls(codes, found.tolist()).map(str)
        items = np.asarray(column, dtype=object)
        if pd.api.types.infer_dtype(items) != "string":  # 1, 1.0 and True are different words
            items = np.where(pd.isna(items), items, np.frompyfunc(str, 1, 1)(items))
        present = pd.notna(items)
        words = cls.of_text(items[present].tolist())
        return words.spread(present)

    @classmethod
    def of_text(cls, texts: Iterable[str]) -> "Words":
        """Encode strings. (`pandas.factorize` would end each at its first NUL.)"""
        return cls(*numbered(texts))

    @classmethod
    def join(cls, parts: Sequence["Words"]) -> "Words":
        """Put columns end to end."""
        if len(parts) == 1:
            return parts[0]
        index: dict[str, int] = {}
        codes = []
        for part in parts:
            table = [index.setdefault(word, len(index)) for word in part.words]
            codes.append(np.array([*table, NONE])[part.codes])
        return cls(np.concatenate(codes), list(index))

    def __getitem__(self, row: int) -> str:
        return "" if self.codes[row] == NONE else self.words[self.codes[row]]

    def take(self, rows: Ints | Mask) -> "Words":
        """Return those rows."""
        return Words(self.codes[rows], self.words)

    def spread(self, present: Mask) -> "Words":
        """Return a longer column that has these entries where `present`, and none elsewhere."""
        codes = np.full(len(present), NONE)
        codes[present] = self.codes
        return Words(codes, self.words)

    def map(self, change: Callable[[str], str]) -> "Words":
        """Return the column with each word changed."""
        changed = Words.of_text([change(word) for word in self.words])
        return Words(np.append(changed.codes, NONE)[self.codes], changed.words)

    def index_in(self, names: Sequence[str]) -> Ints:
        """Return each entry's place among `names`, or `NONE`."""
        places = {name: place for place, name in enumerate(names)}
        return np.array([*(places.get(word, NONE) for word in self.words), NONE])[self.codes]

    def among(self, names: Iterable[str]) -> Mask:
        """Return which entries are one of `names`."""
        wanted = set(names)
        return np.array([*(word in wanted for word in self.words), False])[self.codes]

    def distinct(self, rows: Ints | Mask | slice = slice(None)) -> list[str]:
        """Return the words in those rows, in order of first appearance."""
        return [self.words[code] for code in pd.unique(self.codes[rows]) if code != NONE]

    def objects(self) -> NDArray[np.object_]:
        """Return the column as an array of `str`, with `None` where there is no entry."""
        return np.array([*self.words, None], dtype=object)[self.codes]


def numbered(keys: Iterable[Key]) -> tuple[Ints, list[Key]]:
    """Return a code for each key, and the distinct keys in order of first appearance."""
    index: defaultdict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(index.__getitem__, keys), np.int64), list(index)


def starts_of_runs(*columns: NDArray[Any]) -> Mask:
    """Return which rows differ from the row before in any of the columns."""
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def latest(marked: Mask) -> Ints:
    """Return, for each row, the last marked row at or before it, or `NONE`."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), NONE))


def nullable(rows: Ints) -> pd.arrays.IntegerArray:
    """Return row numbers with NA in the place of `NONE`."""
    return pd.arrays.IntegerArray(rows.copy(), rows == NONE)
