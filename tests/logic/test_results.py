"""Waveforms in each of their forms, and the run as a csimnb model."""

import io

import pytest
from vcd.reader import TokenKind, tokenize

from csimnb import ModelError, Simulation, logic, sweep

COUNTER = logic.counter(3)
COUNTING = {"enable": [1] * 20}


def rows(table):
    return list(table.itertuples(index=False, name=None))


def test_the_waveforms_of_some_nets(coordinator):
    every = logic.simulate(COUNTER, COUNTING).waveforms
    result = logic.simulate(COUNTER, COUNTING, record=False, **coordinator)
    assert rows(result.waveforms_of("q1")) == rows(every[every["net"] == "q1"])


def test_the_vcd_file_has_every_change(tmp_path):
    circuit = logic.parse_bench(
        "INPUT(1)\nOUTPUT(y)\n$end = NOT(1)\nb[0] = BUF($end)\ny = DFF(b[0])"
    )
    result = logic.simulate(circuit, {"1": [1, 0, 1, 1]})
    result.to_vcd(tmp_path / "run.vcd")
    names, changes, time = {}, [], None
    for token in tokenize(io.BytesIO((tmp_path / "run.vcd").read_bytes())):
        if token.kind is TokenKind.VAR:
            names[token.var.id_code] = token.var.reference.removeprefix("\\")
        elif token.kind is TokenKind.CHANGE_TIME:
            time = token.time_change
        elif token.kind is TokenKind.CHANGE_SCALAR:
            changes.append((time, names[token.data.id_code], int(token.data.value)))
    assert changes == rows(result.waveforms)
    assert time == 4 * result.period


def test_the_plot_draws_the_chosen_nets_and_cycles():
    result = logic.simulate(COUNTER, COUNTING)
    ax = result.plot(["q1", "enable"], range(3, 6)).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["q1", "enable"]
    period, (times, heights) = result.period, ax.lines[0].get_data()
    assert list(times) == [2 * period + 1, 4 * period + 1, 6 * period]
    assert list(heights < 0) == [True, False, False]  # the axis runs downwards
    assert ax.get_xlim() == (3 * period, 6 * period)
    with pytest.raises(logic.CircuitError, match="no net 'q9'"):
        result.plot(["q9"])


def test_a_dollar_in_a_name_starts_no_formula():
    result = logic.simulate(logic.parse_bench(r"INPUT($\x$)" "\n" r"OUTPUT($\x$)"), {r"$\x$": [1]})
    figure = result.plot()
    figure.draw_without_rendering()
    assert figure.axes[0].get_yticklabels()[0].get_text() == r"\$\x\$"


def test_the_diagram_marks_rolled_back_work():
    figure = logic.simulate(COUNTER, {"enable": [1] * 3}, "optimistic").diagram()
    figure.draw_without_rendering()
    texts = [text.get_text() for text in figure.findobj(lambda item: hasattr(item, "get_text"))]
    assert "rolled back" in texts


def test_stepping_with_the_recorder_on_is_the_same_run(coordinator):
    result = logic.simulate(COUNTER, {"enable": [1] * 5}, seed=3, **coordinator)
    sim = Simulation(result.model, result.seed)
    assert len(logic.Result(sim).outputs) == 0
    sim.step(15)
    early = logic.Result(sim)
    assert early.outputs.equals(result.outputs[: len(early.outputs)])
    sim.run()
    assert 0 < len(early.trace) < len(result.trace)
    assert logic.Result(sim).trace.records.equals(result.trace.records)
    assert logic.Result(sim).stats.equals(result.stats)


def test_the_waveforms_so_far_are_the_start_of_the_whole(coordinator):
    result = logic.simulate(COUNTER, COUNTING, **coordinator)
    sim = Simulation(result.model, record=False)
    sim.run(until=result.stats.elapsed / 2)
    early = rows(logic.Result(sim).waveforms)
    assert len(COUNTER.nets) < len(early) < len(result.waveforms)
    assert early == rows(result.waveforms)[: len(early)]


def test_stepping_back_over_a_rollback():
    sim = Simulation(logic.build_model(COUNTER, COUNTING, "optimistic"))
    while not sim["P2"].rollbacks:
        before = sim["P2"].lvt
        sim.step()
    sim.back()
    assert (sim["P2"].rollbacks, sim["P2"].lvt) == (0, before)


def test_a_run_that_stops_early_gives_no_result(monkeypatch):
    monkeypatch.setattr(
        logic.run, "unrecorded", lambda model, _: Simulation(model, livelock_limit=5)
    )
    with pytest.raises(ModelError, match="stopped early"):
        logic.simulate(logic.full_adder(), {net: [0] * 100 for net in ("a", "b", "cin")})


def test_a_sweep():
    def build(latency):
        return logic.build_model(COUNTER, COUNTING, "conservative", latency=latency)

    runs = sweep(build, {"latency": [1, 10]}, until=None, measure=logic.measure, n_jobs=1)
    alone = logic.simulate(COUNTER, COUNTING, "conservative", latency=10, seed=runs["seed"][1])
    assert runs["speedup"][0] > runs["speedup"][1] == alone.stats.speedup
