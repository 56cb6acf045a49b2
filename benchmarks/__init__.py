"""Speed and memory, measured beside the peers. Run one with `python -m benchmarks.<name>`."""
