"""A simulation's synchrons, resources, stores and statistics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import variables_of
from csimnb.kernel.core.statistics import Statistic
from csimnb.kernel.core.threads import Claim, Thread

if TYPE_CHECKING:
    from csimnb.kernel.primitives.choices import Choices
    from csimnb.kernel.primitives.combinations import Combination
    from csimnb.kernel.primitives.facilities import Facility
    from csimnb.kernel.primitives.holds import Hold
    from csimnb.kernel.primitives.states import State
    from csimnb.kernel.primitives.synchrons import Synchron

DEPTH: Final = 3  # of the lists and dicts in which a variable's facilities are looked for


class Origin:
    """A line at which one device's routines make facilities."""

    def __init__(self, code: object, device: i32, time: float) -> None:
        self.code = code  # keeps its id taken
        self.device = device
        self.time = time
        self.made: i64 = 0
        self.repeats = False  # at different times, so perhaps for each job


class Registry:
    def __init__(self) -> None:
        self.lasting: list[Facility] = []  # those of a line that repeats are left to be freed
        self.origins: dict[tuple[int, int, int], Origin] = {}
        self.repeating: dict[int, None] = {}  # the devices that have such a line
        self.named_synchrons: dict[str, Synchron] = {}
        self.statistics: dict[int, dict[str, Statistic]] = {}  # by device, then name
        self.statistics_since = 0.0
        self.abandoned: dict[Hold, None] = {}  # units whose thread ended without releasing them
        self.claims_of_call: list[Claim] = []  # the open `with` blocks of the running call
        self.victims: dict[Thread, Facility] = {}  # preempted, and about to be interrupted
        self.combinations: dict[object, Combination] = {}  # by their resources
        self.prune_combinations_at = 1000
        self.choices: Choices | None = None
        self.resized: list[tuple[Facility, object]] = []  # between runs, with the new capacity
        self.states: dict[int, dict[str, State]] = {}  # by device, then name

    def add_made_at(self, facility: Facility, frame: Any, now: float) -> Origin:
        """Add a facility that a routine has made."""
        code, offset = (None, -1) if frame is None else (frame.f_code, frame.f_lasti)
        key = id(code), offset, int(facility._device)
        origin = self.origins.get(key)
        if origin is None:
            origin = self.origins[key] = Origin(code, facility._device, now)
        origin.made += 1
        if now == origin.time:
            self.lasting.append(facility)
        elif not origin.repeats:
            origin.repeats = True
            self.repeating[origin.device] = None
        return origin

    def facilities(self, devices: list[Any]) -> list[Facility]:
        """Those that are parts of the model, rather than made for a job and dropped after it."""
        if not self.repeating:
            return self.lasting
        held: dict[Origin, dict[Facility, None]] = {}
        for device in self.repeating:
            for facility, _ in facilities_in(devices[device]):
                origin = facility._origin
                if origin is not None and origin.repeats:
                    held.setdefault(origin, {})[facility] = None
        found = [one for one in self.lasting if one._origin is None or not one._origin.repeats]
        for line, made_there in held.items():
            if len(made_there) == line.made:
                found.extend(made_there)
        return found

    def reset_statistics(self, now: float, devices: list[Any]) -> None:
        self.statistics_since = now
        for by_name in self.statistics.values():
            for statistic in by_name.values():
                statistic.reset(now)
        for states in self.states.values():
            for state in states.values():
                state.reset(now)
        for facility in self.facilities(devices):
            facility._reset_statistics()


def facilities_in(device: Any, depth: int = DEPTH) -> list[tuple[Facility, str]]:
    """The facilities in a device's variables, each with its path, such as "ward.beds[2]"."""
    found: list[tuple[Facility, str]] = []
    for name, value in variables_of(device).items():
        _find(value, f"{device.name}.{name}", depth, found)
    return found


def _find(value: Any, path: str, depth: int, found: list[tuple[Facility, str]]) -> None:
    kind = type(value)
    if hasattr(kind, "_reset_statistics"):
        found.append((value, path))
    elif depth and issubclass(kind, (list, tuple, dict)):
        base: Any = dict if issubclass(kind, dict) else list if issubclass(kind, list) else tuple
        for key, item in dict.items(value) if base is dict else enumerate(base.__iter__(value)):
            if not isinstance(item, (int, float, str)):
                _find(item, f"{path}[{key}]", depth - 1, found)
