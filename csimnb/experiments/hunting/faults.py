"""`Faults`: what a model is meant to survive, and drawing one run's faults from that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import floor, inf, log10
from random import Random

from csimnb.experiments.notices import checked_time
from csimnb.model.faults import Fault, numbers_of
from csimnb.model.links import checked_chance
from csimnb.model.model import Model
from csimnb.wording import ModelError

Names = str | Sequence[str]

_MOST_OUTAGES = 20  # of each kind, in one run
_MOST_CHANCE = 0.5  # of a crash, after each event; at 1, nothing would ever get done
_MOST_INSTANTS = 1000
_STRETCH = 10  # recovery from one fault can take so many times as long as the whole plain run


@dataclass(frozen=True)
class Faults:
    """What `hunt` may do to a model: `Faults(crash="node", partition="node", loss=0.05)`.

    `crash` names the devices that may crash and restart, and `partition` those that may be split
    in two for a while. Each is a device's or a group's name, or a list of names. `loss` and
    `duplicate` are chances for each message on the links `among` some devices: by default, those
    just named, or else all. Every crash and partition is over by the time `by`: by default three
    quarters of the hunt's `until`, so that the model has time to recover.
    """

    crash: Names = ()
    partition: Names = ()
    loss: float = 0
    duplicate: float = 0
    among: Names = ()
    by: float | None = None

    def __post_init__(self) -> None:
        for field in ("crash", "partition", "among"):
            if not isinstance(names := getattr(self, field), str | list | tuple | None):
                raise ModelError(
                    f'{field} takes a name, such as "node", or a list of names, not {names!r}.'
                )
        checked_chance("loss", self.loss)
        checked_chance("duplicate", self.duplicate)
        if self.by is not None:
            checked_time(self.by, "by")

    def clauses(self) -> list[str]:
        """Words for each kind of fault."""
        told = {
            f"crashes of {', '.join(_listed(self.crash))}": self.crash,
            f"partitions of {', '.join(_listed(self.partition))}": self.partition,
            f"{100 * self.loss:g}% loss": self.loss,
            f"{100 * self.duplicate:g}% duplication": self.duplicate,
        }
        return [words for words, given in told.items() if given]


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


class Injector:
    """Draws the faults of each run. `times` are those of the plain run's events.

    No one dose finds every bug. So each run has only some of the kinds, and its own length of
    outage, and enough of them to fill up to half its time. They fall where events are dense.
    """

    def __init__(self, faults: Faults, model: Model, times: list[float], until: float) -> None:
        self.crashing = _devices(_listed(faults.crash), model)
        self.splitting = _devices(_listed(faults.partition), model)
        if len(self.splitting) == 1:
            raise ModelError(
                f"A partition needs two or more devices, and has only {self.splitting[0]}. List "
                "those on both sides."
            )
        self.chances = _chances(faults, model)
        self.end = 0.75 * until if faults.by is None else float(faults.by)
        instants = sorted({0.0, *(time for time in times if time < self.end)})
        if self.end < inf or len(instants) == 1:
            instants.append(self.end if 0 < self.end < inf else 1.0)
        gaps = sorted(later - time for time, later in pairwise(instants))
        self.gap = gaps[(len(gaps) - 1) // 2]
        self.digits = 1 - floor(log10(self.gap))  # so that an account has no long numbers
        self.most = min(_MOST_OUTAGES, 2 + len(instants) // 4)
        self.instants = [*instants[: -1 : 1 + len(instants) // _MOST_INSTANTS], instants[-1]]
        self.kinds = ["crash"] * bool(self.crashing) + ["partition"] * bool(self.splitting)
        self.kinds += self.chances

    def draw(self, seed: int) -> list[Fault]:
        if not self.kinds:
            return []
        random = Random(repr(("faults", seed)))
        faults = []
        for kind in [kind for kind in self.kinds if random.random() < 2 / 3] or self.kinds:
            if kind in self.chances:
                faults.append(self.chances[kind])
            elif kind == "crash" and random.random() < 1 / 2:
                faults += self._brief_crashes(random)
            else:
                for at, until in self._outages(random):
                    whom = self._crash(random) if kind == "crash" else self._partition(random)
                    faults.append({"kind": kind, **whom, "at": at, "until": until})
        return faults

    def _brief_crashes(self, random: Random) -> Iterator[Fault]:
        """A device that restarts at once misses few messages, so this tests what it forgets."""
        chance = _on_any_scale(random, 1 / self.most, 1) * _MOST_CHANCE
        fault = {"kind": "crash", "among": self.crashing, "chance": chance}
        # They must end, or the messages of each restart could bring about further crashes for ever.
        if end := min(self.end, self.instants[-1] * _STRETCH):
            yield fault | {"down": 10.0**-self.digits, "until": end}

    def _outages(self, random: Random) -> Iterator[tuple[float, float]]:
        instants = self.instants
        stretch = _on_any_scale(random, 1, _STRETCH) if self.end == inf else 1
        span = instants[-1] * stretch
        length = _on_any_scale(random, self.gap / 2, span)
        for _ in range(random.randint(1, min(self.most, 1 + int(span / length / 2)))):
            place = random.randrange(len(instants) - 1)
            at = random.uniform(instants[place], instants[place + 1])
            at = round(at * random.choice([1, stretch]), self.digits)
            until = round(at + length * random.uniform(0.6, 1.4), self.digits)
            if at < (until := min(until, self.end)):
                yield at, until

    def _crash(self, random: Random) -> Fault:
        return {"device": random.choice(self.crashing)}

    def _partition(self, random: Random) -> Fault:
        everyone = self.splitting
        apart = set(random.sample(everyone, random.randint(1, len(everyone) // 2)))
        return {
            "groups": [
                [one for one in everyone if (one in apart) is side] for side in (True, False)
            ]
        }


def _on_any_scale(random: Random, least: float, most: float) -> float:
    """A draw whose logarithm is uniform."""
    return float(least * (most / least) ** random.random())


def _devices(names: list[str], model: Model) -> list[str]:
    return list(map(model.roster.name, dict.fromkeys(numbers_of(names, model))))


def _chances(faults: Faults, model: Model) -> dict[str, Fault]:
    named = list(dict.fromkeys(_listed(faults.crash) + _listed(faults.partition)))
    among = _listed(faults.among) or named or [group.name for group in model.roster.groups]
    inside = set(numbers_of(among, model))
    chances = {"loss": float(faults.loss), "duplicate": float(faults.duplicate)}
    is_linked = any(link.source in inside and link.target in inside for link in model.links)
    if any(chances.values()) and not is_linked:
        raise ModelError(
            f"No link has both ends among {', '.join(among)}, so no message could be lost or "
            "duplicated. Name the devices at both ends with Faults(…, among=[…])."
        )
    return {
        kind: {"kind": kind, "among": among, "chance": chance}
        for kind, chance in chances.items()
        if chance
    }
