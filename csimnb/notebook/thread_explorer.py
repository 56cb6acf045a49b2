"""`explore_threads`: sliders for a model's parameters and style, over its thread counts.

Each simulation is made, run and closed within one callback. So no greenlet has to move, whichever
OS thread the callbacks come on.
"""

from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import Any, NamedTuple
from warnings import catch_warnings

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from csimnb.experiments.advice import thread_advice
from csimnb.experiments.comparison import check_versions, compare
from csimnb.experiments.notices import checked_time, failure
from csimnb.experiments.runs import SOUND, Build, Point, model_at, seeded
from csimnb.experiments.seeding import Generators, globals_kept
from csimnb.model.model import Model
from csimnb.notebook import markup
from csimnb.notebook.canvas import Picture
from csimnb.notebook.live import LiveBox
from csimnb.notebook.sliders import slider_for
from csimnb.plots.style import new_figure
from csimnb.plots.threads import Line, draw_thread_lines, lines_by_type, total_line
from csimnb.wording import ModelError

PATIENCE = 5.0  # seconds for one run, since a slider has no stop button
_RECORDS = 200_000
_ROWS = 10
_STYLE = """<style>
.csimnb-threads .widget-html-content { min-width: 0; font-size: 12px }
.csimnb-threads table { display: block; overflow-x: auto }
.csimnb-threads table { border-collapse: collapse; line-height: 1.4; margin-bottom: 0.6em }
.csimnb-threads th, .csimnb-threads td { padding: 2px 4px; text-align: left; vertical-align: top }
.csimnb-threads th { border-bottom: 1px solid var(--jp-border-color1, #bbb) }
.csimnb-threads p { line-height: 1.4; margin: 0.4em 0 }
</style>"""


def explore_threads(
    versions: Mapping[str, Model | Callable[..., Model]] | Model | Callable[..., Model],
    parameters: Mapping[str, Any] | None = None,
    until: float | None = None,
    seed: int = 0,
) -> "ThreadExplorer":
    """Return a widget that reruns a model, and redraws its threads, as its sliders move.

        explore_threads({"procedural": build, "call": build_call}, {"relays": (1, 200)}, until=100)

    `versions` has a button for each style: a Model, or a function of the parameters that returns
    one, as for `sweep`. A parameter is `(min, max)`, `(min, max, step)`, a list, or a widget.
    """
    named = versions if isinstance(versions, Mapping) else {"model": versions}
    check_versions(named)
    until = until if until is None else checked_time(until, "until")
    return ThreadExplorer(named, dict(parameters or {}), until, seed)


class _Result(NamedTuple):
    """What is shown of one version's run."""

    remark: str
    totals: dict[str, float] = {}
    total_line: Line = []
    lines: dict[str, Line] = {}
    summary: pd.DataFrame = pd.DataFrame()
    advice: pd.DataFrame = pd.DataFrame()


