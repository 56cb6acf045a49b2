"""An emergency department with triage, shifts, reneging and a log of each patient."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from random import Random
from statistics import fmean

import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 60  # days
SHIFT, DAY = 480, 1440  # minutes
DOCTORS, ROSTER = 6, (2, 5, 4)
HOURLY_ARRIVALS = [
    *(3, 2.5, 2, 2, 2, 2.5, 3.5, 5, 7, 9, 10, 10.5),
    *(10, 9.5, 9, 9, 9, 9.5, 10, 9, 8, 6.5, 5, 4),
]
REPORTED = ("left_unseen", "door_to_doctor", "wait3", "stay")


@dataclass
class Patient:
    number: int
    category: int
    triage: float
    treatment: float
    patience: float
    arrived: float


def next_gap(random, now):
    """The time to the next arrival, by thinning arrivals at the peak rate."""
    peak, time = max(HOURLY_ARRIVALS), now
    while True:
        time += random.expovariate(peak / 60)
        if random.random() < HOURLY_ARRIVALS[int(time // 60) % 24] / peak:
            return time - now


def lognormal(random, mean, deviation):
    variance = math.log(1 + (deviation / mean) ** 2)
    return random.lognormvariate(math.log(mean) - variance / 2, math.sqrt(variance))


def new_patient(number, random, now):
    return Patient(
        number,
        random.choices([1, 2, 3, 4], [0.05, 0.2, 0.45, 0.3])[0],
        random.triangular(2, 8, 4),
        lognormal(random, 28, 15),
        random.uniform(90, 300),
        now,
    )


def last_minute(days):
    """SimPy stops before the events at `until`, so a run must not end on a change of shift."""
    return days * DAY - 1


class Department(Device):
    nurse = Resource(1)
    doctors = Resource(DOCTORS)
    cubicles = Resource(8)
    roster = ROSTER
    log = []
    keep_log = True

    def start_up(self):
        TRIGGER_THREAD(self.shifts)
        gaps, cases = Random(1), Random(2)
        for number in itertools.count():
            DELAY(next_gap(gaps, CSIM_TIME()))
            TRIGGER_THREAD(self.visit, var=new_patient(number, cases, CSIM_TIME()))

    def shifts(self):
        for on_duty in itertools.cycle(self.roster):
            for _ in range(self.doctors.capacity - on_duty):
                TRIGGER_THREAD(self.absence, var=CSIM_TIME() + SHIFT)
            LEVEL("on_duty", on_duty)
            DELAY(SHIFT)

    def absence(self, end):
        if self.doctors.acquire(-1, timeout=end - CSIM_TIME()):
            DELAY(max(0, end - CSIM_TIME()))
            DELAY(0)  # the next shift's absences join the queue first
            self.doctors.release()

    def note(self, patient, what):
        if self.keep_log:
            self.log.append((patient.number, patient.category, what, CSIM_TIME()))

    def visit(self, patient):
        self.note(patient, "arrive")
        with self.nurse:
            self.note(patient, "triage")
            DELAY(patient.triage)
        self.note(patient, "wait")
        may_leave, deadline = patient.category > 2, CSIM_TIME() + patient.patience
        patience = patient.patience if may_leave else None
        if not self.cubicles.acquire(patient.category, timeout=patience):
            self.note(patient, "leave")
            TALLY("left_unseen", 1)
            return
        patience = max(0, deadline - CSIM_TIME()) if may_leave else None
        if not self.doctors.acquire(patient.category, timeout=patience):
            self.cubicles.release()
            self.note(patient, "leave")
            TALLY("left_unseen", 1)
            return
        TALLY("left_unseen", 0)
        TALLY("door_to_doctor", CSIM_TIME() - patient.arrived)
        TALLY(f"wait{patient.category}", CSIM_TIME() - patient.arrived)
        self.note(patient, "treat")
        DELAY(patient.treatment)
        self.doctors.release()
        self.cubicles.release()
        self.note(patient, "depart")
        TALLY("stay", CSIM_TIME() - patient.arrived)


def build():
    model = Model()
    model.add("department", Department)
    return model


def on_csimnb(days, record):
    sim = run(build(), record, last_minute(days))
    means = sim.stats.set_index("name")["mean"]
    return [len(sim["department"].log), *(means[name] for name in REPORTED)]


def on_simpy(days, keep_log=True):
    def arrivals():
        gaps, cases = Random(1), Random(2)
        for number in itertools.count():
            yield env.timeout(next_gap(gaps, env.now))
            env.process(visit(new_patient(number, cases, env.now)))

    def shifts():
        for on_duty in itertools.cycle(ROSTER):
            for _ in range(doctors.capacity - on_duty):
                env.process(absence(env.now + SHIFT))
            observed["on_duty"].append(on_duty)
            yield env.timeout(SHIFT)

    def absence(end):
        with doctors.request(-1) as request:
            if request in (yield request | env.timeout(end - env.now)):
                yield env.timeout(max(0, end - env.now))

    def note(patient, what):
        if keep_log:
            log.append((patient.number, patient.category, what, env.now))

    def visit(patient):
        note(patient, "arrive")
        with nurse.request() as request:
            yield request
            note(patient, "triage")
            yield env.timeout(patient.triage)
        note(patient, "wait")
        deadline = env.timeout(patient.patience) if patient.category > 2 else env.event()
        with cubicles.request(patient.category) as cubicle:
            if cubicle not in (yield cubicle | deadline):
                note(patient, "leave")
                observed["left_unseen"].append(1)
                return
            with doctors.request(patient.category) as doctor:
                if doctor not in (yield doctor | deadline):
                    note(patient, "leave")
                    observed["left_unseen"].append(1)
                    return
                observed["left_unseen"].append(0)
                observed["door_to_doctor"].append(env.now - patient.arrived)
                observed[f"wait{patient.category}"].append(env.now - patient.arrived)
                note(patient, "treat")
                yield env.timeout(patient.treatment)
        note(patient, "depart")
        observed["stay"].append(env.now - patient.arrived)

    env, log, observed = simpy.Environment(), [], defaultdict(list)
    nurse = simpy.Resource(env, 1)
    doctors = simpy.PriorityResource(env, DOCTORS)
    cubicles = simpy.PriorityResource(env, 8)
    env.process(shifts())
    env.process(arrivals())
    env.run(last_minute(days))
    return [len(log), *(fmean(observed[name]) for name in REPORTED)]
