"""Each protocol really does what its name says, and its trace shows it."""

from math import inf

import pytest

from csimnb import Simulation, logic, read_sr
from csimnb.logic.conservative import DeadlockRecovery

ADDER = logic.full_adder()
COUNTER = logic.counter(4)
COUNTING = {"enable": [1] * 20}
# Nets run both ways between these, so the two processors wait for each other.
TANGLED = [["p", "cout"], ["g", "sum", "t"]]


def run(**options):
    return logic.simulate(ADDER, logic.random_vectors(ADDER, 20), partition=TANGLED, **options)


def commands(result, processor):
    trace = result.trace
    return [
        trace.command_text(row) for row in range(len(trace)) if trace.processor[row] == processor
    ]


def test_a_sequential_trace():
    circuit = logic.parse_bench("INPUT(a)\nOUTPUT(y)\ny = NOT(a)")
    assert commands(logic.simulate(circuit, {"a": [1]}, gate_cost=5), "P1") == [
        "0 P P LVT 0",
        "0 P E dequeue a=1@0",
        "5 P E enqueue y=0@1",
        "5 P P LVT 1",
        "5 P E dequeue y=0@1",
        "5 P P LVT 2",
    ]


def test_a_straggler_rolls_back_and_an_anti_message_cancels():
    circuit = logic.parse_bench(
        "INPUT(a)\nOUTPUT(z)\nx = NOT(a)\ny = AND(x, b)\nz = BUF(y)\nINPUT(b)"
    )
    topics = ["event", "anti", "straggler", "rollback", "annihilate"]
    result = logic.simulate(
        circuit,
        {"a": [1, 1], "b": [0, 1]},
        "optimistic",
        partition=[["x"], ["y"], ["z"]],
        latency=10,
        jitter=0,
        window=2,
        record=topics,
    )
    # P2 sees b rise while it still takes x to be 1, and tells P3 of a pulse that never was.
    assert commands(result, "P2") == [
        "1 P S P3 event y=1@5",
        "11 S R P1 event x=0@1",
        "11 P E straggler x=0@1",
        "11 P E rollback 5->0",
        "11 P S P3 anti y=1@5",
    ]
    assert commands(result, "P3") == [
        "11 S R P2 event y=1@5",
        "21 S R P2 anti y=1@5",
        "21 P E straggler anti y=1@5",
        "21 P E rollback 6->4",
        "21 P E annihilate y=1@5",
    ]
    assert list(result.outputs["z"]) == [0, 0]
    counts = result.stats[["rollbacks", "events_committed", "events_undone", "anti_messages"]]
    assert list(counts) == [2, 1, 2, 1]


def test_lvt_goes_back_at_each_rollback_and_never_below_gvt():
    result = run(protocol="optimistic")
    falls = 0
    for _, section in result.trace.records.groupby("processor"):
        lvt = section[section["name"] == "LVT"]["value"].astype(int)
        gvt = section["value"][section["name"] == "GVT"].astype(float)
        falls += (lvt.diff() < 0).sum()
        stragglers = section["value"][section["name"] == "straggler"].str.split("@").str[1]
        for row, time in stragglers.astype(int).items():
            assert (gvt.loc[:row] <= time).all()
    assert falls == result.stats.rollbacks > 0
    assert result.trace.rolled_back.any()


@pytest.mark.parametrize("deadlock", ["null", "marker"])
def test_a_conservative_step_is_always_below_the_channel_clocks(deadlock):
    result = run(protocol="conservative", deadlock=deadlock, delays={"XOR": 3})
    for processor, peer in ("P1", "P2"), ("P2", "P1"):
        section = result.trace.records.groupby("processor").get_group(processor)
        clock = section["value"].where(section["name"] == f"SE.CI.CC.{peer}").ffill().astype(float)
        lvt = section[section["name"] == "LVT"]["value"].astype(int)
        assert clock.is_monotonic_increasing and lvt.is_monotonic_increasing
        assert (lvt < clock[lvt.index]).all()
    assert result.stats.rollbacks == 0 and result.stats.time_blocked > 0


def test_null_messages_avoid_deadlock_and_more_lookahead_needs_fewer():
    slow = {"XOR": 9, "AND": 9}
    stats = run(protocol="conservative", delays=slow).stats
    assert stats.deadlocks == stats.marker_messages == 0 < stats.null_messages
    assert run(protocol="conservative", delays={"OR": 9}).stats.null_messages > stats.null_messages


def test_the_marker_breaks_real_deadlocks(monkeypatch):
    def checked(self, marker, break_deadlock=DeadlockRecovery.break_deadlock):
        stuck = all(not p.busy and p.next_time() >= p.safe_before() for p in (sim["P1"], sim["P2"]))
        found.append(stuck and sim.messages.empty)
        break_deadlock(self, marker)

    monkeypatch.setattr(DeadlockRecovery, "break_deadlock", checked)
    vectors, found = logic.all_vectors(ADDER), []
    model = logic.build_model(ADDER, vectors, "conservative", deadlock="marker", partition=TANGLED)
    sim = Simulation(model, record=False)
    sim.run()
    stats = logic.measure(sim)
    assert all(found) and stats["deadlocks"] == len(found) > 0 == stats["null_messages"]


