"""How much of SimPy's time is the model's own Python, which no simulator can shorten.

py-spy samples each SimPy run from outside. A sample is the model's if its innermost frame of
either SimPy or the benchmark is the benchmark's, so the model's calls of `random` and NumPy count.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks import kernel, resources, studies
from benchmarks.measure import print_table
from benchmarks.ordinary import MODELS

SECONDS = 4
JOBS = {
    **{name: partial(model.on_simpy, model.SIZE) for name, model in MODELS.items()},
    "10 looping on a random delay": partial(kernel.hold_simpy, 10),
    "1,000 looping on a random delay": partial(kernel.hold_simpy, 1000),
    "20,000 looping on a random delay": partial(kernel.hold_simpy, 20_000),
    "M/M/1 over a link": kernel.mm1_simpy,
    "a thread for each customer": resources.bank_simpy,
    "a machine shop": resources.machine_shop_simpy,
    **{name: on_simpy for name, (_, on_simpy) in studies.JOBS.items()},
}


def sampled(job):
    end = process_time() + SECONDS
    while process_time() < end:
        job()


def own_share(name):
    with TemporaryDirectory() as folder:
        output = Path(folder) / "samples"
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--output", output]
        options = ["--format", "raw", "--rate", "500", "--full-filenames", "--"]
        job = [sys.executable, "-m", "benchmarks.own_share", "--sampled", name]
        subprocess.run([*spy, *options, *job], capture_output=True, check=False)
        lines = output.read_text().splitlines()
    samples = {True: 0, False: 0}
    for stack, _, count in (line.rpartition(" ") for line in lines if "sampled (" in line):
        samples[stack.rfind("benchmarks") > stack.rfind("/simpy/")] += int(count)
    return samples[True] / sum(samples.values())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--sampled"]:
        sampled(JOBS[sys.argv[2]])
    else:
        shares = ((name, own_share(name)) for name in sys.argv[1:] or JOBS)
        rows = ((name, f"{share:.0%}", f"{1 / share:.1f}x") for name, share in shares)
        print_table(["model", "own share of SimPy's time", "most that any simulator gains"], rows)
