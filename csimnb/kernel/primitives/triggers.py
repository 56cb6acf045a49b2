"""The calls that give up a thread: start a routine, as a thread or a call, when something happens.

Each fires once and returns a handle. The routine opens with the blocking form of the same wait,
which then returns what fired it (or TIMEOUT) without blocking.
"""

from __future__ import annotations

from typing import Any

from csimnb.kernel.core.conditions import Condition
from csimnb.kernel.core.context import misuse, number
from csimnb.kernel.core.handles import joining
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.primitives.choices import choices_of, options_of
from csimnb.kernel.primitives.combinations import combination_of
from csimnb.kernel.primitives.kernel import running
from csimnb.kernel.primitives.links import Ports
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer, checked_function
from csimnb.kernel.primitives.supplies import Stock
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


def _on_units(
    word: str,
    routine: object,
    var: object,
    resource: object,
    priority: object,
    timeout: object,
    units: object,
    preempt: object,
) -> Entry:
    wait = _new_wait(word, routine, var)
    if not isinstance(resource, Resource):
        raise misuse(f"{word} takes (routine, var, resource), and {resource!r} is no Resource.")
    queue, request = resource._queue(word), resource._request(units, preempt)
    return queue.arm(wait, request, number(priority, "the priority"), timeout)


def TRIGGER_ACQUIRE(
    routine: object,
    var: object,
    resource: object,
    priority: object = 0,
    timeout: object = None,
    units: object = 1,
    preempt: object = True,
) -> Entry:
    """Start `routine` as a thread when a unit is free for it. It opens with `acquire` or `with`."""
    return _on_units("TRIGGER_ACQUIRE", routine, var, resource, priority, timeout, units, preempt)


def CALL_ON_ACQUIRE(
    routine: object,
    var: object,
    resource: object,
    priority: object = 0,
    timeout: object = None,
    units: object = 1,
    preempt: object = True,
) -> Entry:
    """Call `routine` when a unit is free for it. It opens with `acquire`; a later one releases."""
    return _on_units("CALL_ON_ACQUIRE", routine, var, resource, priority, timeout, units, preempt)


def _on_buffer(
    word: str,
    routine: object,
    var: object,
    buffer: object,
    amount: object,
    timeout: object,
    where: object,
) -> Entry:
    if not isinstance(buffer, Buffer):
        raise misuse(
            f"{word} takes (routine, var, store), and {buffer!r} is no Store or Container."
        )
    supply = buffer._supply(word, word.endswith("PUT"))
    request: object = buffer._size(amount)
    if isinstance(supply, Stock):
        if callable(amount):
            raise misuse(f"the amount is a function. To choose an item, write {word}(…, where=…).")
        request = checked_function(where, "where")
    elif where is not None:
        raise misuse("a Container has no items to choose among. Leave out where=, or use a Store.")
    return supply.arm(_new_wait(word, routine, var), request, 0.0, timeout)


def TRIGGER_GET(
    routine: object,
    var: object,
    store: object,
    amount: object = 1,
    timeout: object = None,
    where: object = None,
) -> Entry:
    """Start `routine` as a thread when `store.get` would not block. It opens with that `get`."""
    return _on_buffer("TRIGGER_GET", routine, var, store, amount, timeout, where)


def CALL_ON_GET(
    routine: object,
    var: object,
    store: object,
    amount: object = 1,
    timeout: object = None,
    where: object = None,
) -> Entry:
    """Call `routine` when a Store has an item, or a Container `amount`. It opens with `get`."""
    return _on_buffer("CALL_ON_GET", routine, var, store, amount, timeout, where)