def test_threads_and_counts_in_the_trace(coordinator):
    result = logic.simulate(COUNTER, COUNTING, processors=3, **coordinator)
    records, messages = result.trace.records, result.trace.messages
    on_s = (records["command"] == "R") | records["name"].str.match("marker|deadlock|GVT|SE.CI")
    assert (records["thread"][on_s] == "S").all()
    assert (records["thread"][~on_s & (records["name"] != "enqueue")] == "P").all()
    assert messages["matched"].all()
    for kind in "event", "null", "marker", "anti":
        assert (messages["type"] == kind).sum() == result.stats[f"{kind}_messages"]
    assert result.processor_stats["events_committed"].sum() == result.stats.events_committed


def test_a_message_takes_the_latency_and_up_to_the_jitter_more():
    trace = run(protocol="optimistic", latency=100, jitter=40).trace
    sent, received = (
        trace.realtime[trace.messages[end].to_numpy(int)] for end in ("send", "receive")
    )
    assert 100 <= min(received - sent) < 110 and 130 < max(received - sent) <= 140


def test_the_seed_changes_the_run_and_repeats_it():
    first, again, other = (run(protocol="optimistic", seed=seed) for seed in (1, 1, 2))
    assert first.trace.records.equals(again.trace.records)
    assert first.stats.elapsed != other.stats.elapsed


def test_independent_halves_are_twice_as_fast():
    circuit = logic.parse_bench("INPUT(a)\nOUTPUT(x)\nOUTPUT(y)\nx = NOT(a)\ny = BUF(a)")
    stats = logic.simulate(circuit, {"a": [1, 0] * 5}, "conservative", gate_cost=3).stats
    assert (stats.elapsed, stats.speedup, stats.time_blocked) == (30, 2, 0)


def peak_backlog(cycles, **options):
    """The most that is held at once, where a quick processor feeds a slow one."""
    gates = "".join(f"y{n} = NOT(x)\n" for n in range(10))
    circuit = logic.parse_bench(f"INPUT(a)\nOUTPUT(y0)\nx = NOT(a)\n{gates}")
    partition = [["x"], [f"y{n}" for n in range(10)]]
    model = logic.build_model(
        circuit, {"a": [1, 0] * (cycles // 2)}, partition=partition, **options
    )
    sim, peak = Simulation(model, record=False), 0
    processors = [sim[name] for name in sim["P1"].plan.blocks]
    while sim.step(5).reason == "step":
        held = (len(p.agenda.times) + len(getattr(p, "history", ())) for p in processors)
        peak = max(peak, sum(held))
    return peak


def test_memory_does_not_grow_with_the_run(coordinator):
    assert peak_backlog(300, window=2, **coordinator) < 20
    assert peak_backlog(300, **coordinator) <= 1.1 * peak_backlog(60, **coordinator)


@pytest.mark.parametrize("protocol", ["conservative", "optimistic"])
@pytest.mark.parametrize("latency", [0.1, 2, 40])
def test_the_default_window_does_not_hold_a_pipeline_back(protocol, latency):
    def speedup(**options):
        options |= {"latency": latency, "jitter": 0, "record": False}
        result = logic.simulate(logic.counter(8), {"enable": [1] * 400}, protocol, **options)
        return result.stats["speedup"]

    assert speedup() == pytest.approx(speedup(window=inf), rel=0.02)


def test_it_is_the_window_that_bounds_memory():
    assert peak_backlog(300, protocol="optimistic", window=inf) > 200


@pytest.mark.parametrize("split", [False, True])
def test_the_trace_reads_back_the_same(coordinator, split, tmp_path):
    result = logic.simulate(COUNTER, COUNTING, processors=3, **coordinator)
    files = result.trace.to_sr(tmp_path / "run.sr", split=split)
    assert len(files) == (len(result.partition) if split else 1)
    assert read_sr(*files).records.equals(result.trace.records)


def test_choosing_what_to_record():
    full = run(protocol="conservative").trace.records
    chosen = run(protocol="conservative", record=["SE.CI.CC", "null"]).trace.records
    assert list(chosen["value"]) == list(full["value"][full["name"].str.match("SE.CI.CC|null")])
    with pytest.raises(logic.CircuitError, match="record=True"):
        run(record=False).trace  # noqa: B018


def test_nets_by_number():
    named, numbered = (
        run(protocol="optimistic", net_numbers=n).trace.messages for n in (False, True)
    )
    events = named["type"] != "marker"
    nets = [ADDER.nets[int(value.split("=")[0])] for value in numbered["value"][events]]
    assert nets == [value.split("=")[0] for value in named["value"][events]]


def test_a_long_trace_keeps_its_start_and_says_so():
    result = run(protocol="optimistic", record_limit=50)
    assert 50 <= len(result.trace) < 55
    assert "record_limit" in repr(result.trace)
    assert result.trace.messages["send"].notna().all()
    assert result.stats.equals(run(protocol="optimistic").stats)
