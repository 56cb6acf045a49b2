"""Properties of random models, which use every kind of wait, with many ties."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from csimnb import *

VERBS = ["delay", "send", "receive", "resume", "wait", "use", "put", "get", "poke", "arm", "cancel"]
scripts = st.lists(st.tuples(st.sampled_from(VERBS), st.integers(0, 3)), min_size=3, max_size=14)
links = st.fixed_dictionaries(
    {
        "direction": st.sampled_from(["fdplx", "hdplx"]),
        "queue": st.sampled_from([1, 2, float("inf")]),
        "overhead": st.sampled_from([0, 0.1]),
        "latency": st.sampled_from([0, 0.2]),
    }
)


class Player(Device):
    """Two threads each follow the script, and note what they give and what they get."""

    script = desk = shelf = None
    threads = []
    handles = []
    given = []
    got = []
    log = []

    def start_up(self):
        TRIGGER_THREAD(self.play, 0, "first")
        TRIGGER_THREAD(self.play, 0.1, "second")

    def play(self, name):
        self.threads.append(THIS_THREAD())
        for step, (verb, n) in enumerate(self.script):
            try:
                getattr(self, verb)(n, f"{self.name} {name} {step}")
            except Interrupted:
                verb = "interrupted"
            self.log.append((CSIM_TIME(), name, verb))

    def delay(self, n, token):
        DELAY(n / 10)

    def send(self, n, token):
        if SEND(list_out_ports()[n % 2], token, timeout=n / 10):
            self.given.append(token)

    def receive(self, n=0, token=None):
        message = RECEIVE("next", n / 10) if n % 2 else RECEIVE_ALL_PORTS(n / 10)
        self.keep(message and message.data)

    def resume(self, n, token):
        RESUME("bell", token)
        self.given.append(token)

    def wait(self, n=0, token=None):
        self.keep(WAIT("bell", NONQUEUABLE if n == 3 else QUEUABLE, n / 10))

    def use(self, n, token):
        with self.desk.using(n):
            DELAY(0.1)

    def put(self, n, token):
        if self.shelf.put(token, n / 10):
            self.given.append(token)

    def get(self, n=0, token=None):
        self.keep(self.shelf.get(n / 10))

    def poke(self, n, token):
        for thread in self.threads:
            if thread is not THIS_THREAD():
                (INTERRUPT if n % 2 else CSIM_PREEMPT_EVENT)(thread)

    def arm(self, n, token):
        arms = [
            lambda: CALL_ON_RECEIVE_ALL_PORTS(lambda: self.receive(), None, 0.2),
            lambda: SET_WAITING_CALL_WITH_TIMEOUT(lambda: self.wait(), None, "bell", QUEUABLE, 0.1),
            lambda: TRIGGER_GET(lambda: self.get(), None, self.shelf),
            lambda: TRIGGER_RECEIVE_ANY(lambda: None, None, ["next", "previous"]),
        ]
        self.handles.append(arms[n]())

    def cancel(self, n, token):
        if self.handles:
            CSIM_PREEMPT_EVENT(self.handles.pop())

    def keep(self, token):
        if token is not TIMEOUT:
            self.got.append(token)


@st.composite
def models(draw):
    chosen = draw(st.lists(scripts, min_size=2, max_size=4))
    model = Model()
    shared = {"desk": Resource(1, preemptive=True), "shelf": Store(1)}
    model.add_many("p", Player, len(chosen), script=each(chosen.__getitem__), **shared)
    model.connect_ring("p", **draw(links))
    return model


def outcome(sim):
    players = [sim[name] for name in sim.devices.name]
    tables = [sim.links, sim.resources, sim.threads, sim.thread_summary[["peak", "mean"]]]
    return sim.event_count, [(p.log, p.got) for p in players], [t.to_csv() for t in tables]


slices = st.lists(st.integers(0, 9) | st.sampled_from([0.0, 0.05, 0.1, 0.3]), max_size=12)


@given(models(), slices, st.booleans(), st.booleans())
@settings(max_examples=60)
def test_any_slicing_recorded_or_not_gives_one_history(model, slices, record, stackless):
    straight, sliced = Simulation(model), Simulation(model, record=record, stackless=stackless)
    straight.run(until=100)
    for piece in slices:
        sliced.step(piece) if isinstance(piece, int) else sliced.run(until=sliced.now + piece)
        assert len(sliced.resources) == 2  # looking must change nothing either
    sliced.run(until=100)
    assert outcome(sliced) == outcome(straight)
    if record:
        assert sliced.trace.records.equals(straight.trace.records)


def both_ways(model, seed=0):
    """Run it to the end as written and rewritten, and require the same of both."""
    as_written, rewritten = (Simulation(model, seed, stackless=way) for way in (False, True))
    assert str(as_written.run()) == str(rewritten.run())
    assert as_written.trace.records.equals(rewritten.trace.records)
    assert rewritten.peak_stacks == 0
    return rewritten


@given(models())
@settings(max_examples=250)
def test_no_message_resume_item_or_unit_is_lost_or_doubled(model):
    sim = both_ways(model)
    players = [sim[name] for name in sim.devices.name]
    bell = sim.kernel.registry.named_synchrons.get("bell")
    left = [*sim.messages.data, *players[0].shelf.items]
    left += [resume.value for resume in bell._queue.backlog.in_order()] if bell else []
    given = Counter(token for player in players for token in player.given)
    assert given == Counter(left) + Counter(token for player in players for token in player.got)
    assert (players[0].desk.in_use, sim.devices.threads.sum()) == (0, 0)


class Stage(Device):
    """Receives with a time-out, takes its desk for a while, and passes the message on."""

    work = patience = desk = None
    log = []

    def note(self, what):
        self.log.append((CSIM_TIME(), what))


class Blocking(Stage):
    def start_up(self):
        while message := RECEIVE("in", self.patience):
            with self.desk:
                DELAY(self.work)
            SEND("out", message)
            self.note(message.data)
        self.note("gave up")


class Triggered(Stage):
    arms = (TRIGGER_RECEIVE_ANY, TRIGGER_ACQUIRE, TRIGGER_THREAD, TRIGGER_SEND)

    def start_up(self):
        self.arms[0](self.take, None, "in", self.patience)

    def take(self):
        if message := RECEIVE("in"):
            self.arms[1](self.begin, message, self.desk)
        else:
            self.note("gave up")

    def begin(self, message):
        self.desk.acquire()
        self.arms[2](self.end, self.work, message)

    def end(self, message):
        self.desk.release()
        self.arms[3](self.forward, message, "out")

    def forward(self, message):
        SEND("out", message)
        self.note(message.data)
        self.start_up()


class Called(Triggered):
    arms = (CALL_ON_RECEIVE_ANY, CALL_ON_ACQUIRE, CALL_THREAD, CALL_ON_SEND)


class Feeder(Device):
    def start_up(self):
        for job in range(12):
            DELAY(self.random.expovariate(1))
            SEND("out", job)


@given(st.integers(0, 999), st.lists(st.floats(0.1, 2), min_size=1, max_size=4, unique=True), links)
@settings(max_examples=60)
def test_three_styles_of_one_behaviour_act_at_the_same_times(seed, works, link):
    def logs(style):
        model = Model()
        model.add("feeder", Feeder)
        model.add("sink", Device)
        work = each(works.__getitem__)
        model.add_many(
            "s", style, len(works), work=work, patience=9.01, desk=each(lambda i: Resource())
        )
        names = ["feeder", *(f"s[{index}]" for index in range(len(works)))]
        for source, target in zip(names, [*names[1:], "sink"], strict=True):
            model.connect(f"{source}.out", f"{target}.in", **link)
        sim = both_ways(model, seed)
        return [sim[name].log for name in names[1:]]

    assert logs(Blocking) == logs(Triggered) == logs(Called)
