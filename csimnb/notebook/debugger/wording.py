"""What the line under the slider says. Its advice is about the panel's buttons, not about code."""

import re

from csimnb.notebook.debugger.player import Player
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.stop import Stop

_EVENTS = {"arrival": "a message reaches {}", "timeout": "{}.{} times out", "fault": "a fault"}
_CALL = re.compile(r"(\. )?(?:[Uu]se |go )?(?:sim\.)?\b(reset|back)\(\)(?: it)?")
_IDLE = ("RECEIVE", "get")  # how the waits of a thread that has run out of work begin


def sentence(player: Player) -> tuple[str, str]:
    """Return the class of the status line, and what it says."""
    sim, stop = player.simulation, player.simulation.last_stop
    if player.problem:
        return "alarm", _CALL.sub(_button, player.problem)
    if sim.error is not None:
        notes = " ".join(getattr(sim.error, "__notes__", ())[-1:])
        advice = "Press Back to go to just before it."
        return "alarm", f"{type(sim.error).__name__}: {sim.error}. {notes} {advice}"
    if player.playing:
        return "", "Playing…"
    if stop is not None and stop.reason in ("deadlock", "livelock", "violation"):
        return "alarm", str(stop)
    if stop is None or not (stop.event_count or stop.detail or stop.time):
        return "", "Ready. Step or play, or click a line of source to set a breakpoint."
    return ("warning", f"{stuck} {stop}") if (stuck := _stuck(stop)) else ("", str(stop))


def _button(call: re.Match[str]) -> str:
    return f"{'. Press' if call[1] else 'press'} {call[2].title()}"


def _stuck(stop: Stop) -> str:
    """A sentence on those whom a finished run has left waiting for more than new work."""
    stuck = [one for one in stop.waiting if not one.waiting_for.startswith(_IDLE)]
    if stop.reason != "finished" or not stuck:
        return ""
    others = f", like {len(stuck) - 1:,} more" * (len(stuck) > 1)
    return f"{stuck[0].device}.{stuck[0].routine} is stuck in {stuck[0].waiting_for}{others}."


def coming(sim: Simulation) -> str:
    """Return the next event, and those that tie with it, as a race is often hidden there."""
    position = sim.position
    if position is not None and position.state == "paused":
        return ""
    events = sim.table("events", most=4)[["time", "device", "routine", "kind"]]
    rows = events.to_numpy(object).tolist()
    tied = [
        _EVENTS.get(kind, "{}.{}").format(device, routine)
        for time, device, routine, kind in rows
        if time == rows[0][0]
    ]
    if not tied:
        return ""
    when = "in this instant" if rows[0][0] == sim.now else f"at {rows[0][0]:.10g}"
    return f"Next, {when}: {', then '.join(tied[:3])}{', …' if len(tied) > 3 else '.'}"


class Warnings:
    """Tells of what has gone stale in the notebook, whose `names` these are, since it was made."""

    def __init__(self, sim: Simulation, names: dict[str, object]) -> None:
        self._sim, self._names = sim, names
        self._its_names = [key for key, value in names.items() if value is sim and key[0] != "_"]

    def sentences(self) -> list[str]:
        """Return the warnings that apply now."""
        found = [
            f"{name} is now another simulation, and this panel still runs the old one. "
            f"Run debug({name}) for the new one."
            for name in self._its_names
            if isinstance(now := self._names.get(name), Simulation) and now is not self._sim
        ]
        if outdated := ", ".join(self._sim.outdated):
            found.append(
                f"The definition of {outdated} has changed. Reset starts again with the new one."
            )
        return found
