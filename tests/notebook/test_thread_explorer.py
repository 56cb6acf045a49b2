import ipywidgets
import numpy as np
import pytest

from csimnb import *
from csimnb.notebook.sliders import slider_for


@pytest.mark.parametrize(
    ("given", "first", "second", "start", "last"),
    [
        ((0.01, 0.09), "0.01", "0.011", "0.05", "0.09"),
        ((0, 0.005, 0.001), "0", "0.001", "0.002", "0.005"),
        ((0.1, 0.7, 0.1), "0.1", "0.2", "0.4", "0.7"),
        ((np.float64(1e-6), 2e-6), "1e-06", "1.1e-06", "1.5e-06", "2e-06"),
        ((0, 2.55), "0", "0.1", "1.2", "2.55"),
        (0.02, "-0.02", "-0.019", "0.02", "0.06"),
    ],
)
def test_a_range_of_fractions_shows_each_value_as_the_model_gets_it(
    given, first, second, start, last
):
    slider = slider_for("p", given)
    labels = [label for label, _ in slider.options]
    assert (labels[0], labels[1], slider.label, labels[-1]) == (first, second, start, last)
    assert all(float(label) == value for label, value in slider.options)


def test_whole_numbers_stay_whole():
    slider = slider_for("n", (np.int64(10), 200, 10))
    assert (slider.min, slider.value, slider.max, slider.step) == (10, 100, 200, 10)
    assert type(slider.value) is int


@pytest.mark.parametrize("given", [(5, 1), (0, 1, 0), (0, 1, 1e-9), (0, np.inf), (1,), "12", []])
def test_a_bad_range_is_refused_by_name(given):
    with pytest.raises(ModelError, match=r"^load: "):
        slider_for("load", given)


def test_closing_leaves_the_users_own_widget_open_and_unheard():
    built, mine = [], ipywidgets.IntSlider(1)
    explorer = explore_threads(lambda n: built.append(n) or Model(), {"n": mine})
    mine.value = 2
    explorer.close()
    mine.value = 3
    assert built == [1, 2] and mine.comm is not None
    mine.close()
