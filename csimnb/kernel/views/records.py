"""Reading the record."""

from __future__ import annotations

import linecache
from types import CodeType
from typing import Any

from csimnb.kernel.core.frames import Place, span_at
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.shapes import Snapshot
from csimnb.kernel.recording.storage import Record
from csimnb.kernel.recording.values import quoted_text
from csimnb.kernel.recording.writes import KEY


def recorder_of(kernel: Kernel) -> Recorder | None:
    return kernel.observer if isinstance(kernel.observer, Recorder) else None


def name_of(record: Record) -> str:
    """For a write, with its keys, such as "table[7]"."""
    keys = record.detail
    if KEY not in record.name:
        return record.name
    first, *rest = record.name.split(KEY)
    values: Any = (keys.parts or ()) if isinstance(keys, Snapshot) else keys
    if len(rest) == 1:
        values = [keys]
    texts = [*map(quoted_text, values), *"…" * len(rest)]
    return first + "".join(key + after for key, after in zip(texts, rest, strict=False))


def code_of(record: Record) -> CodeType | None:
    code = record.code.code if isinstance(record.code, Place) else record.code
    return code if isinstance(code, CodeType) else None


def place_of(record: Record) -> tuple[str, int | None, str]:
    """The file, line number and text of its place in the source."""
    code = code_of(record)
    if code is None:
        return "", None, ""
    span = record.code.span if isinstance(record.code, Place) else span_at(code, record.offset)
    return code.co_filename, span[0], linecache.getline(code.co_filename, span[0]).strip()
