"""Keeping a replay from changing the world outside the process, or another simulation."""

from __future__ import annotations

import os
import sys
from functools import cache
from threading import get_ident
from typing import Any, ClassVar, NoReturn

from csimnb.kernel import CONTEXT

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_FILE_CHANGES = ("chmod", "chown", "link", "mkdir", "remove", "rename", "rmdir", "symlink")
# The audit events that Python raises just before it changes something outside.
_ACTIONS = {
    "open": "writes a file",
    **{f"os.{name}": "changes a file" for name in (*_FILE_CHANGES, "truncate", "utime")},
    **{f"os.{name}": "starts a program" for name in ("fork", "posix_spawn", "spawn", "system")},
    "subprocess.Popen": "starts a program",
    "socket.connect": "uses the network",
    "socket.sendto": "uses the network",
    "sqlite3.connect": "opens a database",
}


class Forbidden(BaseException):
    """Stops a replay's routine. It is no Exception, so that the routine does not handle it."""


class Isolation:
    """While entered, a routine that tries such a change is stopped, and `attempt` says what."""

    current: ClassVar[Isolation | None] = None

    def __init__(self) -> None:
        self.attempt = ""
        self.thread = get_ident()

    def __enter__(self) -> Isolation:
        _add_hook()
        self.outer, Isolation.current = Isolation.current, self
        return self

    def __exit__(self, *exception: object) -> None:
        Isolation.current = self.outer

    def forbid(self, action: str) -> NoReturn:
        self.attempt = self.attempt or action
        raise Forbidden(action)


@cache
def _add_hook() -> None:
    """A hook cannot be removed, and costs a little, so it is not added until it is needed."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _ACTIONS and (isolation := Isolation.current) and isolation.thread == get_ident():
        target = arguments[0] if arguments else None
        is_harmless = target in (":memory:", os.devnull)
        is_harmless |= event == "open" and not arguments[2] & _WRITING
        if not is_harmless and (CONTEXT.running or CONTEXT.closing):
            where = f" ({os.fsdecode(target)})" if isinstance(target, str | os.PathLike) else ""
            isolation.forbid(_ACTIONS[event] + where)
