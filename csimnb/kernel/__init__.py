"""Time, events, threads, waits and the recorder. This layer is compiled when it can be."""
