"""Input vectors: a 0/1 column for each input of a circuit, and a row for each clock cycle."""

from typing import Any

import numpy as np
import pandas as pd

from csimnb.logic.circuit import Circuit, CircuitError

MAX_EXHAUSTIVE_INPUTS = 20


def random_vectors(circuit: Circuit, cycles: int, seed: int = 0) -> pd.DataFrame:
    """So many rows of random bits for the circuit's inputs."""
    bits = np.random.default_rng(seed).integers(2, size=(cycles, len(circuit.inputs)))
    return pd.DataFrame(bits, columns=circuit.inputs).rename_axis("cycle")


def all_vectors(circuit: Circuit) -> pd.DataFrame:
    """Every combination of the inputs, counting up with the first input most significant."""
    width = len(circuit.inputs)
    if width > MAX_EXHAUSTIVE_INPUTS:
        raise CircuitError(
            f"all_vectors is for up to {MAX_EXHAUSTIVE_INPUTS} inputs, and this circuit has "
            f"{width}. Use random_vectors."
        )
    bits = np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1
    return pd.DataFrame(bits, columns=circuit.inputs).rename_axis("cycle")


def checked_vectors(circuit: Circuit, vectors: Any) -> pd.DataFrame:
    """The circuit's own columns, in the order of its inputs, as bytes."""
    try:
        table = pd.DataFrame(vectors).rename(columns=lambda label: str(label).strip())
    except (TypeError, ValueError) as error:
        raise CircuitError(
            f"vectors must be a DataFrame with a 0/1 column for each input: {error}"
        ) from None
    inputs = circuit.inputs
    if missing := [net for net in inputs if net not in table.columns]:
        raise CircuitError(
            f"vectors has no column for input {_listed(missing)}. Its columns are "
            f"{_listed(list(table.columns)) or 'none'}."
        )
    table = table[inputs]
    if repeated := list(table.columns[table.columns.duplicated()]):
        raise CircuitError(f"vectors has more than one column for input {_listed(repeated)}.")
    cells: Any = table.to_numpy()
    if cells.dtype.kind not in "biuf":
        cells = pd.to_numeric(pd.Series(cells.ravel()), errors="coerce").to_numpy(float)
        cells = cells.reshape(table.shape)
    for row, column in np.argwhere((cells != 0) & (cells != 1))[:1]:
        raise CircuitError(
            f"vectors, row {table.index[row]}: input {inputs[column]!r} is "
            f"{table.iat[row, column]!s}, and must be 0 or 1."
        )
    return pd.DataFrame(cells.astype(np.uint8), index=table.index, columns=inputs)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8:,} more" * (len(names) > 8))
