"""Sending models to other processes as they are in this one."""

from __future__ import annotations

import io
import linecache
import marshal
import pickle
import sys
from ast import literal_eval
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from types import CodeType
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import cloudpickle

from csimnb.experiments.seeding import GLOBAL_GENERATORS
from csimnb.model.device import latest
from csimnb.model.roster import Group
from csimnb.source.files import is_library_file
from csimnb.wording import ModelError

_PICKLED_HERE: WeakValueDictionary[str, Pickled] = WeakValueDictionary()


class Pickled:
    """A value that is pickled once, however often it is sent, and unpickled once in each process.

    Unpickling one of the user's classes in its own process would overwrite its methods with copies
    that no longer see the user's globals. So it is not unpickled there, and replies refer to
    its classes by number.
    """

    def __init__(self, content: Any) -> None:
        self.token = uuid4().hex
        self.data, classes, self.needs_import = _pickle(content)
        self.contents = content, classes
        _PICKLED_HERE[self.token] = self

    def __getstate__(self) -> dict[str, Any]:
        return {"token": self.token, "data": self.data}

    def _contents(self) -> tuple[Any, list[type]]:
        original = _PICKLED_HERE.get(self.token)
        return _unpickle(self.token, self.data) if original is None else original.contents

    def load(self) -> Any:
        return self._contents()[0]

    def reply(self, value: Any) -> bytes:
        """Pickle a value for `read_reply`."""
        numbers = {id(kind): number for number, kind in enumerate(self._contents()[1])}

        class Replier(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: Any) -> int | None:
                return numbers.get(id(value))

        file = io.BytesIO()
        Replier(file).dump(value)
        return file.getvalue()

    def read_reply(self, data: bytes) -> Any:
        classes = self._contents()[1]

        class Reader(pickle.Unpickler):
            def persistent_load(self, number: Any) -> type:
                return classes[int(number)]

        return Reader(io.BytesIO(data)).load()


@lru_cache(maxsize=1)
def _unpickle(token: str, data: bytes) -> tuple[Any, list[type]]:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    content, classes, sources = unpickler.load(), unpickler.load(), unpickler.load()
    for file, lines in sources.items():  # routines are rewritten from their source
        linecache.cache[file] = sum(map(len, lines)), None, lines, file
    return content, classes


def _pickle(content: Any) -> tuple[bytes, list[type], str]:
    """The last item says why a worker must import the user's modules itself, if it must."""
    try:
        with _own_modules_by_value():
            return *_with_classes(content), ""
    except Exception as cause:  # one of those modules holds a lock, say
        try:
            return *_with_classes(content), (
                f"One of your modules cannot be sent as it is loaded ({cause}). Another process "
                "has to import it, and does not see what you have changed in it since."
            )
        except Exception as error:
            raise ModelError(
                f"The model cannot be sent to another process: {error}. It, or a global that its "
                "routines use, holds that object. Make the object in start_up instead."
            ) from error


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """A worker that imported the user's files could get other code than is loaded here, or none."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = {
        module
        for name, module in list(sys.modules.items())
        if type(module) is type(sys)
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and not is_library_file(file)
        and name.partition(".")[0] != "csimnb"
        and module.__name__ == name
        and name not in already
    }
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _with_classes(content: Any) -> tuple[bytes, list[type]]:
    """The content, the classes in it and the source of its code, pickled; and those classes."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(content)
    classes = pickler.classes.copy()
    pickler.dump(classes)
    pickler.dump({name: lines for name in pickler.files if (lines := linecache.getlines(name))})
    return file.getvalue(), classes


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.classes: list[type] = []
        self.files: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            self.classes.append(value)
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name
            self.files.add(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is count and sys.version_info >= (3, 14):  # which cannot pickle one
            with suppress(ValueError):  # one of Fractions or Decimals stays refused
                return count, literal_eval(f"{repr(value)[5:-1]},)")
        if type(value) is Group:
            return Group, tuple(value._replace(kind=latest(value.kind)))
        for place, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:  # or `from random import choice` would draw from a copy
                return _global_generator, (place,)
        return super().reducer_override(value)


def _global_generator(place: int) -> Any:
    return GLOBAL_GENERATORS[place]
