"""The clock, the agenda, threads and waits. It imports no primitive and no instrument."""
