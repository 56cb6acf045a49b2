"""Go-back-N over a link that corrupts frames: a window in a deque, and time-outs."""

from collections import deque
from dataclasses import dataclass
from random import Random

import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 16_000  # frames
WINDOW, LATENCY, PATIENCE, CORRUPTION = 8, 5, 25, 0.02


@dataclass
class Frame:
    number: int
    payload: str
    tries: int = 0


class Sender(Device):
    frames: int
    window = deque()
    next_number = 0
    sent = 0
    timeouts = 0

    def start_up(self):
        self.jitter = Random(1)
        while self.window or self.next_number < self.frames:
            while len(self.window) < WINDOW and self.next_number < self.frames:
                frame = Frame(self.next_number, f"block {self.next_number}")
                self.next_number += 1
                self.window.append(frame)
                self.transmit(frame)
            ack = RECEIVE("line", timeout=PATIENCE)
            if ack is TIMEOUT:
                self.timeouts += 1
                for frame in self.window:
                    self.transmit(frame)
            else:
                while self.window and self.window[0].number < ack.data:
                    self.window.popleft()
        self.finished = CSIM_TIME()

    def transmit(self, frame):
        DELAY(self.jitter.uniform(0.8, 1.2))
        frame.tries += 1
        self.sent += 1
        SEND("line", frame)


class Receiver(Device):
    expected = 0
    received = []

    def start_up(self):
        noise = Random(2)
        while True:
            frame = RECEIVE("line").data
            if noise.random() < CORRUPTION:
                continue
            if frame.number == self.expected:
                self.received.append(frame.payload)
                self.expected += 1
            SEND("line", self.expected)


def summary(sender, receiver):
    return [sender.finished, sender.sent, sender.timeouts, len(receiver.received)]


def on_csimnb(frames, record):
    model = Model()
    model.add("sender", Sender, frames=frames)
    model.add("receiver", Receiver)
    model.connect("sender.line", "receiver.line", "fdplx", latency=LATENCY)
    sim = run(model, record)
    return summary(sim["sender"], sim["receiver"])


class Cable:
    """A store with a delay, as in the example "Event Latency" of SimPy's manual."""

    def __init__(self, env):
        self.env, self.arrived = env, simpy.Store(env)

    def send(self, data):
        self.env.process(self.carry(data))

    def carry(self, data):
        yield self.env.timeout(LATENCY)
        self.arrived.put(data)


class SimPySender:
    def __init__(self, env, frames, out, back):
        self.env, self.frames, self.out, self.back = env, frames, out, back
        self.window, self.jitter = deque(), Random(1)
        self.next_number = self.sent = self.timeouts = 0
        env.process(self.run())

    def run(self):
        while self.window or self.next_number < self.frames:
            while len(self.window) < WINDOW and self.next_number < self.frames:
                frame = Frame(self.next_number, f"block {self.next_number}")
                self.next_number += 1
                self.window.append(frame)
                yield from self.transmit(frame)
            with self.back.arrived.get() as ack:
                yield ack | self.env.timeout(PATIENCE)
            if not ack.triggered:
                self.timeouts += 1
                for frame in self.window:
                    yield from self.transmit(frame)
            else:
                while self.window and self.window[0].number < ack.value:
                    self.window.popleft()
        self.finished = self.env.now

    def transmit(self, frame):
        yield self.env.timeout(self.jitter.uniform(0.8, 1.2))
        frame.tries += 1
        self.sent += 1
        self.out.send(frame)


class SimPyReceiver:
    def __init__(self, env, line, back):
        self.line, self.back = line, back
        self.expected, self.received = 0, []
        env.process(self.run())

    def run(self):
        noise = Random(2)
        while True:
            frame = yield self.line.arrived.get()
            if noise.random() < CORRUPTION:
                continue
            if frame.number == self.expected:
                self.received.append(frame.payload)
                self.expected += 1
            self.back.send(self.expected)


def on_simpy(frames):
    env = simpy.Environment()
    out, back = Cable(env), Cable(env)
    sender, receiver = SimPySender(env, frames, out, back), SimPyReceiver(env, out, back)
    env.run()
    return summary(sender, receiver)
