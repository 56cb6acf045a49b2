"""Reading text files as people save them, and writing files that are never half there."""

import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

StrPath = str | os.PathLike[str]

# Unrestricted, the detector takes short Windows-1251 text for Central European.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1251", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))


def read_text(path: StrPath, encoding: str | None = None, errors: str = "strict") -> str:
    """Return a file's text, with every line end as `\\n` and no byte-order mark.

    Without `encoding`, it may be UTF-8, UTF-16, Windows-1251 or Windows-1252.
    Bytes that do not fit the encoding raise `UnicodeDecodeError`, unless `errors` says otherwise.
    """
    file = Path(path).expanduser()
    return file.read_text(encoding or _encoding_of(file), errors).removeprefix("\ufeff")


def _encoding_of(file: Path) -> str:
    data = file.read_bytes().rstrip(_NOT_ASCII)  # a writer may have died within a letter
    fits = charset_normalizer.from_bytes(
        data[: len(data) // 2 * 2], cp_isolation=ENCODINGS, threshold=math.inf, language_threshold=1
    )
    # The detector ranks by looks, and can put "ГЂ" above "À". Text is not valid UTF-8 by chance.
    best = min(fits, key=lambda fit: fit.encoding != "utf_8" or "\0" in str(fit), default=None)
    return best.encoding if best else "utf_8"


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path to write. It takes the place of `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
