import pytest

from csimnb import logic

COORDINATORS = {
    "sequential": {"protocol": "sequential"},
    "null": {"protocol": "conservative"},
    "marker": {"protocol": "conservative", "deadlock": "marker"},
    "optimistic": {"protocol": "optimistic"},
}


@pytest.fixture(params=COORDINATORS, scope="session")
def coordinator(request):
    """The options of `simulate` that choose each coordinator in turn."""
    return COORDINATORS[request.param]


@pytest.fixture
def iscas(shared):
    return lambda name: logic.read_bench(shared / "iscas" / f"{name}.bench")
