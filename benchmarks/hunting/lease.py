"""Workers compete for a lease. The bug: a holder works on for as long as it retries a renewal."""

from csimnb import *

HUNT = {"until": 200, "faults": Faults(partition=["server", "worker"])}
FAILURE = "one holder at a time"
WORKERS, TERM, RENEWAL, PATIENCE, TRIES = 3, 10, 4, 3, 3


class Server(Device):
    holder = None
    expires = 0

    def start_up(self):
        while True:
            request = RECEIVE_ALL_PORTS()
            if request.sender == self.holder or CSIM_TIME() >= self.expires:
                self.holder, self.expires = request.sender, CSIM_TIME() + TERM
                SEND(request.port, request.data + TERM)  # counted from when it was asked for


class Worker(Device):
    is_hopeful = False
    is_holder = False
    expires = 0

    def start_up(self):
        while True:
            DELAY(self.random.uniform(1, 5))
            self.is_holder = self.ask(PATIENCE)
            while self.is_holder:
                DELAY(min(RENEWAL, self.time_left()))
                self.is_holder = any(self.renew() for _ in range(TRIES))

    def renew(self):
        return self.ask(PATIENCE if self.is_hopeful else min(PATIENCE, self.time_left()))

    def ask(self, patience):
        SEND("server", CSIM_TIME())
        grant = RECEIVE("server", timeout=patience)
        if grant is not TIMEOUT:
            self.expires = grant.data
        return grant is not TIMEOUT and self.time_left() > 0

    def time_left(self):
        return max(0, self.expires - CSIM_TIME())


def build(has_bug):
    model = Model()
    model.add("server", Server)
    model.add_many("worker", Worker, WORKERS, is_hopeful=has_bug)
    for worker in range(WORKERS):
        model.connect(f"server.worker{worker}", f"worker[{worker}].server", "fdplx", latency=0.5)
    model.always(FAILURE, lambda sim: sum(one.is_holder for one in sim["worker"]) <= 1)
    return model
