"""Clerks take turns at one account. The bug: a clerk passes the turn on before it has written.

The message takes as long as the work, and the write happens to come first.
"""

from types import SimpleNamespace

from csimnb import *

HUNT = {}
FAILURE = "no deposit is lost"
CLERKS, ROUNDS = 3, 10


class Clerk(Device):
    account = None
    is_hasty = False

    def start_up(self):
        for turn in range(ROUNDS):
            if turn or self.index:
                RECEIVE("previous")
            balance = self.account.balance
            if self.is_hasty:
                SEND("next", "your turn")
            DELAY(1)
            self.account.balance = balance + 1
            if not self.is_hasty:
                SEND("next", "your turn")


def build(has_bug):
    model = Model()
    model.add_many("clerk", Clerk, CLERKS, account=SimpleNamespace(balance=0), is_hasty=has_bug)
    model.connect_ring("clerk", latency=1)
    model.at_end(FAILURE, lambda sim: sim["clerk[0]"].account.balance == CLERKS * ROUNDS)
    return model