def TRIGGER_PUT(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when `store.put` would not block. It opens with that `put`."""
    return _on_buffer("TRIGGER_PUT", routine, var, store, amount, timeout, None)


def CALL_ON_PUT(
    routine: object, var: object, store: object, amount: object = 1, timeout: object = None
) -> Entry:
    """Call `routine` when a Store or Container has room (for `amount`). It opens with `put`."""
    return _on_buffer("CALL_ON_PUT", routine, var, store, amount, timeout, None)


def _listed(things: Any) -> tuple[object, ...]:
    return tuple(things) if isinstance(things, list | tuple) else (things,)


def _on_all_of(
    word: str, routine: object, var: object, resources: object, priority: object, timeout: object
) -> Entry:
    queue = combination_of(word, _listed(resources))
    return queue.arm(_new_wait(word, routine, var), None, number(priority, "the priority"), timeout)


def TRIGGER_ALL_OF(
    routine: object, var: object, resources: object, priority: object = 0, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when a list of resources is free. It opens with that ALL_OF."""
    return _on_all_of("TRIGGER_ALL_OF", routine, var, resources, priority, timeout)


def CALL_ON_ALL_OF(
    routine: object, var: object, resources: object, priority: object = 0, timeout: object = None
) -> Entry:
    """Call `routine` when a list of resources is free. It opens with `ALL_OF(…).acquire()`."""
    return _on_all_of("CALL_ON_ALL_OF", routine, var, resources, priority, timeout)


def _on_join(word: str, routine: object, var: object, handles: object, timeout: object) -> Entry:
    queue, request = running(word).handles, joining(running(word), word, _listed(handles))
    return queue.arm(_new_wait(word, routine, var), request, 0.0, timeout)


def TRIGGER_JOIN(routine: object, var: object, handles: object, timeout: object = None) -> Entry:
    """Start `routine` as a thread when a thread, or a list, has ended. It opens with JOIN."""
    return _on_join("TRIGGER_JOIN", routine, var, handles, timeout)


def CALL_ON_JOIN(routine: object, var: object, handles: object, timeout: object = None) -> Entry:
    """Call `routine` when a thread, or a list of them, has ended. It opens with JOIN."""
    return _on_join("CALL_ON_JOIN", routine, var, handles, timeout)


def _on_true(word: str, routine: object, var: object, condition: object, timeout: object) -> Entry:
    queue, request = running(word).conditions, Condition(condition)
    return queue.arm(_new_wait(word, routine, var), request, 0.0, timeout)


def TRIGGER_WAIT_UNTIL(
    routine: object, var: object, condition: object, timeout: object = None
) -> Entry:
    """Start `routine` as a thread when the function is true. It opens with WAIT_UNTIL."""
    return _on_true("TRIGGER_WAIT_UNTIL", routine, var, condition, timeout)


def CALL_ON_WAIT_UNTIL(
    routine: object, var: object, condition: object, timeout: object = None
) -> Entry:
    """Call `routine` when the function is true. It opens with WAIT_UNTIL."""
    return _on_true("CALL_ON_WAIT_UNTIL", routine, var, condition, timeout)


def _on_any(
    word: str,
    routine: object,
    var: object,
    things: object,
    ports: object,
    timeout: object,
    priority: object,
) -> Entry:
    kernel, wait = running(word), _new_wait(word, routine, var)
    options = options_of(kernel, wait.device, _listed(things), ports)
    return choices_of(kernel).arm(wait, options, number(priority, "the priority"), timeout)


def TRIGGER_WAIT_ANY(
    routine: object,
    var: object,
    things: object,
    ports: object = (),
    timeout: object = None,
    priority: object = 0,
) -> Entry:
    """Start `routine` as a thread on the first of a list of things. It opens with WAIT_ANY."""
    return _on_any("TRIGGER_WAIT_ANY", routine, var, things, ports, timeout, priority)


def CALL_ON_WAIT_ANY(
    routine: object,
    var: object,
    things: object,
    ports: object = (),
    timeout: object = None,
    priority: object = 0,
) -> Entry:
    """Call `routine` on the first of a list of things, or of `ports`. It opens with WAIT_ANY."""
    return _on_any("CALL_ON_WAIT_ANY", routine, var, things, ports, timeout, priority)
