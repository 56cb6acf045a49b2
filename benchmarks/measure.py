"""Timing and reporting, shared by the benchmarks."""

import gc
import time


def best_times(jobs, repeats=5, tidy=lambda: None, clock=time.perf_counter):
    """Run the named jobs in turn, `repeats` times over. Return {name: (best seconds, result)}."""
    best = {}
    for _ in range(repeats):
        for name, job in jobs.items():
            tidy()
            gc.collect()
            start = clock()
            result = job()
            seconds = clock() - start
            if name not in best or seconds < best[name][0]:
                best[name] = (seconds, result)
    return best


def print_table(header, rows):
    """Print a Markdown table, a row at a time."""
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
