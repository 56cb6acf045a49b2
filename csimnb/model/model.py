"""Model: which devices there are, with which values, and how they are linked."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from inspect import isfunction
from math import inf
from numbers import Number
from random import Random
from typing import Any

from csimnb.kernel import ModelError, count_of, suggest
from csimnb.model import capacities, shapes
from csimnb.model.device import Device, declared_variables, latest
from csimnb.model.invariants import Check, checked
from csimnb.model.links import KEYWORDS, Link, checked_settings
from csimnb.model.roster import ByIndex, Group, Roster

MAX_DEVICES = 50_000_000
_NAME = re.compile(r"[^\s./\[\]]+")
_PORT = re.compile(r"[^\s.]+")


class each:
    """A value that differs by index: `model.add_many("node", Node, 8, speed=each(lambda i: i))`."""

    def __init__(self, function: Callable[[int], Any]) -> None:
        if not callable(function):
            raise ModelError("each takes a function of the index, as in each(lambda i: speeds[i]).")
        self.function = function


class Model:
    """A definition of devices and links. It holds no run state: `Simulation(model)` runs it.

    model = Model()
    model.add("source", Source, mean_gap=1.5)
    model.add("server", Server)
    model.connect("source.out", "server.in", queue=4)
    """

    def __init__(self) -> None:
        self.roster = Roster()
        self.links: list[Link] = []
        self.checks: dict[str, Check] = {}
        self._modules: set[str] = set()
        self._exposed: dict[str, tuple[int, str]] = {}  # what this model offers as a module
        self._module_ports: dict[str, tuple[int, str]] = {}  # what its own modules offer

    def add(self, name: str, kind: type[Device] | Model, /, **variables: Any) -> None:
        """Add a device of a type, with values for its variables; or another Model, as a module.

        A module's devices are named `name/device`, and its values are as in `with_values`.
        """
        self._check_name(name)
        if isinstance(kind, Model):
            self._add_module(name, kind.with_values(variables))
        else:
            self._add_group(name, kind, 1, False, variables)

    def add_many(
        self, name: str, kind: type[Device] | Model | each, count: int, /, **variables: Any
    ) -> None:
        """Add `name[0]` … `name[count-1]`. `each(lambda i: …)` gives a value by index.

        For modules, `kind` is a Model, or `each` of a function that returns one.
        """
        self._check_name(name)
        if not hasattr(count, "__index__") or not 0 <= count <= MAX_DEVICES - self.roster.size:
            raise ModelError(
                f"{name}: the count must be a whole number, and a model can have up to "
                f"{MAX_DEVICES:,} devices; got {count!r}."
            )
        if not isinstance(kind, Model | each):
            self._add_group(name, kind, operator.index(count), True, variables)
            return
        modules = []
        for index in range(count):
            module = _pick(kind, index)
            if not isinstance(module, Model):
                raise ModelError(f"{name}: each(…) in place of a type must give a Model.")
            modules.append(module.with_values({k: _pick(v, index) for k, v in variables.items()}))
        self._modules.add(name)
        for index, module in enumerate(modules):
            self._add_module(f"{name}[{index}]", module)

    def connect(
        self,
        source: str,
        target: str,
        direction: str = "smplx",
        queue: float = inf,
        rate: float = inf,
        overhead: float = 0,
        latency: float | Callable[[Random], float] = 0,
        *,
        loss: float = 0,
        duplicate: float = 0,
        ordered: bool = True,
        buffer: float = inf,
    ) -> None:
        """Link two ports, each written "device.port". A port has one link.

        `direction` is smplx (one way), fdplx (both, independently) or hdplx (both, in turn). A
        message holds one of `queue` places until it is received, occupies the link for
        `overhead + length / rate`, and arrives `latency` after that. The latency may be a function
        of a `random.Random`, which is drawn for each message.

        `loss` and `duplicate` are the chances that a message is lost, or arrives twice. Unless they
        are `ordered`, messages may overtake. `buffer` messages can wait for the link while it is
        occupied, and a further one is dropped.
        """
        place = f"The link {source} → {target}"
        start, end = self._port(source), self._port(target)
        faults = loss, duplicate, ordered, buffer
        settings = checked_settings(place, direction, queue, rate, overhead, latency, *faults)
        if buffer != inf and rate == inf and not overhead:
            raise ModelError(
                f"{place} takes no time to send a message, so its buffer would never fill. Give it "
                "a rate; or, to limit the messages that have not been received, a queue."
            )
        if start == end:
            raise ModelError(f"{place} joins a port to itself. Use two ports.")
        for port in (start, end):
            self._check_free(port)
        self._add_link(Link._make((*start, *end, *settings)))

    def connect_ring(self, name: str, /, **link: Any) -> None:
        """Link each `name[i].next` to `name[i+1].previous`, and the last to the first."""
        self._connect_all(name, shapes.ring(self._count(name)), link)

    def connect_mesh(self, name: str, columns: int, /, wrap: bool = False, **link: Any) -> None:
        """Link `name[…]`, row by row, as a grid with ports north, south, east and west.

        With `wrap` it is a torus. The links are fdplx unless `direction` is given.
        """
        pairs = shapes.mesh(self._count(name), columns, wrap)
        self._connect_all(name, pairs, {"direction": "fdplx", **link})

    def connect_graph(self, name: str, graph: Any, /, **link: Any) -> None:
        """Link `name[…]` as a networkx graph; `name[i]` is node i, or else the i-th node.

        A port is named after the device at its far end. An undirected edge is fdplx. A directed
        one is smplx, and its far port is "from:" and the sender's name. An edge's own attributes
        (such as rate, latency and loss) override those given here.
        """
        if not hasattr(graph, "is_directed"):
            raise ModelError(f"{graph!r} is not a networkx graph.")
        link.setdefault("direction", "smplx" if graph.is_directed() else "fdplx")
        self._connect_all(name, shapes.graph(name, self._count(name), graph), link)

    def expose(self, name: str, port: str) -> None:
        """Offer "device.port" as port `name` of this model, for when it is added as a module."""
        if not _PORT.fullmatch(str(name)) or name in self._exposed:
            raise ModelError(f"Cannot expose {name!r}: use a new name, with no dot or space.")
        inner = self._port(port)
        self._check_free(inner)
        self._exposed[name] = inner

    def always(self, name: str, check: Callable[[Any], object]) -> None:
        """Require `check(sim)` to be true after every event, or the run stops as a "violation".

            model.always("in stock", lambda sim: sim["shop"].stock >= 0)

        A check replaces an earlier one of the same name.
        """
        self.checks[name] = checked("always", name, check)

    def at_end(self, name: str, check: Callable[[Any], object]) -> None:
        """Require `check(sim)` to be true when a run finishes, halts or reaches its `until`."""
        self.checks[name] = checked("at_end", name, check)

    def with_values(self, values: Mapping[str, Any]) -> Model:
        """A copy with some values changed: `model.with_values({"source.mean_gap": 2})`.

        "node.speed" sets every device of an `add_many`, "node[3].speed" one of them,
        "source.out.rate" a setting of that port's link, "node.*.loss" that of all a group's links,
        and "ward.beds.capacity" the capacity of a Resource, Store or Container.
        """
        model = self.copy()
        if values:  # the copy's own, since _set_variable changes them in place
            groups = model.roster.groups
            groups[:] = [group._replace(exceptions=group.exceptions.copy()) for group in groups]
        for key, value in values.items():
            model._set(key, value)
        return model

    def sending_port(self, written: str) -> tuple[int, str]:
        """The device's number and the port's name in "device.port", which a link must leave by."""
        port = self._port(written)
        place = self._link_at(*port)
        if place is None:
            ports = (
                f"{self.roster.name(port[0])}.{name}"
                for name, at in self._linked.items()
                if port[0] in at
            )
            raise ModelError(f"{written} has no link. {suggest(written, ports, 'linked ports')}")
        link = self.links[place]
        if link.direction == "smplx" and port != link[:2]:
            source = f"{self.roster.name(link.source)}.{link.out_port}"
            raise ModelError(f"{written} only receives. Name its link by the sender, {source}.")
        return port

    def copy(self) -> Model:
        """A model like this one, which can be changed without changing it."""
        model = Model()
        vars(model).update({name: getattr(self, name).copy() for name in vars(model)})
        return model

    def __repr__(self) -> str:
        kinds: Counter[str] = Counter()
        for group in self.roster.groups:
            kinds[group.kind.__name__] += group.size
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no devices"
        return f"<Model: {listed}; {count_of(len(self.links), 'link')}>"

    def _check_name(self, name: str) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ModelError(
                f"{name!r} cannot name a device. The name comes first, as a string with no space, "
                'dot, slash or bracket: model.add("server", Server).'
            )
        if name in self.roster.places or name in self._modules:
            raise ModelError(f"The model already has {name!r}. Choose another name.")

    def _add_group(
        self, name: str, kind: Any, size: int, indexed: bool, variables: dict[str, Any]
    ) -> None:
        if not (isinstance(kind, type) and issubclass(kind, Device)):
            raise ModelError(
                f"{name}: {kind!r} is not a device type. Pass a subclass of Device itself, with "
                "no quotes or parentheses."
            )
        check_declared(name, latest(kind), variables)
        values = {variable: _spread(value, size) for variable, value in variables.items()}
        _check_not_a_capacity(name, kind, variables)
        self.roster.add(Group(name, kind, size, indexed, values))

    def _add_module(self, name: str, module: Model) -> None:
        first = self.roster.size
        self._modules.add(name)
        for group in module.roster.groups:
            self.roster.add(capacities.unshared(group)._replace(name=f"{name}/{group.name}"))
        for link in module.links:
            self._add_link(link._replace(source=first + link.source, target=first + link.target))
        for alias, (device, port) in module._exposed.items():
            self._module_ports[f"{name}.{alias}"] = (first + device, port)
        for title, check in module.checks.items():
            self.checks[f"{name}/{title}"] = check.in_module(name)

    def _add_link(self, link: Link) -> None:
        _note_ends(self._linked, link, len(self.links))
        self.links.append(link)

    @cached_property
    def _linked(self) -> dict[str, dict[int, int]]:
        """The place in `links` of each port's link, by port and device. A copy starts without."""
        places: dict[str, dict[int, int]] = {}
        for place, link in enumerate(self.links):
            _note_ends(places, link, place)
        return places

    def _link_at(self, device: int, port: str) -> int | None:
        return self._linked.get(port, {}).get(device)

    def _port(self, written: str) -> tuple[int, str]:
        if written in self._module_ports:
            return self._module_ports[written]
        device, _, port = str(written).rpartition(".")
        if not device or not _PORT.fullmatch(port):
            raise ModelError(f'{written!r} is not a port. Write it as "device.port".')
        if device in self._modules:
            known = (name for name in self._module_ports if name.startswith(device))
            raise ModelError(
                f"The module {device!r} exposes no port {port!r}. "
                f"{suggest(written, known, 'exposed ports')} Expose one with expose(name, port)."
            )
        return self.roster.number(device), port

    def _check_free(self, port: tuple[int, str]) -> None:
        if (place := self._link_at(*port)) is not None:
            link = self.links[place]
            ends = [(link.source, link.out_port), (link.target, link.in_port)]
            device, far_port = ends[ends[0] == port]
            raise ModelError(
                f"{self.roster.name(port[0])}.{port[1]} is already linked, to "
                f"{self.roster.name(device)}.{far_port}. A port has one link, so name another "
                "port. A device can wait on several with RECEIVE_ANY."
            )

    def _count(self, name: str) -> int:
        if name in self._modules:
            count = 0
            while f"{name}[{count}]" in self._modules:
                count += 1
            return count
        groups, place = self.roster.groups, self.roster.places.get(name)
        if place is None or not groups[place].indexed:
            hint = suggest(name, (group.name for group in groups if group.indexed), "groups")
            raise ModelError(f"{name!r} is not a group made by add_many. {hint}")
        return groups[place].size

    def _connect_all(self, name: str, edges: Iterable[shapes.Edge], link: dict[str, Any]) -> None:
        for setting in link.keys() - set(KEYWORDS):
            hint = suggest(setting, KEYWORDS, "settings")
            raise ModelError(f"A link has no setting {setting!r}. {hint}")
        before = len(self.links)
        first = None if name in self._modules else self.roster.firsts[self.roster.places[name]]
        usual = None  # the settings of a link with none of its own, once `connect` has checked them
        try:
            for source, out_port, target, in_port, own in edges:
                if usual and not own and first is not None and source != target:
                    start, end = (first + source, out_port), (first + target, in_port)
                    self._check_free(start)
                    self._check_free(end)
                    self._add_link(Link._make(start + end + usual))
                    continue
                ends = f"{name}[{source}].{out_port}", f"{name}[{target}].{in_port}"
                self.connect(*ends, **{**link, **own})
                usual = usual if own else self.links[-1][4:]
        except ModelError:
            del self.links[before:]
            vars(self).pop("_linked", None)
            raise

    def _set(self, key: str, value: Any) -> None:
        owner, _, variable = str(key).rpartition(".")
        if not owner:
            raise ModelError(f'{key!r} does not say whose value it is. Write "device.{key}".')
        if "." not in owner:
            self._set_variable(owner, variable, value)
        elif variable == "capacity":
            self._set_capacity(owner, value)
        else:
            self._set_link(owner, variable, value)

    def _declaring(self, owner: str, variable: str) -> tuple[int, int | None]:
        """The place of the owner's group, and its index there unless it is the whole group."""
        place, index = self.roster.places.get(owner), None
        if place is None:
            place, index = self.roster.locate(self.roster.number(owner))
        check_declared(owner, latest(self.roster.groups[place].kind), [variable])
        return place, index

    def _set_capacity(self, written: str, value: Any) -> None:
        owner, _, variable = written.rpartition(".")
        place, index = self._declaring(owner, variable)
        members = range(self.roster.groups[place].size) if index is None else [index]
        capacities.resize(self.roster, place, variable, {i: _pick(value, i) for i in members})

    def _set_variable(self, owner: str, variable: str, value: Any) -> None:
        place, index = self._declaring(owner, variable)
        group = self.roster.groups[place]
        _check_not_a_capacity(owner, group.kind, {variable: value})
        exceptions = group.exceptions
        if index is not None:
            exceptions[index] = {**exceptions.get(index, {}), variable: _pick(value, index)}
            return
        for member, own in exceptions.items():
            exceptions[member] = {name: kept for name, kept in own.items() if name != variable}
        values = {**group.values, variable: _spread(value, group.size)}
        self.roster.groups[place] = group._replace(values=values)

    def _set_link(self, written: str, setting: str, value: Any) -> None:
        places = self._links_of(written)
        if not places:
            raise ModelError(f"{written} has no link, so it has no {setting}.")
        if setting not in KEYWORDS:
            hint = suggest(setting, KEYWORDS, "settings")
            raise ModelError(f"The link of {written} has no setting {setting!r}. {hint}")
        for place in places:
            link = self.links[place]
            keywords = {**link.keywords(), setting: value}
            settings = checked_settings(f"The link of {written}", *keywords.values())
            self.links[place] = Link._make((*link[:4], *settings))

    def _links_of(self, written: str) -> set[int]:
        """Their places. A group stands for each of its devices, and `*` for each port."""
        owner, _, port = written.rpartition(".")
        if port != "*" and owner not in self.roster.places:
            place = self._link_at(*self._port(written))
            return set() if place is None else {place}
        devices = set(self.roster.numbers(owner))
        ends = self._linked.values() if port == "*" else [self._linked.get(port, {})]
        return {places[device] for places in ends for device in devices.intersection(places)}


