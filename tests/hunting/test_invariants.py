import gc
import weakref

import pytest

from csimnb import *


class Shop(Device):
    stock = 2
    halts = False

    def start_up(self):
        for change in (-1, -1, -1, -1, 5, -9):
            DELAY(1)
            self.stock += change
            if self.halts and self.stock < 0:
                halt()


def shop(**values):
    model = Model()
    model.add("shop", Shop, **values)
    return model


def in_stock(sim):
    return sim["shop"].stock >= 0


def checked(**values):
    model = shop(**values)
    model.always("in stock", in_stock)
    return model


@pytest.mark.parametrize("options", [{}, {"record": False}, {"stackless": False}])
def test_a_run_stops_after_the_event_that_breaks_an_invariant(options):
    sim = Simulation(checked(), **options)
    stop = sim.run(until=100)
    assert (stop.reason, stop.check, sim.now, sim["shop"].stock) == ("violation", "in stock", 3, -1)
    assert str(stop) == (
        "Violation at time 3, after 4 events: 'in stock' does not hold; the last to run was "
        "shop.start_up."
    )
    assert sim.last_stop is stop


def test_it_stops_again_only_once_the_invariant_has_held_again():
    sim = Simulation(checked())
    stops = [sim.run() for _ in range(3)]
    assert [(one.reason, one.time) for one in stops] == [
        ("violation", 3),
        ("violation", 6),
        ("finished", 6),
    ]


def test_a_violation_outranks_a_halt_and_a_watch():
    sim = Simulation(checked(halts=True))
    sim.run(until=2.5)
    sim.watch("shop.stock")
    assert sim.run().reason == "violation"


def test_going_back_and_stepping_meets_it_again(tmp_path):
    model = checked()
    sim = Simulation(model)
    sim.run()
    sim.run()
    assert sim.goto(3).reason == "step"
    assert sim.step().reason == "violation"
    assert "stock = -1" in sim.why("shop.stock").to_string()
    sim.save(tmp_path / "broken.run")
    assert load_run(tmp_path / "broken.run", model).last_stop.check == "in stock"
    sim.reset()
    assert sim.run().time == 3


def test_a_line_of_a_check_takes_no_breakpoint():
    with pytest.raises(ModelError, match="line"):
        Simulation(checked()).break_at(line=in_stock.__code__.co_firstlineno + 1)


def test_checks_change_no_history():
    plain, watched = Simulation(shop()), Simulation(checked())
    plain.run()
    watched.goto(100)
    assert watched.trace.records.equals(plain.trace.records)


@pytest.mark.parametrize(
    ("values", "until", "time"), [({}, None, 6), ({}, 4.5, 4.5), ({"halts": True}, None, 3)]
)
def test_at_end_is_asked_when_a_run_finishes_halts_or_reaches_until(values, until, time):
    model = shop(**values)
    model.at_end("in stock", in_stock)
    stop = Simulation(model).run(until)
    assert (stop.reason, stop.check, stop.time) == ("violation", "in stock", time)
    assert "'in stock' does not hold at the end" in str(stop)


def test_at_end_is_not_asked_on_the_way():
    model = shop()
    model.at_end("in stock", in_stock)
    sim = Simulation(model)
    assert [sim.step(4).reason, sim.run(4, ends=False).reason] == ["step", "until"]
    assert sim.run(5).reason == "until"
    assert sweep(model, until=5, warmup=4, n_jobs=1).reason.tolist() == ["until"]


@pytest.mark.parametrize("word", ["always", "at_end"])
def test_a_check_that_raises_is_not_the_models_error(word):
    model = shop()
    getattr(model, word)("ratio", lambda sim: sim["shop"].stock > 0 or sim["shop"].stok)
    sim = Simulation(model)
    with pytest.raises(AttributeError) as caught:
        sim.run()
    assert caught.value.__notes__[0].startswith("In the check 'ratio', at time")
    assert sim.error is None
    assert sim.back().reason == "step"
    with pytest.warns(UserWarning, match="AttributeError.*In the check 'ratio'"):
        sweep(model, n_jobs=1)


def test_a_check_can_only_look():
    model = shop()
    model.always("waits", lambda sim: DELAY(1))
    with pytest.raises(ModelError, match="DELAY was called outside a simulation"):
        Simulation(model).run()
    model.always("waits", lambda sim: sim.step())
    with pytest.raises(ModelError, match="cannot be run from its own"):
        Simulation(model).run()


def test_a_check_that_returns_nothing_says_so():
    model = shop()
    model.always("forgetful", lambda sim: None)
    assert "the check returned None" in str(Simulation(model).run())


def test_a_sweep_reports_violations():
    with pytest.warns(UserWarning, match=r"1 of 2 runs \(1 violation\)"):
        runs = sweep(checked(), {"shop.stock": [2, 20]}, n_jobs=1)
    assert runs.reason.tolist() == ["violation", "finished"]
    assert "'in stock' does not hold" in runs.detail[0]


def test_a_module_brings_its_checks():
    town = Model()
    town.add("north", checked(stock=20))
    town.add("south", checked())
    assert Simulation(town).run().check == "south/in stock"


def test_a_check_does_not_keep_its_simulation_alive():
    model = shop()
    model.always("raises", lambda sim: sim.event_count < 2 or 1 / 0)
    sim = Simulation(model)
    sim.goto(4)
    sim.goto(2)
    reference = weakref.ref(sim)
    del sim
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    ("name", "check", "message"),
    [
        (in_stock, "in stock", "takes a name first"),
        ("in stock", True, "must be a function of the simulation"),
        ("in stock", lambda: True, "must be a function of the simulation"),
    ],
)
def test_a_bad_check_is_refused(name, check, message):
    with pytest.raises(ModelError, match=message):
        shop().always(name, check)
