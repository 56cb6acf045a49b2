import pandas as pd

from csimnb import DELAY, LOG_EVENT, RECEIVE, RESUME, SEND, WAIT, Device, Model, Simulation
from csimnb.trace import read_sr


class Sender(Device):
    Processor = "a new\nline"
    LVT = 99

    def start_up(self):
        SEND("slow", "same", type="job")
        DELAY(0.1)
        SEND("fast", "same", type="job")


class Receiver(Device):
    def start_up(self):
        for _ in range(2):
            RECEIVE(["slow", "fast"])
        RESUME("done")


class Watcher(Device):
    def start_up(self):
        WAIT("done")
        LOG_EVENT("saw", "it")


def simulated():
    model = Model()
    for name, kind in {"the_sender": Sender, "receiver": Receiver, "watcher": Watcher}.items():
        model.add(name, kind)
    model.connect("the_sender.slow", "receiver.slow", latency=5)
    model.connect("the_sender.fast", "receiver.fast", latency=0.2)
    sim = Simulation(model)
    sim.run()
    return sim


def test_simulated_time_is_lvt():
    records = simulated().trace.records
    clocks = records[records.name == "LVT"].groupby("processor", sort=False).value.agg(list)
    assert clocks.to_dict() == {
        "the_sender": ["0", "0.1"],
        "receiver": ["0", "0.3", "5"],
        "watcher": ["0", "5"],
    }
    assert records[records.name == "self.LVT"].value.tolist() == ["99"]


def test_later_instants_lie_further_right():
    by_time = simulated().trace.records.groupby("time").position
    assert (by_time.min().to_numpy()[1:] > by_time.max().to_numpy()[:-1]).all()


def test_a_resume_on_another_device_is_a_cause():
    trace = simulated().trace
    (saw,) = trace.records.query("name == 'saw'").index
    (resume,) = trace.records.query("kind == 'resume'").index
    assert trace.causes(saw).command.eq("S").sum() == 2
    assert saw in trace.effects(resume).index
    assert trace.records.position[resume] < trace.records.position[saw]


def test_equal_messages_that_overtake_pair_the_same_when_read_back(tmp_path):
    trace = simulated().trace
    back = read_sr(*trace.to_sr(tmp_path / "run.sr"))
    columns = ["sender", "receiver", "type", "value", "sent", "received"]
    assert trace.messages.received.tolist() == [5, 0.3]
    pd.testing.assert_frame_equal(back.messages[columns], trace.messages[columns])
    assert back.processors == trace.processors
    assert back.records.query("name == 'Processor'").value.tolist() == [
        *trace.records.query("name == 'Processor'").value
    ]


def test_a_run_that_has_not_begun_has_the_same_columns():
    model = Model()
    model.add("watcher", Watcher)
    trace = Simulation(model).trace
    assert len(trace) == 0
    assert trace.records.dtypes.equals(simulated().trace.records.dtypes)