def _note_ends(places: dict[str, dict[int, int]], link: Link, place: int) -> None:
    places.setdefault(link.out_port, {})[link.source] = place
    places.setdefault(link.in_port, {})[link.target] = place


def check_declared(device: str, kind: type[Device], names: Iterable[str]) -> None:
    declared = declared_variables(kind) if names else {}
    for name in names:
        if name not in declared and isfunction(getattr(kind, name, None)):
            raise ModelError(
                f"{device}: {kind.__name__}.{name} is a routine, not a variable. For a variable "
                f"that holds a function, declare `{name} = None`, and give the function here."
            )
        if name not in declared:
            raise ModelError(
                f"{device}: {kind.__name__} declares no variable {name!r}. "
                f"{suggest(name, declared, 'variables')} Declare it as a class attribute."
            )


def _check_not_a_capacity(device: str, kind: type[Device], values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        default = getattr(latest(kind), name, None)
        if isinstance(value, Number) and isinstance(default, capacities.HAS_CAPACITY):
            facility = type(default).__name__
            raise ModelError(
                f"{device}.{name} is a {facility}, not a number. Give it {facility}({value}); or, "
                f'in with_values and sweep, set "{device}.{name}.capacity".'
            )


def _pick(value: Any, index: int) -> Any:
    return value.function(index) if isinstance(value, each) else value


def _spread(value: Any, size: int) -> Any:
    # At once, so that the model stays what it was when the function's variables change.
    return ByIndex(list(map(value.function, range(size)))) if isinstance(value, each) else value
