"""What a link carries."""

from __future__ import annotations

from typing import Any

from mypy_extensions import mypyc_attr

from csimnb.kernel.core.times import Time


@mypyc_attr(free_list_len=1)
class Message:
    """What every receive returns.

    `data`, `length` and `type` are as given to `SEND`. `port` is the port that it came in by,
    `sent` the time it was sent, and `arrived` the time it reached that port.
    """

    def __init__(
        self, data: Any, length: Any, port: str, sent: float, arrived: float, type: str
    ) -> None:
        self.data = data
        self.length = length
        self.port = port
        self.type = type
        self._sent = sent
        self._arrived = arrived
        self._size = 1.0  # the length as a float
        self._given_type: str | None = None  # as opposed to the default, its sender's port

    @property
    def sent(self) -> Any:
        return Time(self._sent)

    @property
    def arrived(self) -> Any:
        return Time(self._arrived)

    def __repr__(self) -> str:
        return f"Message({self.data!r}, length={self.length}, port={self.port!r}, sent={self.sent})"

    def __reduce__(self) -> tuple[object, ...]:
        return Message, (self.data, self.length, self.port, self._sent, self._arrived, self.type)
