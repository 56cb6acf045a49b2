"""What a run gives: outputs, waveforms, statistics and the trace."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from csimnb import Model, ModelError, Simulation, Stop
from csimnb.logic import waveforms
from csimnb.logic.circuit import CircuitError
from csimnb.logic.journal import trace_of
from csimnb.logic.probe import Probe
from csimnb.logic.processor import Processor
from csimnb.trace import Trace
from csimnb.trace.text import StrPath
from csimnb.trace.trace import count_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NETS_PLOTTED = 64
CYCLES_PLOTTED = 16


class Result:
    """The results of `simulate`; or `Result(sim)`, those so far of a model from `build_model`.

    `outputs` has a row for each cycle: the settled values just before the clock edge that ends it.
    `stats` sums up the run, and `processor_stats` has a row for each processor. `partition` lists
    each processor's gates, and `period` is the clock cycle in ticks. `Simulation(result.model,
    result.seed)` is the same run again, to step through.
    """

    def __init__(self, sim: Simulation) -> None:
        processors = _processors(sim)
        plan, journal = processors[0].plan, processors[0].section.journal
        self.model, self.seed, self.circuit = sim.model, sim.seed, plan.circuit
        self.partition = [list(block) for block in plan.blocks.values()]
        self.period: int = plan.period
        self.outputs = _outputs(processors)
        self.stats = pd.Series(measure(sim), dtype=object)
        self.processor_stats = pd.DataFrame.from_dict(_counts(processors), orient="index")
        self._plan, self._until = plan, _committed_until(sim)
        self._entries = list(journal.entries) if journal.topics else None
        self._notes = journal.notes()

    @cached_property
    def trace(self) -> Trace:
        """The cause-effect program, with a section for each processor: `diagram(result.trace)`."""
        if self._entries is None:
            raise CircuitError("This run kept no trace. Simulate it again with record=True.")
        return trace_of(self._entries, list(self._plan.blocks), self._notes)

    @cached_property
    def waveforms(self) -> pd.DataFrame:
        """Columns time, net and value: every net at time 0, then each committed change."""
        return self.waveforms_of(self.circuit.nets)

    def waveforms_of(self, nets: Iterable[str]) -> pd.DataFrame:
        """The rows of `waveforms` for these nets, at the cost in memory of those alone.

        A run keeps no events, so that its memory stays flat. This repeats it with a probe on.
        """
        return self._repeat(self._named(nets), self._until)

    def plot(self, nets: Iterable[str] | None = None, cycles: int | range | None = None) -> Figure:
        """Draw a timing diagram of `nets`, over the first so many `cycles` or a range of them.

        By default it has the inputs, flip-flops and outputs (up to 64), and the first 16 cycles.
        """
        from csimnb.logic.timing_diagram import draw

        circuit, total = self.circuit, self._until // self.period
        ports = [*circuit.inputs, *circuit.flip_flops, *circuit.outputs]
        wanted = self._named(ports if nets is None else nets)
        names = wanted[-NETS_PLOTTED:] if nets is None else wanted
        if not isinstance(cycles, range):
            cycles = range(CYCLES_PLOTTED if cycles is None else cycles)
        span = range(max(cycles.start, 0), min(cycles.stop, total))
        if not (span and names):
            raise CircuitError(f"Nothing to plot: choose some nets, and cycles in range({total}).")
        omissions = [
            f"{len(names)} of {len(wanted):,} nets" * (len(names) < len(wanted)),
            f"{span[0]:,} to {span[-1]:,} of {total:,}" * (len(span) < total),
        ]
        title = ", ".join(filter(None, omissions))
        table = self._repeat(names, span.stop * self.period)
        return draw(table, circuit, names, span, self.period, title)

    def diagram(self, **options: Any) -> Figure:
        """`diagram(self.trace, **options)`, less the queue operations if they hide a protocol."""
        from csimnb.plots.diagram import diagram

        trace = self.trace
        if len(self.partition) > 1:
            events = trace.name.distinct(trace.is_event)
            options.setdefault("events", [name for name in events if not name.endswith("queue")])
        return diagram(trace, **options)

    def to_vcd(self, path: StrPath, nets: Iterable[str] | None = None) -> None:
        """Write the waveforms, or those of `nets`, as a VCD file. A tick is a nanosecond."""
        table = self.waveforms if nets is None else self.waveforms_of(nets)
        waveforms.write_vcd(table, self._until, path)

    def _repeat(self, nets: list[str], until: int) -> pd.DataFrame:
        """The waveforms up to that virtual time, from the same run with a probe on the nets."""
        numbers = [self._plan.number[net] for net in nets]
        probe = Probe(self._plan.blocks, set(numbers))
        model = self.model.with_values({f"{name}.probe": probe for name in self._plan.blocks})
        with unrecorded(model, self.seed) as sim:
            while _committed_until(sim) < until:
                require(sim.step(200), "step", "finished")
            events = np.asarray(sim["P1"].probe.events).reshape(-1, 3)
        return waveforms.table(self._plan, events, numbers, until)

    def _named(self, nets: Iterable[str]) -> list[str]:
        names = [nets] if isinstance(nets, str) else list(dict.fromkeys(nets))
        self.circuit.require_nets(names)
        return names

    def __repr__(self) -> str:
        stats = self.stats
        return (
            f"<Result: {count_of(len(self.outputs), 'cycle')} on "
            f"{count_of(len(self.partition), 'processor')}, "
            f"{count_of(int(stats['events_committed']), 'event')} committed and "
            f"{stats['events_undone']:,} undone, modelled speed-up {stats['speedup']:.2f}>"
        )


def measure(sim: Simulation) -> dict[str, float]:
    """The statistics of a model from `build_model`, as `sweep(…, measure=measure)` needs them.

    `speedup` is modelled: the physical time that one processor would take, over `elapsed`.
    """
    processors = _processors(sim)
    rows = list(_counts(processors).values())
    ends = [row.pop("finished_at") for row in rows]
    totals = {name: sum(row[name] for row in rows) for name in rows[0]}
    totals["peak_saved_states"] = max(row["peak_saved_states"] for row in rows)
    elapsed = sim.now if None in ends else max(ends)
    alone = totals["evaluations_committed"] * processors[0].gate_cost
    return totals | {"elapsed": elapsed, "speedup": alone / elapsed if elapsed else 1.0}


def unrecorded(model: Model, seed: int | str) -> Simulation:
    """Cycles in which no gate is evaluated take no physical time, and that is no livelock.

    A few threads that call many helpers between waits run faster on stacks.
    """
    return Simulation(model, seed, record=False, livelock_limit=10**15, stackless=False)


def require(stop: Stop, *reasons: str) -> None:
    """A run that was cut short must not pass for a whole one."""
    if stop.reason not in reasons:
        raise ModelError(f"The circuit's simulation stopped early. {stop}")


def _processors(sim: Simulation) -> list[Processor]:
    return [sim[name] for name in sim["P1"].plan.blocks]


def _committed_until(sim: Simulation) -> int:
    time = min(processor.committed_until() for processor in _processors(sim))
    return int(max(0, min(time, sim["P1"].plan.end)))


def _counts(processors: list[Processor]) -> dict[str, dict[str, Any]]:
    return {
        processor.name: {name: getattr(processor, name, 0) for name in ("rollbacks", "deadlocks")}
        | vars(processor.counts)
        for processor in processors
    }


def _outputs(processors: list[Processor]) -> pd.DataFrame:
    """The cycles that every processor has committed. An output may also be a primary input."""
    plan, probe = processors[0].plan, processors[0].probe
    columns = dict(enumerate(plan.vectors.to_numpy(np.uint8).T))
    for processor in processors:
        nets = processor.nets.block.outputs
        bits = np.array(probe.outputs[processor.name], dtype=np.uint8)
        columns |= {net: bits[place :: len(nets)] for place, net in enumerate(nets)}
    named = {net: columns[plan.number[net]] for net in plan.circuit.outputs}
    cycles = min(map(len, named.values()))
    rows = np.column_stack([bits[:cycles] for bits in named.values()]).astype(np.int64)
    return pd.DataFrame(rows, index=plan.vectors.index[:cycles], columns=list(named), copy=False)
