"""The methods of `Simulation` that show its state: tables, devices, the trace and stacks."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

from csimnb.debugging.frames import Position, position_of
from csimnb.kernel import ModelError, recorder_of, suggest, whole
from csimnb.simulation.stop import Stop
from csimnb.simulation.table_property import Table, tables_of

if TYPE_CHECKING:
    from pandas import DataFrame

    from csimnb.trace import Trace

from csimnb.simulation.base import SimulationBase


class Looking(SimulationBase):
    devices = Table(
        "tables", "A row for each device: its type, its standing threads and their stacks."
    )
    variables = Table("tables", "A row for each shared variable of each device.")
    threads = Table("tables", "A row for each standing thread, and each armed trigger or call.")
    events = Table("tables", "A row for each pending event, in the order they will run.")
    links = Table("tables", "A row for each direction of a link, with its statistics.")
    messages = Table("tables", "A row for each message that is in flight or waits at a port.")
    synchrons = Table("tables", "A row for each synchron: who waits, and the resumes queued.")
    resources = Table("tables", "A row for each Resource, Store and Container, with statistics.")
    stats = Table("statistics", "A row for each TALLY and LEVEL.")
    thread_counts = Table("statistics", "A row for each change in a type's standing threads.")
    thread_summary = Table("statistics", "A row for each device type: what its threads cost.")

    @property
    def trace(self) -> Trace:
        """The history so far: sends, receives, changes, blocks, wakes and logged events."""
        run, recorder = self._run, recorder_of(self.kernel)
        state = (recorder, recorder and recorder.total, self.now)
        if run.last_trace is None or run.last_trace[0] != state:
            run.last_trace = None  # so that two are never held at once
            run.last_trace = (state, self.recent_trace(None))
        return run.last_trace[1]

    def recent_trace(self, records: int | None) -> Trace:
        """The last so many records of `trace`. It costs only those."""
        from csimnb.simulation.history import trace_of

        recorder = recorder_of(self.kernel)
        if recorder is None:
            raise ModelError(
                "This simulation keeps no history. Make it with Simulation(model, record=True)."
            )
        return trace_of(recorder, records)

    def __getitem__(self, name: str) -> Any:
        """The live device of this name, or a list of those that `add_many` gave this name.

        Going back makes new devices, so ask again afterwards.
        """
        run = self._run
        place = run.places.get(name)  # checks ask after every event, so this must be quick
        if place is None:
            place = run.places[name] = self.blueprint.model.roster.place_of(name)
        if not run.busy and not run.kernel.closed:
            for device in range(place.start, place.stop) if type(place) is slice else [place]:
                run.journal.track_device(run.kernel, device)
        return run.kernel.devices[place]

    def __iter__(self) -> Iterator[str]:
        """The devices' names."""
        return self.blueprint.model.roster.names()

    def _ipython_key_completions_(self) -> list[str]:
        return [group.member(0) for group in self.blueprint.model.roster.groups[:1000]]

    def table(self, name: str, most: int | None = None, device: str | None = None) -> DataFrame:
        """A table, such as "threads", cut to `most` rows or to one device. It costs only those."""
        tables = tables_of(type(self))
        if name not in tables:
            raise ModelError(f"There is no table {name!r}. {suggest(name, tables, 'tables')}")
        most = None if most is None else whole(most, "most", 0)
        if tables[name].module == "tables":
            from csimnb.simulation.tables import table

            return table(self.kernel, name, most, None if device is None else self._number(device))
        make = getattr(import_module(f"csimnb.simulation.{tables[name].module}"), name)
        found: DataFrame = make(self.kernel, most if device is None else None)
        if device is None:
            return found
        if "device" not in found:
            raise ModelError(f"The rows of {name} are not about devices, so it takes no device.")
        self._number(device)
        return found[found.device == device].iloc[:most].reset_index(drop=True)

    @property
    def last_stop(self) -> Stop | None:
        """What the last run, step or move back returned; None at first, and after an error."""
        return self._run.last_stop

    @property
    def error(self) -> BaseException | None:
        """The exception with which a routine has failed, if one has."""
        return self._run.error

    @property
    def position(self) -> Position | None:
        """The line that is paused or has failed, or where the last routine blocked or ended."""
        return position_of(self.kernel)

    def stack(
        self, device: str | None = None, routine: str | None = None, thread: int | None = None
    ) -> DataFrame:
        """A row for each frame of the paused, failing or last-run routine, outermost first.

        `device` and `routine` choose another standing thread, and `thread` one of several such:
        0 is the oldest, and -1 the newest.
        """
        from csimnb.debugging.inspection import choose, stack

        whose = None if device is None else self._number(device)
        return stack(self.kernel, choose(self.kernel, whose, routine, thread))

    def locals(
        self,
        device: str | None = None,
        routine: str | None = None,
        thread: int | None = None,
        frame: int | None = None,
    ) -> DataFrame:
        """The local variables of a thread chosen as in `stack`, in its innermost function.

        `frame` chooses another row of its stack.
        """
        from csimnb.debugging.inspection import choose, local_variables

        whose = None if device is None else self._number(device)
        return local_variables(self.kernel, choose(self.kernel, whose, routine, thread), frame)

    @property
    def output(self) -> list[tuple[int, str]]:
        """(event_count, text) for each event that has printed; the last 10,000 of them."""
        return list(self._run.printed)

    @property
    def echo(self) -> bool:
        """Whether what the model prints appears as usual, besides going to `output`."""
        return self._run.echo

    @echo.setter
    def echo(self, echo: bool) -> None:
        self._run.echo = bool(echo)
