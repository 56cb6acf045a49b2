"""Models, device types, simulations and stops as small HTML tables."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from math import inf
from typing import Any

from csimnb.model.device import REQUIRED, Device, declared_variables, latest
from csimnb.model.links import KEYWORDS, SETTINGS, Link
from csimnb.model.model import Model
from csimnb.model.roster import ByIndex, Group, Roster
from csimnb.notebook.definitions import is_type
from csimnb.simulation.simulation import Simulation
from csimnb.simulation.stop import Stop
from csimnb.wording import count_of, text

ROWS = 12
WIDTH = 100  # characters in a cell


def install(shell: Any) -> None:
    html = shell.display_formatter.formatters["text/html"]
    html.for_type(Model, model_html)
    html.for_type(Simulation, simulation_html)
    html.for_type(Stop, stop_html)
    # A class is formatted by its metaclass, which device types share with all other classes.
    others = html.for_type(type) or (lambda kind: None)
    html.for_type(type, lambda kind: type_html(kind) if is_type(kind) else others(kind))


def model_html(model: Model) -> str:
    roster, links = model.roster, model.links
    summary = f"{count_of(roster.size, 'device')}, {count_of(len(links), 'link')}"
    shown = links[:ROWS]
    unusual = (
        key for key in KEYWORDS if key not in SETTINGS and any(_sets(one, key) for one in shown)
    )
    settings = [*SETTINGS, *unusual]
    rows = (_link(roster, link, settings) for link in shown)
    return (
        _heading("Model", summary)
        + _table(("device", "type", "values"), map(_group, roster.groups), len(roster.groups))
        + _table(("from", "to", *settings), rows, len(links))
    )


def type_html(kind: type[Device]) -> str:
    bases = ", ".join(base.__name__ for base in kind.__bases__ if base is not Device)
    variables = [
        (name, "(to be given)" if value is REQUIRED else text(value))
        for name, value in declared_variables(kind).items()
    ]
    routines = {
        name: (f"{name}({', '.join(list(inspect.signature(value).parameters)[1:])})", _gist(value))
        for base in reversed(kind.__mro__)
        if base not in Device.__mro__
        for name, value in vars(base).items()
        if inspect.isfunction(value) and not name.startswith("__")
    }
    summary = f"a device type, based on {bases}" if bases else "a device type"
    return (
        _heading(kind.__name__, f"{summary}. {_gist(kind)}")
        + _table(("variable", "default"), variables, len(variables))
        + _table(("routine", ""), routines.values(), len(routines))
    )


def simulation_html(simulation: Simulation) -> str:
    summary = repr(simulation).removeprefix("<Simulation ").removesuffix(">")
    threads = simulation.table("threads", ROWS + 1)
    rows = threads[["device", "routine", "kind", "waiting_for", "line", "source"]]
    columns = [column.replace("_", " ") for column in rows.columns]
    cells = rows.astype(object).where(rows.notna(), "").itertuples(index=False)
    more = "<p>… and more, in <code>.threads</code></p>" * (len(rows) > ROWS)
    heading = f"<p><b>Simulation</b> {_literal(summary)}</p>"
    return heading + _table(columns, cells, min(len(rows), ROWS)) + more


def stop_html(stop: Stop) -> str:
    waiters = stop.cycle or stop.waiting
    columns = ("device", "routine", "waiting for", "since", "line", "source")
    rows = (
        (one.device, one.routine, one.waiting_for, f"{one.since:.10g}", one.line or "", one.source)
        for one in waiters
    )
    # The sentence says all there is to say about one waiter.
    table = _table(columns, rows, min(len(waiters), ROWS)) if len(waiters) > 1 else ""
    return f"<p>{_literal(repr(stop))}</p>{table}"


def _group(group: Group) -> tuple[str, str, str]:
    name = f"{group.name}[0 … {group.size - 1}]" if group.size > 1 else group.member(0)
    values = [_values(group.values)]
    for index, own in islice(group.exceptions.items(), ROWS):
        values.append(f"[{index}]: {_values(own)}" if group.indexed else _values(own))
    name = name if group.size else f"{group.name} (none)"
    return name, latest(group.kind).__name__, "; ".join(filter(None, values))


def _values(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={'each(…)' if isinstance(value, ByIndex) else text(value)}"
        for name, value in values.items()
    )


def _sets(link: Link, keyword: str) -> bool:
    return bool(link.keywords()[keyword] != link._replace(faults=None).keywords()[keyword])


def _link(roster: Roster, link: Link, settings: list[str]) -> tuple[str, ...]:
    source, target = roster.name(link.source), roster.name(link.target)
    values = (_setting(link.keywords()[key]) for key in settings)
    return f"{source}.{link.out_port}", f"{target}.{link.in_port}", *values


def _setting(value: Any) -> str:
    if callable(value):
        return f"{getattr(value, '__name__', type(value).__name__)}(…)"
    if isinstance(value, str | bool):
        return str(value)
    return "∞" if value == inf else f"{value:.10g}"


def _gist(documented: object) -> str:
    return (documented.__doc__ or "").strip().partition("\n")[0]


def _literal(value: object) -> str:
    # MathJax would typeset what lies between two dollar signs, unless they are in separate tags.
    return escape(str(value)).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _heading(title: str, summary: str) -> str:
    return f"<p><b>{_literal(title)}</b>: {_literal(summary.strip())}</p>"


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]], total: int) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        texts = (it if len(it) <= WIDTH else it[: WIDTH - 1] + "…" for it in map(str, cells))
        opening = f'<{tag} style="text-align: left">'
        return f"<tr>{''.join(f'{opening}{_literal(it)}</{tag}>' for it in texts)}</tr>"

    if not total:
        return ""
    body = "".join(row("td", cells) for cells in islice(rows, ROWS))
    more = f"<p>… and {total - ROWS:,} more</p>" * (total > ROWS)
    return f"<table><thead>{row('th', columns)}</thead><tbody>{body}</tbody></table>{more}"
