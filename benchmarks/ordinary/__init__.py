"""Models as people write them, each beside its SimPy twin.

Each module has `on_csimnb(size, record)` and `on_simpy(size)`, which return the same numbers, and
the `SIZE` at which it is timed. Both sides draw from the same generator class, with the same seeds.
"""

from benchmarks.ordinary import (
    call_centre,
    clinic,
    emergency,
    job_shop,
    mesh,
    multiprocessor,
    sliding_window,
    warehouse,
)

MODELS = {
    "emergency": emergency,
    "job_shop": job_shop,
    "multiprocessor": multiprocessor,
    "clinic": clinic,
    "call_centre": call_centre,
    "warehouse": warehouse,
    "mesh": mesh,
    "sliding_window": sliding_window,
}
