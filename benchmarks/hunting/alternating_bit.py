"""The alternating bit protocol. The bug: the sender takes any acknowledgement, whatever its bit."""

from csimnb import *

HUNT = {"faults": Faults(loss=0.05, duplicate=0.05)}
FAILURE = "what arrives is what was sent"
TEXT = "discrete-event simulation"


class Sender(Device):
    is_trusting = False
    acknowledged = 0

    def start_up(self):
        for letter in TEXT:
            bit = self.acknowledged % 2
            SEND("line", (bit, letter))
            while not self.is_answer(reply := RECEIVE("line", timeout=5), bit):
                if reply is TIMEOUT:
                    SEND("line", (bit, letter))
            self.acknowledged += 1

    def is_answer(self, reply, bit):
        return reply is not TIMEOUT and (self.is_trusting or reply.data == bit)


class Receiver(Device):
    text = ""

    def start_up(self):
        while True:
            bit, letter = RECEIVE("line").data
            if bit == len(self.text) % 2:
                self.text += letter
            SEND("line", bit)


def build(has_bug):
    model = Model()
    model.add("sender", Sender, is_trusting=has_bug)
    model.add("receiver", Receiver)
    model.connect("sender.line", "receiver.line", "fdplx", latency=1)
    model.always(FAILURE, lambda sim: TEXT.startswith(sim["receiver"].text))
    model.at_end("all arrives", lambda sim: sim["receiver"].text == TEXT)
    return model
