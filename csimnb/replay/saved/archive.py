"""The file of a saved run: a ZIP archive of JSON and of columns. The manual describes it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

import numpy as np
import pandas as pd

from csimnb.kernel import ModelError, text
from csimnb.replay.saved.plain import NotPlain, decode, encode
from csimnb.trace.columns import NONE, Words
from csimnb.trace.text import StrPath, replacing

VERSION = 2
MOST_BYTES = 4_000_000_000  # unpacked; a million records take about 150 MB
MOST_PARTS = 1000  # of a value in a table. A larger one is kept as its text
_FORMAT = "csimnb run"
_LABEL = "format.json"
_NUMBERS = {"int64": "<i8", "float64": "<f8"}
_OTHER_DTYPES = ("str", "Int64", "Float64", "bool", "boolean")
_JSON_TYPES = {str, bool, type(None)}
# What reading raises if the bytes, or the data in them, are not as `save` left them.
_DAMAGE: tuple[type[Exception], ...] = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, ArithmeticError),
    *(LookupError, TypeError, ValueError, AttributeError),
)


class Archive:
    """The members of a file, unpacked. The `put` methods return what their `get` needs."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.members: dict[str, bytes] = {}

    def write(self) -> None:
        self._check_size(sum(map(len, self.members.values())))
        label = json.dumps({"format": _FORMAT, "version": VERSION})
        with (
            replacing(self.path) as scratch,
            ZipFile(scratch, "w", ZIP_DEFLATED, compresslevel=1) as file,
        ):
            file.writestr(_LABEL, label)
            for name, data in self.members.items():
                file.writestr(name, data)

    def read(self) -> None:
        with Path(self.path).expanduser().open("rb") as raw:
            if raw.read(2) != b"PK":
                raise self._not_a_run()
            if not is_zipfile(raw):
                raise self._damaged("its end is missing")
            with self.checking(OSError), ZipFile(raw) as file:
                self._check_size(sum(member.file_size for member in file.infolist()))
                if _LABEL not in file.namelist():
                    raise self._not_a_run()
                self._check_label(json.loads(_unpacked(file, _LABEL)))
                self.members = {name: _unpacked(file, name) for name in file.namelist()}

    def _check_label(self, label: Any) -> None:
        if label["format"] != _FORMAT:
            raise self._not_a_run()
        if label["version"] > VERSION:
            raise ModelError(
                f"{self.path} is in version {label['version']} of the format, and this csimnb "
                f"reads up to version {VERSION}. Upgrade csimnb to open it."
            )

    def _check_size(self, size: int) -> None:
        if size > MOST_BYTES:
            raise ModelError(
                f"{self.path} comes to {size / 1e9:,.1f} GB unpacked, and a saved run may have "
                f"{MOST_BYTES / 1e9:g} GB. Save a run that keeps fewer records: record=…."
            )

    def _not_a_run(self) -> ModelError:
        return ModelError(f"{self.path} is not a saved run. Make one with sim.save(path).")

    def _damaged(self, cause: str) -> ModelError:
        return ModelError(f"{self.path} is damaged: {cause}. Copy it or save it again.")

    @contextmanager
    def checking(self, *others: type[Exception]) -> Iterator[None]:
        """Blame the file for an error in using its data."""
        try:
            yield
        except _DAMAGE + others as error:
            raise self._damaged(f"{type(error).__name__}: {text(str(error))}") from None

    def put_json(self, name: str, data: object) -> str:
        self.members[name] = json.dumps(data, allow_nan=False).encode()
        return name

    def get_json(self, name: str) -> Any:
        return json.loads(self.members[name])

    def put_column(self, column: Any) -> dict[str, Any]:
        """Add `Words`, an array or a Series."""
        if isinstance(column, Words):
            codes = self.put_column(column.codes)
            words = self.put_json(f"{len(self.members)}.json", column.words)
            return {"type": "words", "member": words, "codes": codes}
        dtype, name = str(column.dtype), str(len(self.members))
        if dtype in _NUMBERS:
            self.members[name] = np.asarray(column, _NUMBERS[dtype]).tobytes()
            return {"type": dtype, "member": name}
        if dtype != "object":
            column = column.astype(object).where(column.notna(), None)
        cells = [one if type(one) in _JSON_TYPES else _cell(one) for one in column.tolist()]
        dtype = dtype if dtype in _OTHER_DTYPES else "object"
        return {"type": dtype, "member": self.put_json(f"{name}.json", cells)}

    def get_column(self, column: dict[str, Any]) -> Any:
        dtype, name = column["type"], column["member"]
        if dtype in _NUMBERS:
            return np.frombuffer(self.members[name], _NUMBERS[dtype]).astype(dtype)
        cells = self.get_json(name)
        if dtype == "words":
            codes = self.get_column(column["codes"])
            if not set(map(type, cells)) <= {str} or ((codes < NONE) | (codes >= len(cells))).any():
                raise ValueError(f"the words in {name} do not fit their codes")
            return Words(codes, cells)
        values = np.fromiter(cells if dtype == "str" else map(decode, cells), object, len(cells))
        if dtype == "str":  # before pandas 3, text is in columns of objects
            return pd.Series(values, dtype=pd.Series([""]).dtype)
        return pd.Series(values, dtype=dtype if dtype in _OTHER_DTYPES else object)

    def put_table(self, table: pd.DataFrame) -> dict[str, Any]:
        columns = {name: self.put_column(table[name]) for name in table}
        return {"columns": columns, "attrs": _cell(table.attrs)}

    def get_table(self, table: dict[str, Any]) -> pd.DataFrame:
        found = pd.DataFrame({name: self.get_column(one) for name, one in table["columns"].items()})
        found.attrs = decode(table["attrs"])
        return found


def _cell(value: object) -> Any:
    try:
        return encode(value, MOST_PARTS)
    except NotPlain:
        return text(value)


def _unpacked(file: ZipFile, name: str) -> bytes:
    """No more is unpacked than the member declares, and its checksum is checked."""
    with file.open(name) as member:
        return member.read(file.getinfo(name).file_size + 1)
