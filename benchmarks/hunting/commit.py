"""Two-phase commit, with presumed abort. The bug: the coordinator does not log its decision."""

from csimnb import *

HUNT = {"faults": Faults(crash=["coordinator", "site"], loss=0.05)}
FAILURE = "all decide alike"
SITES, PATIENCE = 3, 10


class Coordinator(Device):
    __durable__ = ("has_begun", "decision")
    has_begun = False
    decision = None

    def start_up(self):
        if not self.has_begun:
            self.has_begun = True
            self.decision = self.take_vote()
        self.decision = self.decision or "abort"
        BROADCAST(self.decision)
        while True:
            SEND(RECEIVE_ALL_PORTS().port, self.decision)

    def take_vote(self):
        BROADCAST("prepare")
        willing, deadline = set(), CSIM_TIME() + PATIENCE
        while len(willing) < SITES:
            vote = RECEIVE_ALL_PORTS(timeout=deadline - CSIM_TIME())
            if vote is TIMEOUT or vote.data == "no":
                return "abort"
            willing.add(vote.sender)
        return "commit"


class ForgetfulCoordinator(Coordinator):
    __durable__ = ("has_begun",)


class Site(Device):
    __durable__ = ("state",)
    state = "working"

    def start_up(self):
        while self.state in ("working", "prepared"):
            message = RECEIVE("coordinator", timeout=PATIENCE)
            if message is TIMEOUT and self.state == "working":
                self.state = "abort"
            elif message is TIMEOUT:
                SEND("coordinator", "yes")
            elif message.data == "prepare":
                DELAY(self.random.uniform(0, 2))
                self.state = "prepared" if self.random.random() < 0.9 else "abort"
                SEND("coordinator", "yes" if self.state == "prepared" else "no")
            else:
                self.state = message.data


def build(has_bug):
    model = Model()
    model.add("coordinator", ForgetfulCoordinator if has_bug else Coordinator)
    model.add_many("site", Site, SITES)
    for site in range(SITES):
        model.connect(f"coordinator.site{site}", f"site[{site}].coordinator", "fdplx", latency=1)
    model.always(FAILURE, lambda sim: not {"commit", "abort"} <= {s.state for s in sim["site"]})
    model.at_end("all decide", lambda sim: all(s.state in ("commit", "abort") for s in sim["site"]))
    return model
