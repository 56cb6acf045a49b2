import pytest

from csimnb import *


def receive_all(self):
    self.got = []
    while True:
        message = RECEIVE("in")
        self.got.append((CSIM_TIME(), message.data))


def test_messages_take_turns_on_the_link_and_overlap_in_latency(pair):
    def send(self):
        SEND("out", "x", length=10)
        SEND("out", "y", length=30)

    sim = pair(send, receive_all, rate=20, overhead=0.5, latency=4)
    sim.run(until=2)
    assert sim.links.utilization.tolist() == [1.0]
    assert sim.messages.arrives.tolist() == [5, 7]
    sim.run(until=10)
    assert sim["b"].got == [(5, "x"), (7, "y")]
    assert sim.links.utilization.tolist() == [pytest.approx(0.3)]
    assert sim.links.mean_wait.tolist() == [6]


def test_a_full_link_holds_the_sender_until_a_message_is_received(pair):
    def send(self):
        self.log = [(SEND("out", job), CSIM_TIME(), CAN_SEND("out")) for job in range(3)]
        self.log.append((SEND("out", "late", timeout=1), CSIM_TIME()))

    def receive(self):
        DELAY(5)
        self.waiting = CHECK("in")
        RECEIVE("in")

    sim = pair(send, receive, queue=2)
    sim.run()
    assert sim["a"].log == [(True, 0, True), (True, 0, False), (True, 5, False), (TIMEOUT, 6)]
    assert sim["b"].waiting == 2
    assert sim.links[["queued", "sent", "gave_up"]].values.tolist() == [[2, 3, 1]]


@pytest.mark.parametrize(("direction", "arrivals"), [("fdplx", [2, 2]), ("hdplx", [4, 2])])
def test_two_way_links(pair, direction, arrivals):
    def talk(self):
        port = list_out_ports()[0]
        SEND(port)
        self.heard = RECEIVE(port).arrived

    sim = pair(talk, talk, direction=direction, overhead=2)
    sim.run()
    assert [sim["a"].heard, sim["b"].heard] == arrivals


def test_a_reply_at_the_deadline_is_in_time(pair):
    def send(self):
        DELAY(3)
        DELAY(0)
        SEND("out", "reply")

    def receive(self):
        self.got = [RECEIVE("in", timeout=1), RECEIVE("in", timeout=2).data]

    sim = pair(send, receive)
    sim.run()
    assert sim["b"].got == [TIMEOUT, "reply"]
    assert not TIMEOUT


@pytest.mark.parametrize("senders", [3, 20])
@pytest.mark.parametrize("receive", [RECEIVE_ALL_PORTS, lambda: RECEIVE_ANY(list_in_ports())])
def test_the_earliest_arrival_goes_first(senders, receive):
    class Sender(Device):
        def start_up(self):
            for _ in range(3):
                DELAY(self.random.random())
                SEND("out", CSIM_TIME())

    class Hub(Device):
        got = []

        def start_up(self):
            while True:
                DELAY(0.5)
                self.got.append(receive().data)

    model = Model()
    model.add_many("sender", Sender, senders)
    model.add("hub", Hub)
    for index in range(senders):
        model.connect(f"sender[{index}].out", f"hub.in{index}")
    sim = Simulation(model)
    sim.run()
    assert len(sim["hub"].got) == 3 * senders
    assert sim["hub"].got == sorted(sim["hub"].got)


def test_the_longest_waiter_is_served_first_however_it_waits(pair):
    def send(self):
        DELAY(1)
        for job in range(3):
            SEND("out", job)

    def receive(self):
        self.got = {}
        TRIGGER_THREAD(lambda: self.got.update(third=RECEIVE_ALL_PORTS().data))
        CALL_ON_RECEIVE_ALL_PORTS(lambda: self.got.update(first=RECEIVE("in").data))
        self.got["second"] = RECEIVE("in").data

    sim = pair(send, receive)
    sim.run()
    assert sim["b"].got == {"first": 0, "second": 1, "third": 2}


def test_an_untaken_message_is_kept_until_the_routine_blocks_then_returns_to_the_head(pair):
    def receive(self):
        def fired():
            self.seen = CHECK("in")
            DELAY(1)
            self.got = [RECEIVE("in").data, RECEIVE("in").data]

        TRIGGER_RECEIVE_ANY(fired, None, ["in"])

    sim = pair(lambda self: [SEND("out", job) for job in "xy"], receive)
    sim.run()
    assert (sim["b"].seen, sim["b"].got) == (2, ["x", "y"])


def test_cancelling_a_fired_call_returns_its_message(pair):
    def receive(self):
        assert CSIM_PREEMPT_EVENT(CALL_ON_RECEIVE_ANY(halt, None, "in"))
        receive_all(self)

    sim = pair(lambda self: [SEND("out", job) for job in "xy"], receive)
    assert sim.run().reason == "finished"
    assert sim["b"].got == [(0, "x"), (0, "y")]


def test_a_call_can_wait_for_room(pair):
    def send(self):
        def push(job):
            self.log.append((CSIM_TIME(), SEND("out", job)))

        self.log = []
        for job, timeout in enumerate([None, 1, None]):
            CALL_ON_SEND(push, job, "out", timeout)

    sim = pair(send, lambda self: (DELAY(2), receive_all(self)), queue=1)
    sim.run()
    assert sim["a"].log == [(0, True), (1, TIMEOUT), (2, True)]
    assert sim["b"].got == [(2, 0), (2, 2)]


def test_an_interrupt_in_the_instant_of_a_delivery_loses_no_message(pair):
    threads = []

    def send(self):
        DELAY(1)
        SEND("out", "x")
        INTERRUPT(threads[0], "why not")

    def receive(self):
        threads.append(THIS_THREAD())
        with pytest.raises(Interrupted, match="why not"):
            RECEIVE("in")
        receive_all(self)

    sim = pair(send, receive)
    sim.run()
    assert sim["b"].got == [(1, "x")]


def test_forwarding_keeps_a_type_that_was_given(pair):
    def ask(self):
        SEND("out", type="ack")
        SEND("out")
        self.types = [RECEIVE("out").type, RECEIVE("out").type]

    sim = pair(ask, lambda self: [SEND("in", RECEIVE("in")) for _ in "ab"], direction="fdplx")
    sim.run()
    assert sim["a"].types == ["ack", "in"]
