"""A warehouse that reorders its stock: a table of products, NumPy arrays and order objects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import simpy

from benchmarks.peers import run
from csimnb import *

SIZE = 16_000  # orders
PICKERS, PACKERS = 4, 2
PRODUCTS = pd.DataFrame(
    {
        "price": np.linspace(2.5, 60, 40),
        "aisle": np.arange(40) // 5,
        "reorder_at": np.tile([15, 20, 25, 30], 10),
        "lot": np.tile([40, 60], 20),
        "lead_time": np.linspace(200, 600, 40),
    }
)


@dataclass
class Order:
    number: int
    placed: float
    lines: list
    value: float = 0.0


def new_order(number, rng, now):
    lines = [
        (rng.integers(len(PRODUCTS)), 1 + rng.poisson(1.5)) for _ in range(rng.geometric(0.55))
    ]
    return Order(number, now, lines)


class Warehouse(Device):
    orders: int
    table = None
    waiting = Store()
    picked = Store(5)
    revenue = 0.0
    shipped = []

    def start_up(self):
        self.products = list(self.table.itertuples())
        self.stock = self.table["lot"].to_numpy(copy=True)
        self.on_order = np.zeros(len(self.table), dtype=bool)
        self.short = np.zeros(len(self.table), dtype=int)
        for seed in range(PICKERS):
            TRIGGER_THREAD(self.picker, var=np.random.default_rng(10 + seed))
        for seed in range(PACKERS):
            TRIGGER_THREAD(self.packer, var=np.random.default_rng(20 + seed))
        rng = np.random.default_rng(1)
        for number in range(self.orders):
            DELAY(rng.exponential(2))
            self.waiting.put(new_order(number, rng, CSIM_TIME()))

    def picker(self, rng):
        while True:
            order = self.waiting.get()
            for item, wanted in order.lines:
                product = self.products[item]
                DELAY(1 + 0.4 * product.aisle + rng.exponential(1))
                order.value += product.price * self.take(item, wanted)
            self.picked.put(order)

    def take(self, item, wanted):
        taken = min(wanted, self.stock[item])
        self.stock[item] -= taken
        self.short[item] += wanted - taken
        if self.stock[item] <= self.products[item].reorder_at and not self.on_order[item]:
            self.on_order[item] = True
            TRIGGER_THREAD(self.replenish, var=item)
        return taken

    def replenish(self, item):
        DELAY(self.products[item].lead_time)
        self.stock[item] += self.products[item].lot
        self.on_order[item] = False

    def packer(self, rng):
        while True:
            order = self.picked.get()
            DELAY(rng.uniform(1, 3) + 0.5 * len(order.lines))
            self.revenue += order.value
            self.shipped.append((order.number, CSIM_TIME() - order.placed))


def summary(warehouse):
    lead_time = np.mean([taken for _, taken in warehouse.shipped])
    return [warehouse.revenue, lead_time, warehouse.short.sum(), *warehouse.stock]


def on_csimnb(orders, record):
    model = Model()
    model.add("warehouse", Warehouse, orders=orders, table=PRODUCTS)
    return summary(run(model, record)["warehouse"])


class SimPyWarehouse:
    def __init__(self, env, table):
        self.env = env
        self.waiting, self.picked = simpy.Store(env), simpy.Store(env, 5)
        self.revenue, self.shipped = 0.0, []
        self.products = list(table.itertuples())
        self.stock = table["lot"].to_numpy(copy=True)
        self.on_order = np.zeros(len(table), dtype=bool)
        self.short = np.zeros(len(table), dtype=int)
        for seed in range(PICKERS):
            env.process(self.picker(np.random.default_rng(10 + seed)))
        for seed in range(PACKERS):
            env.process(self.packer(np.random.default_rng(20 + seed)))

    def customers(self, orders):
        rng = np.random.default_rng(1)
        for number in range(orders):
            yield self.env.timeout(rng.exponential(2))
            self.waiting.put(new_order(number, rng, self.env.now))

    def picker(self, rng):
        while True:
            order = yield self.waiting.get()
            for item, wanted in order.lines:
                product = self.products[item]
                yield self.env.timeout(1 + 0.4 * product.aisle + rng.exponential(1))
                order.value += product.price * self.take(item, wanted)
            yield self.picked.put(order)

    def take(self, item, wanted):
        taken = min(wanted, self.stock[item])
        self.stock[item] -= taken
        self.short[item] += wanted - taken
        if self.stock[item] <= self.products[item].reorder_at and not self.on_order[item]:
            self.on_order[item] = True
            self.env.process(self.replenish(item))
        return taken

    def replenish(self, item):
        yield self.env.timeout(self.products[item].lead_time)
        self.stock[item] += self.products[item].lot
        self.on_order[item] = False

    def packer(self, rng):
        while True:
            order = yield self.picked.get()
            yield self.env.timeout(rng.uniform(1, 3) + 0.5 * len(order.lines))
            self.revenue += order.value
            self.shipped.append((order.number, self.env.now - order.placed))


def on_simpy(orders):
    env = simpy.Environment()
    warehouse = SimPyWarehouse(env, PRODUCTS)
    env.process(warehouse.customers(orders))
    env.run()
    return summary(warehouse)
