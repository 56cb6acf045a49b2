import pytest

from csimnb import *


def test_queuable_takes_the_oldest_resume_and_nonqueuable_a_later_one(alone):
    def start_up(self):
        RESUME(self.go, "first")
        RESUME(self.go, "second")
        CALL_THREAD(lambda: RESUME(self.go, "later"), 1)
        self.log = [WAIT(self.go, NONQUEUABLE), WAIT(self.go), CSIM_TIME()]

    sim = alone(start_up, go=Synchron())
    sim.run()
    assert sim["a"].log == ["later", "first", 1]
    assert sim.synchrons.values.tolist() == [["a.go", 0, 1]]


def test_resume_wakes_the_longest_waiter_and_resume_all_queues_nothing(alone):
    def start_up(self):
        for number in range(3):
            TRIGGER_THREAD(self.sleep, 0, number)
        DELAY(1)
        RESUME("go", "one")
        self.woken = [RESUME_ALL("go", "all"), RESUME_ALL("go", "nobody")]

    def sleep(self, number):
        self.log.append((number, WAIT("go")))

    sim = alone(start_up, sleep=sleep, log=[])
    sim.run()
    assert sim["a"].log == [(0, "one"), (1, "all"), (2, "all")]
    assert sim["a"].woken == [2, 0]
    assert sim.synchrons.queued.tolist() == [0]


@pytest.mark.parametrize("arm", [SET_WAITING_TRIGGER_WITH_TIMEOUT, SET_WAITING_CALL_WITH_TIMEOUT])
def test_a_time_out_fires_once_and_swallows_no_later_resume(alone, arm):
    def start_up(self):
        arm(self.fired, "impatient", "go", QUEUABLE, 1)
        arm(self.fired, "just in time", "go", QUEUABLE, 2)
        DELAY(2)
        RESUME("go", 7)
        RESUME("go", 8)

    def fired(self, who):
        self.log.append((CSIM_TIME(), who, WAIT("go")))

    sim = alone(start_up, fired=fired, log=[])
    sim.run()
    assert sim["a"].log == [(1, "impatient", TIMEOUT), (2, "just in time", 7)]
    assert sim.synchrons.queued.tolist() == [1]


@pytest.mark.parametrize("arm", [SET_WAITING_TRIGGER, SET_WAITING_CALL])
def test_an_untaken_resume_is_spent_but_a_cancelled_one_is_not(alone, arm):
    def start_up(self):
        for value in "abc":
            RESUME("go", value)
        arm(lambda: None, None, "go", QUEUABLE)
        CSIM_PREEMPT_EVENT(arm(halt, None, "go", QUEUABLE))
        DELAY(1)
        self.rest = [WAIT("go"), WAIT("go"), WAIT("go", timeout=0)]

    sim = alone(start_up)
    sim.run()
    assert sim["a"].rest == ["b", "c", TIMEOUT]


def test_synchrons_made_for_one_use_are_let_go(alone):
    def start_up(self):
        for _ in range(5000):
            WAIT(Synchron(), timeout=1)

    sim = alone(start_up)
    sim.run()
    assert len(sim.kernel.queues.listed) <= 1100
