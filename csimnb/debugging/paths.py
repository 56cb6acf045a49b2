"""What `watch` and `why` are asked about: a device's variable, or a part of one."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from typing import Any, NamedTuple

from csimnb.kernel import Kernel, ModelError, suggest, text, variables_of
from csimnb.model.roster import Roster
from csimnb.source.bytecode import assigned_by
from csimnb.state.hashing import content_hash
from csimnb.state.values import ABSENT, ATOMS, is_constant


class Step(NamedTuple):
    is_attribute: bool
    key: Any

    def __str__(self) -> str:
        return f".{self.key}" if self.is_attribute else f"[{self.key!r}]"

    def take(self, value: Any) -> Any:
        """The part of a value, or ABSENT. Reading must not add a default or fill a cache."""
        try:
            if not self.is_attribute:
                is_dict = isinstance(value, dict)
                return dict.get(value, self.key, ABSENT) if is_dict else value[self.key]
            if isinstance(getattr(type(value), self.key, None), cached_property):
                return vars(value).get(self.key, ABSENT)
            return getattr(value, self.key)
        except Exception:  # a property may fail in any way, and that must not fail the run
            return ABSENT


class Reading(NamedTuple):
    """A path's value at one time. It has changed if the hash has."""

    atom: object  # the value itself, if it cannot change in place
    hash: int
    text: str


class Path(NamedTuple):
    device: str
    number: int
    variable: str
    steps: tuple[Step, ...]

    @classmethod
    def parse(cls, written: str, kernel: Kernel, roster: Roster) -> Path:
        """From text such as "node[3].table[7]"."""
        device, name = split_variable(written)
        variable = re.split(r"[.\[]", name)[0]
        number, steps = roster.number(device), _steps(name.removeprefix(variable), written)
        check_variable(kernel.devices[number], variable)
        return cls(device, number, variable, steps)

    @property
    def name(self) -> str:
        """Without its device."""
        return self.variable + "".join(map(str, self.steps))

    def __str__(self) -> str:
        return f"{self.device}.{self.name}"

    def values(self, kernel: Kernel) -> list[Any]:
        """That of the variable, then of each part on the way."""
        found = [variables_of(kernel.devices[self.number]).get(self.variable, ABSENT)]
        for step in self.steps:
            is_there = found[-1] is not ABSENT
            found.append(kernel.call_outside(step.take, found[-1]) if is_there else ABSENT)
        return found

    def read(self, kernel: Kernel, last: Reading | None = None) -> Reading:
        """The `last` reading itself, if the value has not changed."""
        value = self.values(kernel)[-1]
        if last is not None and value is last.atom:
            return last
        digest = hash_of(value)
        if last is not None and digest == last.hash:
            return last
        shown = "unset" if value is ABSENT else repr(value) if type(value) is str else text(value)
        return Reading(value if type(value) in ATOMS else self, digest, shown[:200])

    def missing_attribute(self, kernel: Kernel) -> str:
        """Words for an attribute that an object on the way now lacks, or "" if none does."""
        values = self.values(kernel)
        for place, step in enumerate(self.steps):
            owner, part = values[place : place + 2]
            is_object = owner is not ABSENT and not is_constant(type(owner))
            if step.is_attribute and part is ABSENT and is_object:
                names = [name for name in dir(owner) if not name.startswith("_")]
                hint = suggest(step.key, names, "attributes")
                holder = self._replace(steps=self.steps[:place])
                return f"{holder} has no attribute {step.key!r} now. {hint}"
        return ""


def hash_of(value: object) -> int:
    """0.0 is no change from 0."""
    if value is ABSENT:
        return 0
    return content_hash(int(value) if isinstance(value, float) and value.is_integer() else value)


def split_variable(written: object) -> tuple[str, str]:
    """The name of the device, and the rest."""
    device, _, variable = str(written).partition(".")
    if not isinstance(written, str) or not device or not variable:
        raise ModelError(f'{written!r} does not name a variable. Write it as "device.variable".')
    return device, variable


def check_variable(device: Any, variable: str) -> None:
    """A variable that a routine has yet to create is good too."""
    variables = variables_of(device)
    if variable not in variables and variable not in assigned_by(type(device)):
        hint = suggest(variable, variables, "variables")
        raise ModelError(f"{device.name} has no variable {variable!r}. {hint}")


def _steps(rest: str, written: str) -> tuple[Step, ...]:
    steps = []
    try:
        node = ast.parse(f"_{rest}", mode="eval").body
        while isinstance(node, ast.Attribute | ast.Subscript):
            if isinstance(node, ast.Attribute):
                steps.append(Step(True, node.attr))
            else:
                steps.append(Step(False, ast.literal_eval(node.slice)))
            node = node.value
        hash(tuple(steps))
        if isinstance(node, ast.Name):
            return tuple(reversed(steps))
    except (SyntaxError, ValueError, TypeError):
        pass
    raise ModelError(
        f"{written!r} is not a path. After the variable, it can have attributes, and keys that "
        "are numbers, quoted texts or tuples of them: \"node[3].table['a'].owner\"."
    )
