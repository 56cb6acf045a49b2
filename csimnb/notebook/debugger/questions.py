"""The pages that take a question: a thread's stack, and why a variable changed."""

import traceback
from itertools import islice

import ipywidgets as widgets

from csimnb.notebook.cell_watch import cell_of
from csimnb.notebook.debugger.following import Followed
from csimnb.notebook.debugger.player import Player
from csimnb.notebook.debugger.tables import ROWS, Sight, page, plain_table
from csimnb.notebook.markup import (
    Picker,
    bar,
    button,
    note,
    preformatted,
    show,
    styled,
)
from csimnb.simulation.simulation import Simulation
from csimnb.source.files import is_machinery
from csimnb.wording import ModelError


class StackPage:
    """The frames and local variables of a thread of the device in view, and any traceback.

    Until one is chosen, it is the thread whose line the source marks.
    """

    def __init__(self, player: Player, followed: Followed) -> None:
        self._sim, self._followed = player.simulation, followed
        self._subject: object = None
        self.threads = Picker("Thread", lambda _thread: player.changed())
        self.frames = Picker("Frame", lambda _frame: player.changed())
        self.body = widgets.HTML()
        self._bar = bar(self.threads, self.frames)
        self.widget = page(self._bar, self.body)

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""
        sim, device = self._sim, sight.device
        standing = sim.table("threads", most=ROWS, device=device).query("kind == 'thread'")
        threads = [f"{row.routine}: {row.waiting_for}" for row in standing.itertuples()]
        followed, subject = self._followed, (device, self._followed.name)
        default = followed.name if followed.is_in_view else f"choose a thread of {device}"
        self._offer(self.threads, default, threads, subject != self._subject)
        self._subject, thread = subject, self.threads.value
        if thread is None and followed.is_in_view:
            thread = followed.place
        stack = sim.stack(device, thread=thread)
        self._offer(self.frames, "choose a frame", list(stack.function), False)
        failure = "" if sim.error is None else f'<div class="bad">{_traceback(sim.error)}</div>'
        if stack.empty:
            self.body.value = failure + note(f"{device} has no thread standing.")
            return
        names = sim.locals(device, thread=thread, frame=self.frames.value)
        frames = plain_table(stack[["function", "line", "source"]].tail(ROWS))
        values = plain_table(names.rename(columns={"name": "local"}).head(ROWS))
        self.body.value = (
            f'{failure}<div class="beside"><div>{frames}</div><div>{values}</div></div>'
        )

    def _offer(self, picker: Picker, default: str, labels: list[str], afresh: bool) -> None:
        """With one thread or frame there is nothing to choose."""
        choices = {f"{at}. {label}": at for at, label in enumerate(labels) if len(labels) > 1}
        kept = None if afresh or picker.value not in choices.values() else picker.value
        picker.offer({default: None, **choices}, kept)
        show(picker, choices)
        show(self._bar, len(self.threads.options) + len(self.frames.options) > 2)


def _traceback(error: BaseException) -> str:
    """As Python prints it, with notebook cells by their numbers, and none of csimnb's frames."""
    lines = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        code = frame.f_code
        if not is_machinery(code) and frame.f_globals.get("__package__") != __package__:
            file = code.co_filename
            place = cell_of(file) or f"File {file}"
            source = traceback.FrameSummary(file, line, code.co_name).line
            lines.append(f"{place}, line {line}, in {code.co_name}\n    {source}\n")
    return preformatted("".join([*lines[-ROWS:], *traceback.format_exception_only(error)]).strip())


class WhyPage:
    """The chain of events behind the last change of a variable, latest first."""

    def __init__(self, player: Player) -> None:
        self._player, self._sim = player, player.simulation
        self._asked = False
        self._replayed: tuple[int, str] | None = None  # the state and variable that are shown
        self.variable = Picker("Variable", lambda _variable: player.do(self._ask))
        self.watch = button("Watch", "eye", "Stop whenever it changes", self._watch)
        self.replay = button(
            "Replay", "search", "Replay the run to find out", lambda: player.do(self._ask)
        )
        self.body = widgets.HTML()
        controls = bar(styled(self.variable, "wide"), self.watch, self.replay)
        self.widget = page(controls, self.body)

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands. It is replayed only when the user has just asked."""
        sim, variable = self._sim, self.variable.value
        names = dict.fromkeys([*_variables(sim, sight.device), *filter(None, [variable])])
        self.variable.offer({"Why did … change?": None} | {name: name for name in names}, variable)
        self.watch.disabled = variable is None or self._is_watched(variable)
        asked, self._asked = self._asked, False
        if variable is None:
            self.body.value = note("Choose a variable to see the events behind its last change.")
            show(self.replay, False)
        elif asked or self._replayed != (sight.state, variable):
            self._answer(variable, asked)
        else:
            return
        self._replayed = (sight.state, variable) if asked else None

    def _answer(self, variable: str, may_replay: bool) -> None:
        try:
            chain = self._sim.why(variable, ROWS, replay=may_replay)
        except ModelError as error:
            self.body.value = note(str(error))
            show(self.replay, not may_replay)
            return
        show(self.replay, False)
        if chain.empty:
            self.body.value = note(f"{variable} has not changed yet.")
            return
        self.body.value = plain_table(chain[::-1].drop(columns=["routine", "var"]))

    def _ask(self) -> None:
        self._asked = True

    def _is_watched(self, variable: str) -> bool:
        points = self._sim.active_breakpoints
        return any(f"{one.device}.{one.variable}" == variable for one in points)

    def _watch(self) -> None:
        variable = self.variable.value
        self._player.do(lambda: self._is_watched(variable) or self._sim.watch(variable))


def _variables(sim: Simulation, device: str) -> list[str]:
    devices = list(sim) if sim.blueprint.model.roster.size <= ROWS else [device]
    names = (f"{one}.{name}" for one in devices for name in sim.variable_texts(one))
    return list(islice(names, 10 * ROWS))
