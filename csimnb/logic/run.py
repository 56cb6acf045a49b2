"""Building the processors and their network as a csimnb model, and running it."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from math import ceil, inf
from numbers import Real
from typing import Any

from csimnb import Model
from csimnb.logic import partitioning
from csimnb.logic.circuit import Circuit, CircuitError
from csimnb.logic.conservative import DeadlockRecovery, NullMessages
from csimnb.logic.evaluator import Evaluator
from csimnb.logic.events import Agenda
from csimnb.logic.journal import Journal, Section
from csimnb.logic.network import Wiring
from csimnb.logic.optimistic import TimeWarp
from csimnb.logic.plan import Block, Plan
from csimnb.logic.probe import Probe
from csimnb.logic.processor import Counts, Processor
from csimnb.logic.result import Result, require, unrecorded
from csimnb.logic.sequential import Sequential
from csimnb.logic.vectors import checked_vectors

PROTOCOLS = ("sequential", "conservative", "optimistic")


def simulate(
    circuit: Circuit,
    vectors: Any,
    protocol: str = "sequential",
    processors: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Simulate a circuit, and return its `outputs`, `waveforms`, `stats` and `trace`.

    `vectors` is a DataFrame with a 0/1 column for each input and a row for each clock cycle.
    `protocol` is "sequential" (always on one processor), "conservative" or "optimistic" (on two
    unless `processors` is given). `seed` keys the network's jitter.

    The options are those of `build_model`: partition, delays, deadlock, latency, jitter,
    gate_cost, window, gvt_interval, record, record_limit and net_numbers.
    """
    with unrecorded(build_model(circuit, vectors, protocol, processors, **options), seed) as sim:
        require(sim.run(), "finished")
        return Result(sim)


def build_model(
    circuit: Circuit,
    vectors: Any,
    protocol: str = "sequential",
    processors: int | None = None,
    *,
    partition: partitioning.Partition | None = None,
    delays: Mapping[str, int] | None = None,
    deadlock: str = "null",
    latency: float = 2.0,
    jitter: float = 1.0,
    gate_cost: float = 1.0,
    window: float | None = None,
    gvt_interval: int = 5,
    record: bool | Iterable[str] = True,
    record_limit: float = 100_000,
    net_numbers: bool = False,
) -> Model:
    """The `Model` that `simulate` runs, to step, `debug` or `sweep`. Its devices are P1, P2, ….

    partition     a list of gates for each processor, or {gate: processor}; automatic if not given
    delays        ticks by gate type, such as {"XOR": 3}; the other types take 1
    deadlock      the conservative cure: "null" messages, or a circulating "marker"
    latency       milliseconds that every message takes
    jitter        up to so many milliseconds more, at random; a link keeps its messages in order
    gate_cost     milliseconds that evaluating one gate takes
    window        clock cycles that a processor may run ahead of the others; `inf` for no limit;
                  by default, enough to keep working while the news goes round
    gvt_interval  steps that a busy optimistic processor takes between its reports for GVT
    record        what the trace holds: True, False, or names such as ["LVT", "event", "anti"]
    record_limit  the trace ends after about so many records
    net_numbers   whether the trace gives nets by their place in `circuit.nets`, not by name
    """
    if not isinstance(circuit, Circuit):
        raise CircuitError(
            f"Expected a circuit, not a {type(circuit).__name__}. Make one with read_bench(path) "
            "or parse_bench(text)."
        )
    _check_choice("protocol", protocol, PROTOCOLS)
    _check_choice("deadlock", deadlock, ("null", "marker"))
    _check_numbers("0 or more", lambda x: 0 <= x < inf, latency=latency, jitter=jitter)
    _check_numbers("more than 0", lambda x: 0 < x < inf, gate_cost=gate_cost)
    if window is not None:
        _check_numbers("more than 0, or inf", lambda x: x > 0, window=window)
    _check_numbers(
        "1 or more", lambda x: x >= 1, gvt_interval=gvt_interval, record_limit=record_limit
    )
    journal = Journal(record, record_limit)
    table = checked_vectors(circuit, vectors)
    shares = _shares(circuit, protocol, processors, partition)
    plan = Plan(circuit, table, shares, {} if delays is None else delays, net_numbers)
    blocks = {name: Block(plan, name) for name in plan.blocks}

    common: dict[str, Any] = {"plan": plan, "probe": Probe(blocks), "gate_cost": float(gate_cost)}
    kind: type[Processor] = Sequential  # one processor has nobody to keep in step with
    if len(blocks) > 1:
        if window is None:
            # GVT can be two laps of the marker old, and a busy cycle evaluates at least one gate.
            window = 2 + 2 * len(blocks) * (latency + jitter) / gate_cost
        ticks = ceil(window * plan.period) if window < inf else inf
        common |= {"wiring": Wiring(plan, blocks), "jitter": float(jitter), "window": ticks}
        if protocol == "optimistic":
            kind, common["gvt_interval"] = TimeWarp, gvt_interval
        else:
            kind = NullMessages if deadlock == "null" else DeadlockRecovery

    model = Model()
    for name, block in blocks.items():
        own = {"counts": Counts(), "agenda": Agenda(plan), "nets": Evaluator(plan, block)}
        model.add(name, kind, **own, **common, section=Section(journal, name))
    for one, other in combinations(blocks, 2):
        model.connect(f"{one}.{other}", f"{other}.{one}", "fdplx", rate=1, latency=latency)
    return model


def _shares(
    circuit: Circuit, protocol: str, processors: int | None, given: partitioning.Partition | None
) -> list[list[str]]:
    if processors is not None:
        partitioning.check_count(processors)
    shares = None if given is None else partitioning.checked(circuit, given)
    if protocol == "sequential":
        return partitioning.partition(circuit, 1)
    if shares is None:
        return partitioning.partition(circuit, processors or 2)
    if processors not in (None, len(shares)):
        raise CircuitError(f"processors is {processors}, but the partition is for {len(shares)}.")
    return shares


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise CircuitError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def _check_numbers(rule: str, obeys: Any, **values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and obeys(value)):
            raise CircuitError(f"{name} must be a number, {rule}, not {value!r}.")
