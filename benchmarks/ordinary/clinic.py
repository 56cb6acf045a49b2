"""A walk-in clinic: patient objects, NumPy draws, a helper that blocks, and a log of dicts."""

from dataclasses import dataclass, field

import numpy as np
import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 13_000  # patients


@dataclass
class Patient:
    number: int
    arrived: float
    urgent: bool
    needs_test: bool
    waits: dict = field(default_factory=dict)
    left: float | None = None


def new_patient(number, rng, now):
    return Patient(number, now, urgent=rng.random() < 0.2, needs_test=rng.random() < 0.35)


def summary(discharged, log):
    stays = [patient.left - patient.arrived for patient in discharged]
    waits = [patient.waits["consultation"] for patient in discharged if patient.urgent]
    return [len(log), np.mean(stays), np.mean(waits)]


class Clinic(Device):
    patients: int
    rng = None
    desk = Resource(1)
    doctors = Resource(4)
    laboratory = Resource(2)
    inside = 0
    discharged = []
    log = []

    def start_up(self):
        for number in range(self.patients):
            DELAY(self.rng.exponential(5))
            TRIGGER_THREAD(self.visit, var=new_patient(number, self.rng, CSIM_TIME()))

    def visit(self, patient):
        self.inside += 1
        self.attend(patient, "registration", self.desk, self.rng.triangular(1, 2, 5))
        self.attend(patient, "consultation", self.doctors, self.rng.lognormal(2.5, 0.4))
        if patient.needs_test:
            self.attend(patient, "test", self.laboratory, self.rng.gamma(4, 5))
            self.attend(patient, "review", self.doctors, self.rng.uniform(3, 8))
        self.inside -= 1
        patient.left = CSIM_TIME()
        self.discharged.append(patient)

    def attend(self, patient, step, staff, duration):
        asked = CSIM_TIME()
        with staff.using(priority=0 if patient.urgent else 1):
            patient.waits[step] = CSIM_TIME() - asked
            self.log.append(
                {"time": CSIM_TIME(), "who": patient.number, "step": step, "inside": self.inside}
            )
            DELAY(duration)


def on_csimnb(patients, record):
    model = Model()
    model.add("clinic", Clinic, patients=patients, rng=np.random.default_rng(1))
    clinic = run(model, record)["clinic"]
    return summary(clinic.discharged, clinic.log)


class SimPyClinic:
    def __init__(self, env, rng):
        self.env, self.rng = env, rng
        self.desk = simpy.PriorityResource(env, 1)
        self.doctors = simpy.PriorityResource(env, 4)
        self.laboratory = simpy.PriorityResource(env, 2)
        self.inside, self.discharged, self.log = 0, [], []

    def arrivals(self, patients):
        for number in range(patients):
            yield self.env.timeout(self.rng.exponential(5))
            self.env.process(self.visit(new_patient(number, self.rng, self.env.now)))

    def visit(self, patient):
        self.inside += 1
        yield from self.attend(patient, "registration", self.desk, self.rng.triangular(1, 2, 5))
        yield from self.attend(patient, "consultation", self.doctors, self.rng.lognormal(2.5, 0.4))
        if patient.needs_test:
            yield from self.attend(patient, "test", self.laboratory, self.rng.gamma(4, 5))
            yield from self.attend(patient, "review", self.doctors, self.rng.uniform(3, 8))
        self.inside -= 1
        patient.left = self.env.now
        self.discharged.append(patient)

    def attend(self, patient, step, staff, duration):
        asked = self.env.now
        with staff.request(priority=0 if patient.urgent else 1) as request:
            yield request
            patient.waits[step] = self.env.now - asked
            self.log.append(
                {"time": self.env.now, "who": patient.number, "step": step, "inside": self.inside}
            )
            yield self.env.timeout(duration)


def on_simpy(patients):
    env = simpy.Environment()
    clinic = SimPyClinic(env, np.random.default_rng(1))
    env.process(clinic.arrivals(patients))
    env.run()
    return summary(clinic.discharged, clinic.log)
