import numpy as np
import pytest

from csimnb import *


class Gauge(Device):
    size = 1
    policy = "a"

    def start_up(self):
        TALLY("y", self.size * (10 if self.policy == "b" else 1) + self.random.random())
        for value in range(1, 5):  # it rises for four units of time, and then stays
            LEVEL("filling", value)
            DELAY(1)


@pytest.fixture
def model():
    model = Model()
    model.add("g", Gauge)
    return model


@pytest.fixture
def runs(model):
    return sweep(model, {"g.policy": ["a", "b"], "g.size": [3, 1, 2]}, 4)


def test_the_bars_are_the_summarys_intervals(runs):
    (ax,) = plot_sweep(runs, "g.y").axes
    assert ax.get_xlabel() == "g.size"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["g.policy=a", "g.policy=b"]
    rows = summarize(runs, "g.y")[3:].sort_values("g.size")
    bars = np.array(ax.containers[1][2][0].get_segments())
    assert bars[:, 0, 0].tolist() == [1, 2, 3]
    assert np.allclose(bars[:, :, 1], rows[["low", "high"]])


def test_differences_on_an_axis_of_names(runs):
    (ax,) = plot_sweep(runs, "g.y", "g.policy", baseline={"g.policy": "a"}).axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["b"]
    assert [bars[0].get_ydata()[0] for bars in ax.containers] == pytest.approx([27, 9, 18])


def test_left_out_runs_are_on_the_plot(runs):
    runs.loc[0, "reason"] = "deadlock"
    with pytest.warns(UserWarning, match="1 deadlock"):
        title = plot_sweep(runs, "g.y").axes[0].child_axes[0].get_xlabel()
    assert title == "Means and 95% intervals, of 3 to 4 runs each; 1 left out"


def test_a_sweep_with_no_grid(model):
    (ax,) = plot_sweep(sweep(model, {}, 3), "g.y").axes
    assert 1 < ax.containers[0][0].get_ydata()[0] < 2


def test_the_warm_up_plot_has_each_windows_mean(model):
    windows, _, steady = plot_warmup(model, "g.filling", 10, 2, windows=5).axes[0].lines
    assert windows.get_xydata().tolist() == [[1, 1.5], [3, 3.5], [5, 4], [7, 4], [9, 4]]
    assert steady.get_ydata()[0] == 4


@pytest.mark.filterwarnings("ignore")
def test_mistakes(model, runs):
    with pytest.raises(ModelError, match=r"Did you mean 'g\.size'"):
        plot_sweep(runs, "g.y", x="size")
    with pytest.raises(ModelError, match=r"Did you mean 'g\.filling'"):
        plot_warmup(model, "g.filing", 10, 2)


@pytest.mark.parametrize("name", ["n", "mean", "runs"])
def test_a_parameter_may_have_the_name_of_a_summarys_column(model, name):
    runs = sweep(lambda **point: model.with_values({"g.size": point[name]}), {name: [5, 7]}, 2)
    means = plot_sweep(runs, "g.y", name).axes[0].containers[0][0]
    assert means.get_xdata().tolist() == [5, 7]
    assert list(means.get_ydata()) == pytest.approx([5.5, 7.5], abs=0.5)


def test_single_runs_claim_no_intervals(model):
    figure = plot_sweep(sweep(model, {"g.size": [1, 2]}), "g.y")
    assert figure.axes[0].child_axes[0].get_xlabel() == "One run each, so there are no intervals"
    assert repr(figure) == "<Figure>"
