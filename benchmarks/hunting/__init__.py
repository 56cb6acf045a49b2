"""Six protocols, each sound and with a planted bug that the default run hides.

Each module has `build(has_bug)`, which returns a Model with its checks; `HUNT`, the arguments that
say how long it runs and what it should survive; and `FAILURE`, how its bug shows.
"""

from benchmarks.hunting import alternating_bit, commit, lease, lost_update, philosophers, raft

PROTOCOLS = {
    "lost update": lost_update,
    "two-phase commit": commit,
    "alternating bit": alternating_bit,
    "lease": lease,
    "Raft": raft,
    "philosophers": philosophers,
}
