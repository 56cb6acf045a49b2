import pytest

from csimnb import *
from csimnb.model.hints import add_hint


class Desk(Device):
    done = 0
    clerk = Resource(1)
    bell = Synchron()
    slip = None

    def start_up(self):
        self.slip(self)

    def selfless():
        pass


def forgets_self(self):
    done += 1  # noqa: F841


def acquires_in_with(self):
    with self.clerk.acquire():
        pass


def is_interrupted(self):
    thread = THIS_THREAD()
    CALL_THREAD(lambda: INTERRUPT(thread), 1)
    DELAY(2)


def hints(action):
    with pytest.raises(Exception) as caught:
        action()
    add_hint(caught.value)
    add_hint(caught.value)
    return [note for note in getattr(caught.value, "__notes__", ()) if not note.startswith("In ")]


def run(slip):
    model = Model()
    model.add("desk", Desk, slip=slip)
    return Simulation(model).run


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (forgets_self, "write self.done"),
        (acquires_in_with, "`with resource:`"),
        (is_interrupted, "except Interrupted"),
        (lambda self: selfless(), "write self.selfless"),
        (lambda self: env.now, "There is no env"),
        (lambda self: self.now, "CSIM_TIME()"),
        (lambda self: self.dnoe, "Did you mean 'done'?"),
        (lambda self: self.selfless(), "first parameter is self"),
        (lambda self: self.clerk.request(), "acquire()"),
        (lambda self: self.bell.succeed(), "RESUME"),
        (lambda self: WAIT(self.bell, timeout=1).data, "timed out"),
    ],
)
def test_a_common_slip_gets_its_fix_once(slip, fix):
    (hint,) = hints(run(slip))
    assert fix in hint


@pytest.mark.parametrize(
    "slip",
    [
        lambda self: 1 / 0,
        lambda self: [].request,
        lambda self: unknown,
        lambda self: run_nothing(1),
    ],
)
def test_other_errors_get_no_hint(slip):
    assert hints(run(slip)) == []


def run_nothing():
    pass


def test_start_up_without_self_is_refused_where_it_is_defined():
    with pytest.raises(ModelError, match=r"Bad\.start_up, line \d+: it has no self"):

        class Bad(Device):
            def start_up():
                pass


def test_a_resource_without_parentheses_is_refused():
    with pytest.raises(ModelError, match=r"clerk = Resource\(\)"):

        class Bad(Device):
            clerk = Resource


def test_a_helper_that_yields_a_request_is_refused():
    with pytest.raises(ModelError, match="uses yield"):

        class Bad(Device):
            def visit(self):
                yield self.clerk.acquire()


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda model: model.add("b", Desk, clerk=2), r"Give it Resource\(2\)"),
        (lambda model: model.with_values({"a.clerk": 2}), '"a.clerk.capacity"'),
        (lambda model: model.add("b", Desk, selfless=max), "is a routine, not a variable"),
        (lambda model: model.connect("a", "out", "a", "in"), '"device.port"'),
        (lambda model: model.connect("a.out", "a.in", "duplex"), "both ways at once on fdplx"),
        (lambda model: model.connect("a.out", "a.in", rate=max), "make latency a function"),
        (lambda model: model.connect("a.out", "n[-1].in"), r"There are 2, counted from n\[0\]"),
    ],
)
def test_a_slip_in_a_model_names_its_fix(slip, fix):
    model = Model()
    model.add("a", Desk)
    model.add_many("n", Desk, 2)
    with pytest.raises(ModelError, match=fix):
        slip(model)
