"""A task graph on four processors with LRU caches, a bus and memory banks."""

from collections import OrderedDict
from random import Random

import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 1800  # tasks
PROCESSORS, BANKS, CACHE_LINES = 4, 2, 64


def task_graph(size):
    """{task: (the tasks that it needs, its number of memory accesses)}"""
    random = Random(3)
    return {
        task: (random.sample(range(max(0, task - 25), task), min(task, 2)), random.randint(20, 60))
        for task in range(size)
    }


def hit(cache, address):
    if address in cache:
        cache.move_to_end(address)
        return True
    cache[address] = True
    if len(cache) > CACHE_LINES:
        cache.popitem(last=False)
    return False


class Scheduler(Device):
    graph = ready = None
    unmet = {}
    done = 0

    def start_up(self):
        successors = {task: [] for task in self.graph}
        for task, (needs, accesses) in self.graph.items():
            self.unmet[task] = len(needs)
            for need in needs:
                successors[need].append(task)
            if not needs:
                self.ready.put((task, accesses))
        while self.done < len(self.graph):
            finished = RECEIVE_ALL_PORTS().data
            self.done += 1
            for task in successors[finished]:
                self.unmet[task] -= 1
                if not self.unmet[task]:
                    self.ready.put((task, self.graph[task][1]))


class Processor(Device):
    ready = bus = banks = None
    cache = OrderedDict()
    spans = []

    def start_up(self):
        while True:
            task, accesses = self.ready.get()
            random, started = Random(task), CSIM_TIME()
            LEVEL("busy", 1)
            for _ in range(accesses):
                DELAY(random.uniform(1, 3))
                address = random.randrange(100)
                if not hit(self.cache, address):
                    with self.bus:
                        DELAY(1)
                    with self.banks[address % BANKS]:
                        DELAY(3)
            LEVEL("busy", 0)
            self.spans.append((task, started, CSIM_TIME()))
            SEND("done", task)


def on_csimnb(tasks, record):
    model, ready, bus = Model(), Store(), Resource(1, name="bus")
    banks = [Resource(1, name=f"bank{index}") for index in range(BANKS)]
    model.add("scheduler", Scheduler, graph=task_graph(tasks), ready=ready)
    model.add_many("cpu", Processor, PROCESSORS, ready=ready, bus=bus, banks=banks)
    for index in range(PROCESSORS):
        model.connect(f"cpu[{index}].done", f"scheduler.cpu{index}")
    sim = run(model, record)
    return [sim.now, sum(end - start for cpu in sim["cpu"] for _, start, end in cpu.spans)]


def on_simpy(tasks):
    def scheduler(graph):
        successors, unmet = {task: [] for task in graph}, {}
        for task, (needs, accesses) in graph.items():
            unmet[task] = len(needs)
            for need in needs:
                successors[need].append(task)
            if not needs:
                ready.put((task, accesses))
        for _ in graph:
            finished = yield done.get()
            for task in successors[finished]:
                unmet[task] -= 1
                if not unmet[task]:
                    ready.put((task, graph[task][1]))

    def processor():
        cache = OrderedDict()
        while True:
            task, accesses = yield ready.get()
            random, started = Random(task), env.now
            for _ in range(accesses):
                yield env.timeout(random.uniform(1, 3))
                address = random.randrange(100)
                if not hit(cache, address):
                    with bus.request() as request:
                        yield request
                        yield env.timeout(1)
                    with banks[address % BANKS].request() as request:
                        yield request
                        yield env.timeout(3)
            spans.append((task, started, env.now))
            done.put(task)

    env, spans = simpy.Environment(), []
    ready, done, bus = simpy.Store(env), simpy.Store(env), simpy.Resource(env)
    banks = [simpy.Resource(env) for _ in range(BANKS)]
    env.process(scheduler(task_graph(tasks)))
    for _ in range(PROCESSORS):
        env.process(processor())
    env.run()
    return [env.now, sum(end - start for _, start, end in spans)]
