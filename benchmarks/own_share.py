"""How much of an unrecorded run is the model's own Python, which no simulator can shorten.

Linux's `perf` samples each run with its C stack. A sample is the model's if the kernel has called
into Python and is not being called back, so the model's calls of `random` and NumPy count. The last
column is how fast the same run would be if all the rest took no time.
"""

import gc
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks import kernel, resources, studies
from benchmarks.measure import print_table
from benchmarks.ordinary import MODELS
from benchmarks.peers import free_finished, race

SECONDS = 3
JOBS = {  # csimnb's side, which takes `record`, and SimPy's
    **{
        name: (partial(model.on_csimnb, model.SIZE), partial(model.on_simpy, model.SIZE))
        for name, model in MODELS.items()
    },
    **{
        f"{size:,} looping on a random delay": (
            partial(kernel.hold, kernel.Holder, size),
            partial(kernel.hold_simpy, size),
        )
        for size in (10, 1000, 20_000)
    },
    "M/M/1 over a link": (kernel.mm1, kernel.mm1_simpy),
    "a thread for each customer": (resources.bank, resources.bank_simpy),
    "a machine shop": (resources.machine_shop, resources.machine_shop_simpy),
    **studies.JOBS,
}


def stacks(job):
    """Those of some seconds of the job, as text, each with its innermost frame first."""
    with TemporaryDirectory() as folder:
        samples = Path(folder) / "samples"
        options = ["--quiet", "--event", "cpu-clock", "--freq", "1000", "--call-graph", "dwarf"]
        target = ["--output", samples, "--pid", str(os.getpid()), "sleep", str(SECONDS)]
        with subprocess.Popen(["perf", "record", *options, *target]) as perf:
            while perf.poll() is None:
                job()
                free_finished()
                gc.collect()
        script = ["perf", "script", "--input", samples, "--no-inline", "--fields", "ip,sym,dso"]
        return subprocess.check_output(script, text=True).strip().split("\n\n")


def is_the_models(stack):
    """Garbage collection is counted against csimnb, whoever sets it off."""
    return 0 <= stack.find("_PyEval_Eval") < stack.find("__mypyc") and "gc_collect" not in stack


def row(name):
    ours, theirs = JOBS[name]
    unrecorded = partial(ours, False)
    simpy, csimnb = race({"SimPy": theirs, "csimnb": unrecorded}, repeats=3).values()
    gc.collect()
    gc.freeze()  # or collecting each run's garbage would take as long as the run
    share = mean(map(is_the_models, stacks(unrecorded)))
    gc.unfreeze()
    return name, f"{simpy / csimnb:.1f}x", f"{share:.0%}", f"{simpy / csimnb / share:.1f}x"


if __name__ == "__main__":
    header = ["job", "unrecorded", "the model's own share", "with no simulator at all"]
    print_table(header, map(row, sys.argv[1:] or JOBS))
