"""The calls that give up a thread: start a routine, as a thread or a call, when something happens.

Each fires once and returns a handle. The routine opens with the blocking form of the same wait,
which then returns what fired it (or TIMEOUT) without blocking.
"""

from __future__ import annotations

from csimnb.kernel.core.context import misuse, number
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.primitives.kernel import running
from csimnb.kernel.primitives.links import Ports
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer
from csimnb.kernel.primitives.synchrons import QUEUABLE, checked_mode, resumes_of


def _new_wait(word: str, routine: object, var: object) -> Wait:
    wait = running(word).prepare(routine, var, "TRIGGER" in word, True)
    assert isinstance(wait, Wait)
    return wait


def _ports(word: str, wait: Wait) -> Ports:
    kernel = running(word)
    return kernel.network.ports_of(kernel, wait.device)


def _on_ports(word: str, routine: object, var: object, ports: object, timeout: object) -> Entry:
    wait = _new_wait(word, routine, var)
    own = _ports(word, wait)
    if isinstance(ports, str):
        return own.inbox(ports).arm(wait, None, 0.0, timeout)
    return own.arm(wait, own.choose(ports), 0.0, timeout)


def TRIGGER_RECEIVE_ANY(
    routine: object, var: object, ports: object, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when a message reaches one of `ports`. It opens with RECEIVE."""
    return _on_ports("TRIGGER_RECEIVE_ANY", routine, var, ports, timeout)


def CALL_ON_RECEIVE_ANY(
    routine: object, var: object, ports: object, timeout: object = None
) -> Entry:
    """Call `routine` when a message reaches one of `ports`. It opens with RECEIVE."""
    return _on_ports("CALL_ON_RECEIVE_ANY", routine, var, ports, timeout)


def _on_all_ports(word: str, routine: object, var: object, timeout: object) -> Entry:
    wait = _new_wait(word, routine, var)
    own = _ports(word, wait)
    own.require_inbox()
    return own.arm(wait, None, 0.0, timeout)


def TRIGGER_RECEIVE_ALL_PORTS(routine: object, var: object = None, timeout: object = None) -> Entry:
    """Start `routine` as a thread when a message reaches any port. It opens with a receive."""
    return _on_all_ports("TRIGGER_RECEIVE_ALL_PORTS", routine, var, timeout)


def CALL_ON_RECEIVE_ALL_PORTS(routine: object, var: object = None, timeout: object = None) -> Entry:
    """Call `routine` when a message reaches any port. It opens with RECEIVE_ALL_PORTS."""
    return _on_all_ports("CALL_ON_RECEIVE_ALL_PORTS", routine, var, timeout)


def _on_room(word: str, routine: object, var: object, port: object, timeout: object) -> Entry:
    wait = _new_wait(word, routine, var)
    return _ports(word, wait).channel(port).arm(wait, None, 0.0, timeout)


def TRIGGER_SEND(routine: object, var: object, port: object, timeout: object = None) -> Entry:
    """Start `routine` as a thread when the port's link has room. It opens with SEND."""
    return _on_room("TRIGGER_SEND", routine, var, port, timeout)


def CALL_ON_SEND(routine: object, var: object, port: object, timeout: object = None) -> Entry:
    """Call `routine` when the port's link has room. It opens with SEND."""
    return _on_room("CALL_ON_SEND", routine, var, port, timeout)


def _on_synchron(
    word: str, routine: object, var: object, synchron: object, mode: object, timeout: object
) -> Entry:
    queue = resumes_of(running(word), synchron)
    return queue.arm(_new_wait(word, routine, var), checked_mode(mode), 0.0, timeout)


def SET_WAITING_TRIGGER(
    routine: object, var: object, synchron: object, mode: object = QUEUABLE
) -> Entry:
    """Start `routine` as a thread when the synchron is resumed. It opens with WAIT."""
    return _on_synchron("SET_WAITING_TRIGGER", routine, var, synchron, mode, None)


def SET_WAITING_CALL(
    routine: object, var: object, synchron: object, mode: object = QUEUABLE
) -> Entry:
    """Call `routine` when the synchron is resumed. It opens with WAIT."""
    return _on_synchron("SET_WAITING_CALL", routine, var, synchron, mode, None)


def SET_WAITING_TRIGGER_WITH_TIMEOUT(
    routine: object, var: object, synchron: object, mode: object, timeout: object
) -> Entry:
    """SET_WAITING_TRIGGER, but it also fires after `timeout`; its WAIT then returns TIMEOUT."""
    return _on_synchron("SET_WAITING_TRIGGER_WITH_TIMEOUT", routine, var, synchron, mode, timeout)


def SET_WAITING_CALL_WITH_TIMEOUT(
    routine: object, var: object, synchron: object, mode: object, timeout: object
) -> Entry:
    """SET_WAITING_CALL, but it also fires after `timeout`; its WAIT then returns TIMEOUT."""
    return _on_synchron("SET_WAITING_CALL_WITH_TIMEOUT", routine, var, synchron, mode, timeout)


def _on_unit(
    word: str, routine: object, var: object, resource: object, priority: object, timeout: object
) -> Entry:
    if not isinstance(resource, Resource):
        raise misuse(f"{word} takes (routine, var, resource), and {resource!r} is no Resource.")
    units = resource._queue(word)
    return units.arm(_new_wait(word, routine, var), None, number(priority, "the priority"), timeout)


def TRIGGER_ACQUIRE(
    routine: object, var: object, resource: object, priority: object = 0, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when a unit is free for it. It opens with `acquire` or `with`."""
    return _on_unit("TRIGGER_ACQUIRE", routine, var, resource, priority, timeout)


def CALL_ON_ACQUIRE(
    routine: object, var: object, resource: object, priority: object = 0, timeout: object = None
) -> Entry:
    """Call `routine` when a unit is free for it. It opens with `acquire`; a later one releases."""
    return _on_unit("CALL_ON_ACQUIRE", routine, var, resource, priority, timeout)


def _on_buffer(
    word: str, routine: object, var: object, buffer: object, amount: object, timeout: object
) -> Entry:
    if not isinstance(buffer, Buffer):
        raise misuse(
            f"{word} takes (routine, var, store), and {buffer!r} is no Store or Container."
        )
    supply = buffer._supply(word, word.endswith("PUT"))
    return supply.arm(_new_wait(word, routine, var), buffer._size(amount), 0.0, timeout)


def TRIGGER_GET(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when `store.get` would not block. It opens with that `get`."""
    return _on_buffer("TRIGGER_GET", routine, var, store, amount, timeout)


def CALL_ON_GET(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Call `routine` when a Store has an item, or a Container `amount`. It opens with `get`."""
    return _on_buffer("CALL_ON_GET", routine, var, store, amount, timeout)


def TRIGGER_PUT(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when `store.put` would not block. It opens with that `put`."""
    return _on_buffer("TRIGGER_PUT", routine, var, store, amount, timeout)


def CALL_ON_PUT(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Call `routine` when a Store or Container has room (for `amount`). It opens with `put`."""
    return _on_buffer("CALL_ON_PUT", routine, var, store, amount, timeout)