class ThreadExplorer(LiveBox):
    """The widget that `explore_threads` returns. `sliders`, `version` and `measure` can be set."""

    def __init__(
        self, versions: Mapping[str, Build], parameters: Point, until: float | None, seed: int
    ) -> None:
        sliders = {name: slider_for(name, given) for name, given in parameters.items()}
        self.versions, self.sliders, self.until, self.seed = versions, sliders, until, seed
        self.version = widgets.ToggleButtons(options=list(versions), style={"button_width": "auto"})
        self.measure = widgets.Checkbox(
            description="Compare speed, memory and behaviour (slower)",
            indent=False,
            layout={"width": "auto", "margin": "2px 12px"},
        )
        self.status, self.report = widgets.HTML(), widgets.HTML(layout={"max_width": "960px"})
        for text in (self.status, self.report):
            markup.styled(text, "csimnb-threads")
        self.figure = new_figure(8.6, 4.8 if len(versions) > 1 else 3.0)
        controls = [
            widgets.HBox(list(sliders.values()), layout={"flex_flow": "row wrap"}),
            widgets.HBox([self.version, self.measure], layout={"flex_flow": "row wrap"}),
        ]
        width, height = (f"{pixels:.0f}px" for pixels in self.figure.bbox.size)
        self._picture = Picture(self.figure, max_width=width, height=height)
        description = f"<ThreadExplorer of {', '.join(map(str, versions))}>"
        borrowed = [given for given in parameters.values() if isinstance(given, widgets.Widget)]
        children = [*controls, self.status, self._picture.widget, self.report]
        super().__init__(children, description, borrowed)
        self._rerun()
        for control in (*sliders.values(), self.measure):
            control.observe(self._rerun, "value")
        self.version.observe(self._show, "value")

    def still(self) -> Figure:
        """Return the figure, which a saved notebook shows in the widget's place."""
        return self.figure

    def close(self) -> None:
        """Free the widgets, but for those given as parameters."""
        for slider in self._borrowed:
            slider.unobserve(self._rerun, "value")
        super().close()

    def _rerun(self, _change: object = None) -> None:
        self.status.value = markup.note("Running…")
        point = {name: slider.value for name, slider in self.sliders.items()}
        with globals_kept(), redirect_stdout(StringIO()):
            self._results = {name: self._run(one, point) for name, one in self.versions.items()}
        totals = {name: result.totals for name, result in self._results.items()}
        self._side_by_side = pd.DataFrame(list(totals.values()), list(totals))
        if self.measure.value and not any(result.remark for result in self._results.values()):
            models = {name: partial(model_at, one, point) for name, one in self.versions.items()}
            try:
                with catch_warnings(action="ignore"):  # the table shows its notes in full
                    self._side_by_side = compare(models, self.until, seed=self.seed, progress=False)
            except ModelError as error:
                self._side_by_side["note"] = str(error)
        self._show()

    def _run(self, build: Build, point: Point) -> _Result:
        try:
            make = partial(model_at, build, point)
            with seeded(build, make, self.seed, _RECORDS, Generators()) as sim:
                stop = sim.run_for(PATIENCE, self.until)
                remark = "" if stop.reason in SOUND else str(stop)
                if stop.reason == "paused":
                    remark = f"Cut short at time {sim.now:g}, after {PATIENCE:g} seconds."
                lines = total_line(sim), lines_by_type(sim)
                tables = sim.thread_summary, thread_advice(sim)
                return _Result(remark, sim.thread_totals(), *lines, *tables)
        except Exception as error:  # a callback's exception would reach only the server's log
            return _Result(failure(error))

    def _show(self, _change: object = None) -> None:
        name, results = self.version.value, self._results
        chosen = results[name]
        self.figure.clear()
        axes = self.figure.subplots(min(2, len(results)), squeeze=False, sharex=True)[:, 0]
        draw_thread_lines(chosen.lines, f"{name}, by device type", axes[0])
        if len(results) > 1:
            lines = {key: one.total_line for key, one in results.items() if one.total_line}
            draw_thread_lines(lines, "Each version, all types together", axes[1])
            axes[0].set_xlabel("")
        self._picture.draw()
        advice = chosen.advice.drop(columns=["threads", "can_be_call", "note"], errors="ignore")
        self.report.value = (
            _STYLE
            + _html("Side by side", self._side_by_side.rename_axis("version").reset_index())
            + _html(f"{name}: by device type", chosen.summary)
            + _html(f"{name}: where threads stand", advice)
        )
        remarks = [f"{key}: {result.remark}" for key, result in results.items() if result.remark]
        self.status.value = "".join(map(markup.note, remarks))
        self._update_still()


def _html(title: str, table: pd.DataFrame) -> str:
    def words(value: Any) -> str:
        if isinstance(value, bool | str) or pd.isna(value):
            return "" if pd.isna(value) else str(value)
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    if table.empty:
        return ""
    rows = table[:_ROWS].to_dict("records")
    body = markup.table(
        table.columns, ([markup.cell(words(v)) for v in row.values()] for row in rows)
    )
    more = markup.note(f"… and {len(table) - _ROWS:,} more") * (len(table) > _ROWS)
    return f"<p><b>{markup.escaped(title)}</b></p>{body}{more}"
