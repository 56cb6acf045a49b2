"""The named values of the vocabulary. Not compiled: they are enums."""

from enum import Enum


class Constant(Enum):
    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


class Timeout(Constant):
    """What a wait returns when its time-out comes first. It is falsy; test it with `is`."""

    TIMEOUT = "timeout"

    def __bool__(self) -> bool:
        return False


class Mode(Constant):
    """A `QUEUABLE` wait takes a resume that is already queued; `NONQUEUABLE` only a later one."""

    QUEUABLE = "queuable"
    NONQUEUABLE = "nonqueuable"


TIMEOUT = Timeout.TIMEOUT
QUEUABLE = Mode.QUEUABLE
NONQUEUABLE = Mode.NONQUEUABLE
