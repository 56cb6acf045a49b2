"""Five philosophers. The bug: each takes the left fork first, which jams only in some orders."""

from csimnb import *

HUNT = {}
FAILURE = "deadlock"
SEATS, MEALS = 5, 6


class Philosopher(Device):
    forks = ()
    meals = 0

    def start_up(self):
        if self.index == SEATS - 1:
            DELAY(1)  # the host sits down last
        for _ in range(MEALS):
            DELAY(1)
            with self.forks[0]:
                DELAY(1)
                with self.forks[1]:
                    DELAY(2)
                    self.meals += 1


def build(has_bug):
    forks = [Resource(name=f"fork{number}") for number in range(SEATS)]

    def forks_of(seat):
        numbers = [seat, (seat + 1) % SEATS]
        return [forks[number] for number in (numbers if has_bug else sorted(numbers))]

    model = Model()
    model.add_many("seat", Philosopher, SEATS, forks=each(forks_of))
    model.at_end("all have eaten", lambda sim: all(one.meals == MEALS for one in sim["seat"]))
    return model
