"""A mesh of routers that forward dict packets over links, by routing tables."""

from collections import Counter
from random import Random

import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 3800  # microseconds
SIDE, LATENCY = 4, 0.5
ROUTERS = SIDE * SIDE
STEPS = {"north": -SIDE, "south": SIDE, "west": -1, "east": 1}


def routing_table(here):
    """{destination: port}: along the row first, and then along the column."""
    table = {}
    for there in range(ROUTERS):
        if there % SIDE != here % SIDE:
            table[there] = "east" if there % SIDE > here % SIDE else "west"
        elif there != here:
            table[there] = "south" if there > here else "north"
    return table


def new_packet(source, random, now):
    destination = (source + random.randrange(1, ROUTERS)) % ROUTERS
    size = random.choice((64, 512, 1500))
    return {"source": source, "to": destination, "size": size, "born": now, "hops": 0}


def summary(routers):
    return [
        sum(len(router.delays) for router in routers),
        sum(sum(router.delays) for router in routers),
        sum(router.hops for router in routers),
        *(router.bytes_out["east"] for router in routers),
    ]


class Router(Device):
    routes = None
    bytes_out = Counter()
    delays = []
    hops = 0

    def start_up(self):
        TRIGGER_THREAD(self.generate)
        random = Random(100 + self.index)
        while True:
            packet = RECEIVE_ALL_PORTS().data
            DELAY(random.uniform(0.1, 0.5) + packet["size"] / 1500)
            packet["hops"] += 1
            if packet["to"] == self.index:
                self.delays.append(CSIM_TIME() - packet["born"])
                self.hops += packet["hops"]
            else:
                self.forward(packet)

    def generate(self):
        random = Random(self.index)
        while True:
            DELAY(random.expovariate(0.25))
            self.forward(new_packet(self.index, random, CSIM_TIME()))

    def forward(self, packet):
        port = self.routes[packet["to"]]
        self.bytes_out[port] += packet["size"]
        SEND(port, packet)


def on_csimnb(until, record):
    model = Model()
    model.add_many("router", Router, ROUTERS, routes=each(routing_table))
    model.connect_mesh("router", SIDE, latency=LATENCY)
    return summary(run(model, record, until)["router"])


class SimPyRouter:
    def __init__(self, env, index, routers):
        self.env, self.index, self.routers = env, index, routers
        self.routes, self.inbox = routing_table(index), simpy.Store(env)
        self.bytes_out, self.delays, self.hops = Counter(), [], 0
        env.process(self.route())
        env.process(self.generate())

    def route(self):
        random = Random(100 + self.index)
        while True:
            packet = yield self.inbox.get()
            yield self.env.timeout(random.uniform(0.1, 0.5) + packet["size"] / 1500)
            packet["hops"] += 1
            if packet["to"] == self.index:
                self.delays.append(self.env.now - packet["born"])
                self.hops += packet["hops"]
            else:
                self.forward(packet)

    def generate(self):
        random = Random(self.index)
        while True:
            yield self.env.timeout(random.expovariate(0.25))
            self.forward(new_packet(self.index, random, self.env.now))

    def forward(self, packet):
        port = self.routes[packet["to"]]
        self.bytes_out[port] += packet["size"]
        self.env.process(self.carry(packet, self.routers[self.index + STEPS[port]]))

    def carry(self, packet, neighbour):
        yield self.env.timeout(LATENCY)
        neighbour.inbox.put(packet)


def on_simpy(until):
    env, routers = simpy.Environment(), []
    routers.extend(SimPyRouter(env, index, routers) for index in range(ROUTERS))
    env.run(until)
    return summary(routers)
