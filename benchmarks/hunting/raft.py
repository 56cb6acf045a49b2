"""Raft's elections and heartbeats, on five nodes. The bug: a node forgets its vote in a crash.

Times are in milliseconds. The log is left out.
"""

from itertools import combinations

from csimnb import *

HUNT = {"until": 2000, "faults": Faults(crash="node", partition="node", loss=0.05)}
FAILURE = "one leader in a term"
NODES, HEARTBEAT, PATIENCE, LATENCY = 5, 50, (150, 300), (5, 30)


class Node(Device):
    __durable__ = ("term", "voted_for")
    term = 0
    voted_for = None
    role = "follower"
    votes = set()
    deadline = 0
    received = 0

    def start_up(self):
        self.be_patient()
        while True:
            message = RECEIVE_ALL_PORTS(timeout=self.deadline - CSIM_TIME())
            if message is not TIMEOUT:
                self.received += 1
                self.handle(message.port, *message.data)
            elif self.role == "leader":
                self.lead()
            else:
                self.stand()

    def be_patient(self):
        self.deadline = CSIM_TIME() + self.random.uniform(*PATIENCE)

    def stand(self):
        self.term += 1
        self.role, self.voted_for, self.votes = "candidate", self.name, {self.name}
        BROADCAST(("ask", self.term))
        self.be_patient()

    def lead(self):
        self.role = "leader"
        BROADCAST(("beat", self.term))
        self.deadline = CSIM_TIME() + HEARTBEAT

    def handle(self, peer, kind, term):
        if term > self.term:
            if self.role == "leader":
                self.be_patient()
            self.term, self.role, self.voted_for = term, "follower", None
        if kind == "beat":
            if term == self.term:
                self.role = "follower"
                self.be_patient()
            SEND(peer, ("heard", self.term))
        elif kind == "ask" and term == self.term and self.voted_for in (None, peer):
            self.voted_for = peer
            self.be_patient()
            SEND(peer, ("vote", term))
        elif kind == "vote" and term == self.term and self.role == "candidate":
            self.votes.add(peer)
            if len(self.votes) > NODES // 2:
                self.lead()


class ForgetfulNode(Node):
    __durable__ = ("term",)


def latency(random):
    return random.uniform(*LATENCY)


def has_one_leader_in_a_term(sim):
    terms = [node.term for node in sim["node"] if node.role == "leader"]
    return len(terms) == len(set(terms))


def cluster(kind=Node, **link):
    model = Model()
    model.add_many("node", kind, NODES)
    for one, other in combinations([f"node[{index}]" for index in range(NODES)], 2):
        model.connect(f"{one}.{other}", f"{other}.{one}", "fdplx", latency=latency, **link)
    return model


def build(has_bug):
    model = cluster(ForgetfulNode if has_bug else Node)
    model.always(FAILURE, has_one_leader_in_a_term)
    return model
