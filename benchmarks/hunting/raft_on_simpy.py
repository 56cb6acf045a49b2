"""The Raft model on lossy links, and its SimPy twin.

Both draw from the same generator class. The draws are not the same, so the counts agree only
roughly.
"""

import simpy

from benchmarks.hunting.raft import HEARTBEAT, NODES, PATIENCE, cluster, latency
from benchmarks.peers import run
from csimnb.kernel.primitives.streams import Stream

LOSS = 0.05


def on_csimnb(until, record=False):
    """The number of messages that were received."""
    return sum(node.received for node in run(cluster(loss=LOSS), record, until)["node"])


def on_simpy(until):
    env = simpy.Environment()
    nodes = [SimPyNode(env, index) for index in range(NODES)]
    for node in nodes:
        node.links = {peer.name: Link(env, node, peer) for peer in nodes if peer is not node}
    env.run(until)
    return sum(node.received for node in nodes)


class Link:
    """It keeps its messages' order. A callback delivers each, which is cheaper than a process."""

    def __init__(self, env, source, target):
        self.env, self.sender, self.inbox = env, source.name, target.inbox
        self.random = Stream(f"{source.name} {target.name}")
        self.last_arrival = 0

    def send(self, data):
        self.last_arrival = max(self.last_arrival, self.env.now + latency(self.random))
        if self.random.random() >= LOSS:
            self.env.timeout(self.last_arrival - self.env.now, data).callbacks.append(self.deliver)

    def deliver(self, event):
        self.inbox.put((self.sender, *event.value))


class SimPyNode:
    def __init__(self, env, index):
        self.env, self.name, self.inbox = env, f"node[{index}]", simpy.Store(env)
        self.random = Stream(self.name)
        self.term, self.voted_for, self.role, self.votes = 0, None, "follower", set()
        self.received = 0
        env.process(self.run())

    def run(self):
        self.be_patient()
        while True:
            with self.inbox.get() as message:
                yield message | self.env.timeout(max(0, self.deadline - self.env.now))
            if message.triggered:
                self.received += 1
                self.handle(*message.value)
            elif self.role == "leader":
                self.lead()
            else:
                self.stand()

    def broadcast(self, data):
        for link in self.links.values():
            link.send(data)

    def be_patient(self):
        self.deadline = self.env.now + self.random.uniform(*PATIENCE)

    def stand(self):
        self.term += 1
        self.role, self.voted_for, self.votes = "candidate", self.name, {self.name}
        self.broadcast(("ask", self.term))
        self.be_patient()

    def lead(self):
        self.role = "leader"
        self.broadcast(("beat", self.term))
        self.deadline = self.env.now + HEARTBEAT

    def handle(self, peer, kind, term):
        if term > self.term:
            if self.role == "leader":
                self.be_patient()
            self.term, self.role, self.voted_for = term, "follower", None
        if kind == "beat":
            if term == self.term:
                self.role = "follower"
                self.be_patient()
            self.links[peer].send(("heard", self.term))
        elif kind == "ask" and term == self.term and self.voted_for in (None, peer):
            self.voted_for = peer
            self.be_patient()
            self.links[peer].send(("vote", term))
        elif kind == "vote" and term == self.term and self.role == "candidate":
            self.votes.add(peer)
            if len(self.votes) > NODES // 2:
                self.lead()
