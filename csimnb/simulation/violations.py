"""What a check that has failed makes of a stop."""

from __future__ import annotations

from dataclasses import replace

from csimnb.kernel import Kernel, last_task
from csimnb.running.build import Blueprint
from csimnb.simulation.stop import Stop


def after_event(stop: Stop, kernel: Kernel, name: str, answer: object) -> Stop:
    """The stop for an `always` check that gave this answer."""
    task = last_task(kernel)
    after = "" if task is None else f"; the last to run was {kernel.name_of(task)}"
    return _violation(stop, name, answer, after)


def at_end(stop: Stop, blueprint: Blueprint) -> Stop:
    """Ask the `at_end` checks, if this stop is the end of a run."""
    if stop.reason in ("finished", "until", "halt"):
        for name, check in blueprint.model.checks.items():
            if check.at_end:
                try:
                    if answer := check.function(blueprint.simulation()):
                        continue
                except Exception as error:
                    answer = error
                return _violation(stop, name, answer, " at the end")
    return stop


def _violation(stop: Stop, name: str, answer: object, when: str) -> Stop:
    if isinstance(answer, BaseException):
        answer.add_note(
            f"In the check {name!r}, at time {stop.time:.15g}, after event {stop.event_count}."
        )
        raise answer
    broken = f"{name!r} does not hold{when}" + " (the check returned None)" * (answer is None)
    detail = "; ".join(filter(None, [broken, stop.detail]))
    return replace(stop, reason="violation", detail=detail, check=name)
