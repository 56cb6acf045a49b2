"""The named values of the vocabulary. Not compiled: TIMEOUT is an enum."""

from enum import Enum


class Timeout(Enum):
    """What a wait returns when its time-out comes first. It is falsy; test it with `is`."""

    TIMEOUT = "timeout"

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


TIMEOUT = Timeout.TIMEOUT
QUEUABLE = "QUEUABLE"
NONQUEUABLE = "NONQUEUABLE"
