"""Each ordinary model of the benchmarks gives the same numbers as its SimPy twin."""

import pytest

from benchmarks.ordinary import MODELS


@pytest.mark.parametrize("record", [True, False], ids=["recorded", "unrecorded"])
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_an_ordinary_model_agrees_with_its_twin(model, record):
    size = model.SIZE // 20
    expected = model.on_simpy(size)
    assert expected[0] > 0
    assert model.on_csimnb(size, record) == pytest.approx(expected, rel=1e-9)
