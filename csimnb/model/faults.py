"""Faults as plain data: checking those that are given to a simulation, and wording them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import inf
from typing import TYPE_CHECKING, Any

from csimnb.kernel import ModelError, sides_of, suggest
from csimnb.model.links import checked_chance, to_float

if TYPE_CHECKING:
    from csimnb.model.model import Model

Fault = dict[str, Any]

_EXAMPLES: dict[str, Fault] = {
    "crash": {"device": "node[1]", "at": 3, "until": 5},
    "partition": {"groups": [["a"], ["b", "c"]], "at": 3, "until": 5},
    "loss": {"link": "a.out", "message": 17, "at": 3},
    "duplicate": {"link": "a.out", "message": 17, "at": 3},
    "exact": {},
}
_BY_CHANCE: dict[str, Fault] = {
    "crash": {"among": ["node"], "chance": 0.05, "down": 0.1, "until": 100},
    "loss": {"among": ["node"], "chance": 0.05},
    "duplicate": {"among": ["node"], "chance": 0.05},
}


def checked_faults(faults: Any, model: Model) -> list[Fault]:
    """Copies that hold only what JSON can, or a ModelError that says which fault is wrong."""
    if faults is None:
        return []
    if isinstance(faults, str | Mapping) or not isinstance(faults, Iterable):
        example = {"kind": "crash", **_EXAMPLES["crash"]}
        raise ModelError(f"faults takes a list of dicts, such as [{example}], not {faults!r}.")
    checked = []
    for place, fault in enumerate(faults):
        try:
            checked.append(_checked(fault, model))
        except ModelError as error:
            raise ModelError(f"faults[{place}]: {error}") from None
    return checked


def _checked(fault: Any, model: Model) -> Fault:
    kind = fault.get("kind") if isinstance(fault, Mapping) else None
    if not isinstance(kind, str) or kind not in _EXAMPLES:
        hint = suggest(kind, _EXAMPLES, "kinds")
        raise ModelError(f'a fault is a dict with a known "kind", unlike {fault!r}. {hint}')
    is_on_messages = kind in ("loss", "duplicate")
    is_by_chance = kind in _BY_CHANCE and not {"among", "chance"}.isdisjoint(fault)
    _check_keys(fault, kind, (_BY_CHANCE if is_by_chance else _EXAMPLES)[kind])
    if kind == "exact":
        return {"kind": kind}
    if is_by_chance:
        among, chance = _names(fault["among"], model), checked_chance("chance", fault["chance"])
        times = {} if is_on_messages else _down_time(fault)
        return {"kind": kind, "among": among, "chance": chance, **times}
    if is_on_messages:
        return {"kind": kind, **_message(fault["link"], fault["message"], model)}
    if kind == "crash":
        model.roster.numbers(fault["device"])
        return {"kind": kind, "device": str(fault["device"]), **_times(fault)}
    groups = list(map(_listed, _listed(fault["groups"])))
    sides_of([numbers_of(group, model) for group in groups], model.roster)
    return {"kind": kind, "groups": [list(map(str, group)) for group in groups], **_times(fault)}


def _check_keys(fault: Mapping[str, Any], kind: str, keys: Fault) -> None:
    example = {"kind": kind, **keys}
    if fault.keys() == example.keys():
        return
    is_timed = kind not in ("loss", "duplicate")
    needed = {key: one for key, one in example.items() if key != "at" or is_timed}
    for key in (*example, *fault):
        if key not in example or (key in needed and key not in fault and key != "until"):
            problem = "needs" if key in example else "has no"
            raise ModelError(f"such a fault {problem} {key!r}. Write it as in {needed}.")


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)


def _names(given: Any, model: Model) -> list[str]:
    names = _listed(given)
    numbers_of(names, model)
    return list(map(str, names))


def numbers_of(names: Iterable[str], model: Model) -> list[int]:
    return [number for name in names for number in model.roster.numbers(name)]


def _message(link: Any, message: Any, model: Model) -> Fault:
    device, port = model.sending_port(str(link))
    if not (to_float(message) >= 1 and to_float(message).is_integer()):
        raise ModelError(f"a link's messages are counted from 1, so there is no {message!r}.")
    return {"link": f"{model.roster.name(device)}.{port}", "message": int(message)}


def _times(fault: Mapping[str, Any]) -> Fault:
    at, until = to_float(fault["at"]), fault.get("until")
    if not 0 <= at < inf:
        raise ModelError(f'"at" must be a time of 0 or more, not {fault["at"]!r}.')
    if until is None or to_float(until) == inf:
        return {"at": at}
    if not to_float(until) > at:
        raise ModelError(
            f'"until" must be a time after {at:g}, not {until!r}. Leave it out for no end.'
        )
    return {"at": at, "until": to_float(until)}


def _down_time(fault: Mapping[str, Any]) -> Fault:
    if not 0 < (down := to_float(fault["down"])) < inf:
        raise ModelError(f'"down" must be a time above 0, not {fault["down"]!r}.')
    times = _times({"at": 0, "until": fault.get("until")})
    return {"down": down} | ({"until": times["until"]} if "until" in times else {})


def describe_fault(fault: Mapping[str, Any]) -> str:
    """A clause, such as "node[1] crashes at 3.2 and restarts at 5"."""
    kind, until = fault["kind"], fault.get("until")
    at = f" at {fault['at']:.10g}" if "at" in fault else ""
    if "down" in fault:
        among, down = ", ".join(fault["among"]), fault["down"]
        return f"{among} may crash for {down:g} after acting, with chance {fault['chance']:g}"
    if kind == "crash":
        end = "" if until is None else f" and restarts at {until:.10g}"
        return f"{fault['device']} crashes{at}{end}"
    if kind == "partition":
        end = "" if until is None else f" and heals at {until:.10g}"
        return f"the network splits into {' | '.join(map(', '.join, fault['groups']))}{at}{end}"
    if kind == "exact":
        return "no message is lost or duplicated by chance"
    fate = "lost" if kind == "loss" else "duplicated"
    if "among" in fault:
        return (
            f"messages among {', '.join(fault['among'])} are {fate} with chance {fault['chance']:g}"
        )
    return f"message {fault['message']} from {fault['link']}{f', sent{at},' * bool(at)} is {fate}"
