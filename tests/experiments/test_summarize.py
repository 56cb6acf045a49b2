import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

from csimnb import *


def runs_of(**by_policy):
    rows = [
        {"policy": policy, "replication": n, "seed": 100 + n, "y": y, "reason": "until"}
        for policy, values in by_policy.items()
        for n, y in enumerate(values)
    ]
    return pd.DataFrame(rows)


def test_a_textbook_interval():
    row = summarize(runs_of(a=[1, 2, 3, 4, 5])).iloc[0]
    assert row[["policy", "measure", "mean", "runs", "left_out"]].tolist() == ["a", "y", 3, 5, 0]
    assert row.half_width == pytest.approx(2.776 * 2.5**0.5 / 5**0.5, abs=1e-3)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*[st.integers(-99, 99)] * 2), min_size=2, max_size=9), st.floats(0.5, 0.999)
)
def test_paired_intervals_are_scipys(pairs, confidence):
    a, b = np.array([*pairs, (0, 1000)], float).T
    runs = runs_of(a=a, b=b).sample(frac=1, random_state=0)
    (row,) = summarize(runs, baseline={"policy": "a"}, confidence=confidence).itertuples()
    assert row.policy == "b"
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_rel(b, a).confidence_interval(confidence)
    )


def test_intervals_cover_the_true_value_95_times_in_100():
    class Repairs(Device):
        """Up for a mean of 2 and down for 1, so up 2/3 of the time, from a steady start."""

        def start_up(self):
            up = self.random.random() < 2 / 3
            while True:
                LEVEL("up", up)
                DELAY(self.random.expovariate(0.5 if up else 1))
                up = not up

    model = Model()
    model.add("machine", Repairs)
    runs = sweep(model, {}, 4000, until=30, n_jobs=1)
    runs["study"] = runs.replication // 4  # with so few, a normal interval would cover 85%
    studies = summarize(runs, "machine.up", by="study")
    covered = ((studies.low < 2 / 3) & (studies.high > 2 / 3)).mean()
    assert len(studies) == 1000 and covered == pytest.approx(0.95, abs=0.02)


def test_a_queue_agrees_with_theory_and_pairing_narrows_the_interval(bank):
    runs = sweep(bank, {"rate": [0.5, 0.52]}, 12, until=600, warmup=50, n_jobs=1)
    plain = summarize(runs, "bank.tellers.wait")
    assert plain.low[0] < 0.5 / (1 - 0.5) < plain.high[0]
    (paired,) = summarize(runs, "bank.tellers.wait", baseline={"rate": 0.5}).itertuples()
    assert paired.low > 0 and paired.half_width < plain.half_width.min() / 3


def test_a_pair_is_dropped_when_either_run_is_bad():
    runs = runs_of(a=[1, 50, 3], b=[2, 2, 6])
    runs.loc[1, "reason"] = "deadlock"
    with pytest.warns(UserWarning, match="policy=a, seed=101: deadlock"):
        row = summarize(runs, baseline={"policy": "a"}).iloc[0]
    assert row[["mean", "runs", "left_out"]].tolist() == [2, 2, 1]


def test_other_parameters_are_held_equal_in_a_pairing():
    runs = pd.concat([runs_of(a=[0, 0], b=[k, k]).assign(load=k) for k in (1, 2)])
    found = summarize(runs, baseline={"policy": "a"}, by=["policy", "load"])
    assert found[["load", "mean"]].to_numpy().tolist() == [[1, 1], [2, 2]]


def test_runs_on_one_seed_count_once():
    runs = runs_of(a=[1, 2, 3], b=[3, 4, 5])
    assert summarize(runs, by=[])[["mean", "std", "runs"]].to_numpy().tolist() == [[3, 1, 3]]
    with pytest.raises(ModelError, match="not independent"):
        summarize(pd.concat([runs, runs]))


def test_one_run_has_a_mean_and_no_interval():
    row = summarize(runs_of(a=[4])).iloc[0]
    assert row["mean"] == 4 and np.isnan(row.half_width)


@pytest.mark.parametrize("index", [True, False])
def test_runs_read_back_from_a_file(bank, index):
    runs = sweep(bank, {"tellers": [1, 2]}, 3, until=30)
    again = pd.read_csv(io.StringIO(runs.to_csv(index=index)))
    assert_frame_equal(summarize(again), summarize(runs))


def test_points_may_be_lists_or_none(lone):
    model = lone(lambda self: TALLY("n", len(self.x or "")), x=None)
    summary = summarize(sweep(model, {"a.x": [[1, 2], None, [3]]}, 2), "a.n")
    assert summary[["a.x", "mean"]].to_numpy().tolist() == [[[1, 2], 2], [None, 0], [[3], 1]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"measures": "Y"}, "Did you mean 'y'"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"baseline": {"policy": "z"}}, "No run is at the baseline"),
        ({"baseline": "a"}, "baseline is a point"),
        ({"baseline": {"polcy": "a"}}, "Did you mean 'policy'"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises(ModelError, match=words):
        summarize(runs_of(a=[1, 2], b=[3, 4]), **arguments)
