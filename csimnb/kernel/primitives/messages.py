"""What a link carries."""

from __future__ import annotations

from typing import Any

from mypy_extensions import mypyc_attr

from csimnb.kernel.core.times import Time


@mypyc_attr(free_list_len=1)
class Message:
    """What every receive returns.

    `data`, `length` and `type` are as given to `SEND`. `sender` names the device that sent it, and
    `port` the port that it came in by. `sent` and `arrived` are when it left and got there.
    """

    def __init__(
        self,
        data: Any,
        length: Any,
        port: str,
        sent: float,
        arrived: float,
        type: str,
        sender: Any = "",
    ) -> None:
        self.data = data
        self.length = length
        self.port = port
        self.type = type
        self._sender = sender  # the device, whose name is made only when asked for; or that name
        self._sent = sent
        self._arrived = arrived
        self._size = 1.0  # the length as a float
        self._given_type: str | None = None  # as opposed to the default, its sender's port

    @property
    def sender(self) -> Any:
        return self._sender if isinstance(self._sender, str) else self._sender.name

    @property
    def sent(self) -> Any:
        return Time(self._sent)

    @property
    def arrived(self) -> Any:
        return Time(self._arrived)

    def __repr__(self) -> str:
        return f"Message({self.data!r}, length={self.length}, port={self.port!r}, sent={self.sent})"

    def __reduce__(self) -> tuple[object, ...]:
        times = self._sent, self._arrived
        return Message, (self.data, self.length, self.port, *times, self.type, self.sender)


def twin_of(one: Message) -> Message:
    twin = Message(one.data, one.length, one.port, one._sent, one._arrived, one.type, one._sender)
    twin._size, twin._given_type = 0.0, one._given_type  # it occupies no wire
    return twin
