"""Any callable can be a routine, and gets the thread variable only if it needs an argument."""

from collections import deque
from functools import partial

from csimnb import CALL_THREAD, Device, Model, Simulation, Store


def test_callables_that_share_code_are_told_apart():
    class Caller(Device):
        log = []
        shelf, queue = Store(), deque()

        def start_up(self):
            def plain(first, second):
                self.log.append((first, second))

            for routine in 2 * [
                partial(self.note, 1),
                partial(self.note, 1, 2),
                partial(self.note, 1, second=3),
                partial(self.note, second=4),
                partial(plain, 5),
                partial(Caller.note, self, 6),
                self.shelf.put,
                partial(self.shelf.put, "own"),
                self.queue.append,
            ]:
                CALL_THREAD(routine, 1, "var")

        def note(self, first, second):
            self.log.append((first, second))

    model = Model()
    model.add("a", Caller)
    sim = Simulation(model)
    sim.run()
    assert sim["a"].log == 2 * [(1, "var"), (1, 2), (1, 3), ("var", 4), (5, "var"), (6, "var")]
    assert list(sim["a"].shelf.items) == 2 * ["var", "own"]
    assert list(sim["a"].queue) == 2 * ["var"]
