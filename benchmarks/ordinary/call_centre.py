"""A call centre: a DataFrame of hourly settings, SciPy distributions, and callers who retry."""

import itertools

import numpy as np
import pandas as pd
import simpy
from scipy import stats

from benchmarks.peers import run
from csimnb import *

SIZE = 330  # hours
AGENTS, ATTEMPTS = 8, 3
SETTINGS = pd.DataFrame(
    {
        "calls_a_minute": 0.9 - 0.6 * np.cos(np.arange(24) * np.pi / 12),
        "target_wait": [2.0] * 8 + [0.5] * 10 + [1.0] * 6,
    }
).rename_axis("hour")
TALK = stats.lognorm(s=0.6, scale=5)
PATIENCE = stats.weibull_min(1.5, scale=3)


class Sampler:
    """Draws in batches, as one call of SciPy's `rvs` costs as much as a thousand values."""

    def __init__(self, distribution, seed):
        self.distribution = distribution
        self.rng = np.random.default_rng(seed)
        self.batch, self.used = (), 0

    def draw(self):
        if self.used == len(self.batch):
            self.batch, self.used = self.distribution.rvs(1000, random_state=self.rng), 0
        self.used += 1
        return self.batch[self.used - 1]


class Centre(Device):
    settings = talk = patience = None
    agents = Resource(AGENTS)
    rate = target_wait = None
    outcomes = {"in time": 0, "late": 0, "lost": 0}
    talk_time = 0.0

    def start_up(self):
        TRIGGER_THREAD(self.arrivals)
        for hour in itertools.cycle(self.settings.index):
            self.rate = self.settings.at[hour, "calls_a_minute"]
            self.target_wait = self.settings.at[hour, "target_wait"]
            DELAY(60)

    def arrivals(self):
        rng = np.random.default_rng(1)
        while True:
            DELAY(rng.exponential(1 / self.rate))
            TRIGGER_THREAD(self.caller)

    def caller(self):
        for attempt in range(1, ATTEMPTS + 1):
            if self.ring():
                return
            DELAY(10 * attempt)
        self.outcomes["lost"] += 1

    def ring(self):
        rang = CSIM_TIME()
        if not self.agents.acquire(timeout=self.patience.draw()):
            return False
        wait = CSIM_TIME() - rang
        TALLY("wait", wait)
        self.outcomes["in time" if wait <= self.target_wait else "late"] += 1
        talk = self.talk.draw()
        DELAY(talk)
        self.agents.release()
        self.talk_time += talk
        return True


def on_csimnb(hours, record):
    model = Model()
    model.add(
        "centre", Centre, settings=SETTINGS, talk=Sampler(TALK, 2), patience=Sampler(PATIENCE, 3)
    )
    sim = run(model, record, 60 * hours)
    centre = sim["centre"]
    return [*centre.outcomes.values(), centre.talk_time, sim.stats["mean"][0]]


class SimPyCentre:
    def __init__(self, env, settings, talk, patience):
        self.env, self.settings, self.talk, self.patience = env, settings, talk, patience
        self.agents = simpy.Resource(env, AGENTS)
        self.rate = self.target_wait = None
        self.outcomes = {"in time": 0, "late": 0, "lost": 0}
        self.talk_time, self.waits = 0.0, []
        env.process(self.clock())
        env.process(self.arrivals())

    def clock(self):
        for hour in itertools.cycle(self.settings.index):
            self.rate = self.settings.at[hour, "calls_a_minute"]
            self.target_wait = self.settings.at[hour, "target_wait"]
            yield self.env.timeout(60)

    def arrivals(self):
        rng = np.random.default_rng(1)
        while True:
            yield self.env.timeout(rng.exponential(1 / self.rate))
            self.env.process(self.caller())

    def caller(self):
        for attempt in range(1, ATTEMPTS + 1):
            if (yield from self.ring()):
                return
            yield self.env.timeout(10 * attempt)
        self.outcomes["lost"] += 1

    def ring(self):
        rang = self.env.now
        with self.agents.request() as request:
            if request not in (yield request | self.env.timeout(self.patience.draw())):
                return False
            wait = self.env.now - rang
            self.waits.append(wait)
            self.outcomes["in time" if wait <= self.target_wait else "late"] += 1
            talk = self.talk.draw()
            yield self.env.timeout(talk)
        self.talk_time += talk
        return True


def on_simpy(hours):
    env = simpy.Environment()
    centre = SimPyCentre(env, SETTINGS, Sampler(TALK, 2), Sampler(PATIENCE, 3))
    env.run(60 * hours)
    return [*centre.outcomes.values(), centre.talk_time, np.mean(centre.waits)]
