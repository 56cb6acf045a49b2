"""Gate-level circuits under a sequential, a conservative and an optimistic coordinator.

    from csimnb import logic

    adder = logic.full_adder()
    result = logic.simulate(adder, logic.all_vectors(adder), "optimistic", processors=2)
    result.diagram()

To read the code, start at `processor` and `sequential`, then `conservative` and `optimistic`.
"""

from csimnb.logic.bench import parse_bench, read_bench
from csimnb.logic.circuit import Circuit, CircuitError, Gate
from csimnb.logic.examples import counter, full_adder
from csimnb.logic.partitioning import cut_nets, partition
from csimnb.logic.result import Result, measure
from csimnb.logic.run import PROTOCOLS, build_model, simulate
from csimnb.logic.vectors import all_vectors, random_vectors

__all__ = [
    "PROTOCOLS",
    "Circuit",
    "CircuitError",
    "Gate",
    "Result",
    "all_vectors",
    "build_model",
    "counter",
    "cut_nets",
    "full_adder",
    "measure",
    "parse_bench",
    "partition",
    "random_vectors",
    "read_bench",
    "simulate",
]
