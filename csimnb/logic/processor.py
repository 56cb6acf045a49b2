"""What a modelling processor does under every protocol.

There are two clocks. Virtual time is the circuit's, in ticks: `lvt` is how far this processor has
got in it. Physical time is the processors' own, in milliseconds: it is csimnb's `CSIM_TIME()`.
"""

from collections.abc import Collection

from csimnb import CSIM_TIME, DELAY, LOG_EVENT, Device
from csimnb.logic.evaluator import Evaluator, Step
from csimnb.logic.events import Agenda, Event, Events
from csimnb.logic.journal import Section
from csimnb.logic.plan import Plan
from csimnb.logic.probe import Probe


class Counts:
    """One processor's statistics. Times are physical."""

    __tracked__ = False

    def __init__(self) -> None:
        self.events_committed = self.events_undone = 0
        self.evaluations_committed = self.evaluations_undone = 0
        self.event_messages = self.null_messages = self.marker_messages = self.anti_messages = 0
        self.peak_saved_states = 0
        self.time_blocked = 0.0
        self.finished_at: float | None = None

    def __repr__(self) -> str:
        return f"<{self.events_committed:,} committed, {self.events_undone:,} undone>"


class Processor(Device):
    """A device that simulates some of a circuit's gates. A subclass adds the coordinator."""

    lvt: int = -1  # local virtual time: that of the latest step, and -1 before the first
    agenda: Agenda
    nets: Evaluator
    busy: bool = False  # in the middle of a step
    counts: Counts
    gate_cost: float
    plan: Plan
    section: Section
    probe: Probe

    def start_up(self) -> None:
        """Thread P."""
        self.coordinate()
        self.counts.finished_at = CSIM_TIME()

    def coordinate(self) -> None:
        """Take steps, in a way that the protocol allows, until the run is over."""
        raise NotImplementedError

    def next_time(self) -> float:
        """The time of the next step, at an event or a clock edge; infinity after the last edge."""
        plan = self.plan
        edge = (self.lvt // plan.period + 1) * plan.period
        event = self.agenda.earliest()
        return edge if edge < event and edge <= plan.end else event

    def dequeue(self, time: float) -> Collection[Event]:
        """Move LVT on to the time of the next step, and take that step's events."""
        time = int(time)
        self.set_lvt(time)
        if time % self.plan.period == 0:
            self.agenda.add(self.nets.stimuli(time))
        events = self.agenda.pop(time)
        self.log_events("P", "dequeue", events)
        return events

    def process(self, events: Collection[Event]) -> Step:
        """Evaluate the gates that the events reach, which takes physical time."""
        step = self.nets.evaluate(self.lvt, events)
        self.busy = True
        DELAY(step.evaluations * self.gate_cost)
        self.busy = False
        self.enqueue("P", step.produced)
        return step

    def commit(self, step: Step) -> None:
        """Add a step to the results, for good."""
        counts = self.counts
        counts.events_committed += len(step.produced)
        counts.evaluations_committed += step.evaluations
        self.probe.add(step.produced)
        if step.outputs:
            self.probe.outputs[self.name] += step.outputs

    def committed_until(self) -> float:
        """The virtual time up to which its nets' waveforms are final."""
        return self.lvt

    def enqueue(self, thread: str, events: Collection[Event]) -> None:
        self.agenda.add(events)
        self.log_events(thread, "enqueue", events)

    def set_lvt(self, time: int) -> None:
        self.lvt = time
        self.section.write("P", "P", None, "LVT", time)

    def log_events(self, thread: str, topic: str, events: Collection[Event]) -> None:
        if events:
            self.log(thread, topic, Events(self.plan, events))

    def log(self, thread: str, topic: str, value: object) -> None:
        """Note an internal event, both for the debugger and in the cause-effect program."""
        LOG_EVENT(topic, value)
        self.section.write(thread, "E", None, topic, value)
