"""A condition that was typed in the panel, as a function for `break_at(when=…)`."""

import ast
import builtins
from collections.abc import Callable, Iterator
from typing import Any

from csimnb.notebook.cell_watch import notebook_names
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, suggest

_SELVES = 200  # devices, each of which is asked after every event
_ADVICE = "Change or remove it under Breakpoints."

Condition = Callable[[Simulation], bool]


def at_a_line(typed: str) -> Condition:
    """Return a condition that sees the locals of its line, and that routine's `self`."""
    expression = _Expression(typed)

    def holds(sim: Simulation) -> bool:
        table, position = sim.locals(), sim.position
        own = dict(zip(table["name"], table["value"], strict=True))
        return expression.holds(sim, own | ({"self": sim[position.device]} if position else {}))

    holds.__name__ = typed
    return holds


def after_events(typed: str, sim: Simulation, chosen: str | None) -> Condition:
    """Return a condition whose `self` is the chosen device, or else any that has its variables."""
    expression = _Expression(typed)
    expression.check_names(sim)
    wanted = expression.attributes_of_self
    devices = _selves(sim, wanted, chosen) if "self" in expression.names else []

    def holds(sim: Simulation) -> bool:
        if not devices:
            return expression.holds(sim, {})
        # A routine may have yet to create the variable.
        ready = (one for one in map(sim.__getitem__, devices) if _has(one, wanted))
        return any(expression.holds(sim, {"self": one}) for one in ready)

    whose = f"{devices[0]}{' or another' * (len(devices) > 1)}" if devices else ""
    holds.__name__ = f"{typed}, for {whose}," if devices else typed
    return holds


def _has(device: object, attributes: set[str]) -> bool:
    return all(hasattr(device, name) for name in attributes)


def _selves(sim: Simulation, wanted: set[str], chosen: str | None) -> list[str]:
    def lacking(device: str) -> list[str]:
        kind = sim.type_of(device)
        return sorted(
            name for name in wanted if not hasattr(kind, name) and not sim.may_have(device, name)
        )

    groups = [group for group in sim.blueprint.model.roster.groups if group.size]
    if chosen:
        if missing := lacking(chosen):
            hint = suggest(missing[0], sim.variable_texts(chosen), "variables")
            raise ModelError(f"self is {chosen}, which has no variable {missing[0]!r}. {hint}")
        return [chosen]
    fitting = [group for group in groups if not lacking(group.member(0))]
    if not fitting:
        raise ModelError(f"No device has {' and '.join(f'self.{one}' for one in sorted(wanted))}.")
    if sum(group.size for group in fitting) > _SELVES:
        raise ModelError(f"self could be over {_SELVES} devices. Choose one above the source.")
    return [group.member(at) for group in fitting for at in range(group.size)]


class _Expression:
    def __init__(self, typed: str) -> None:
        try:
            tree = ast.parse(typed, mode="eval")
            self._code = compile(tree, "<condition>", "eval")
        except SyntaxError as error:
            raise ModelError(f"The condition {typed!r} has a SyntaxError: {error.msg}.") from None
        self._typed = typed
        nodes = list(ast.walk(tree))
        self.names = {node.id for node in nodes if isinstance(node, ast.Name)}
        self._bound = set(_bound_in(nodes))
        self.attributes_of_self = {
            node.attr
            for node in nodes
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
        }

    def check_names(self, sim: Simulation) -> None:
        known = {"self", *self._bound, *self._scope(sim), *vars(builtins)}
        if unknown := sorted(self.names - known):
            raise ModelError(
                f"{unknown[0]!r} is no device, and no name in the notebook. For a variable, write "
                f"self.{unknown[0]}. For a local, click its line and give that breakpoint the "
                "condition."
            )

    def holds(self, sim: Simulation, own: dict[str, Any]) -> bool:
        try:
            return bool(eval(self._code, self._scope(sim) | own))
        except Exception as error:
            raise ModelError(
                f"The condition {self._typed!r} failed, not the model: "
                f"{type(error).__name__}: {error}. {_ADVICE}"
            ) from None

    def _scope(self, sim: Simulation) -> dict[str, Any]:
        notebook, devices = notebook_names(), sim.blueprint.model.roster.places
        scope = {name: notebook[name] for name in self.names if name in notebook}
        scope |= {"sim": sim, "CSIM_TIME": lambda: sim.now}
        return scope | {name: sim[name] for name in self.names if name in devices}


def _bound_in(nodes: list[ast.AST]) -> Iterator[str]:
    """The names that comprehensions and lambdas give themselves."""
    for node in nodes:
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
