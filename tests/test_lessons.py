"""Each exercise's check ticks its solution, and judges those in lesson_answers.toml rightly.

A lesson's cells are tagged "exercise" and "check". Those tagged "slow" are demonstrations that no
exercise needs; nbval runs them, and compares all the saved outputs.
"""

import re
import tomllib
from functools import reduce
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from csimnb import DELAY, SEND, WAIT, Device, Model
from csimnb.notebook.exercises import NOT_YET, TICK, check, check_answer, trial_of

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
ANSWERS = tomllib.loads(Path(__file__).with_name("lesson_answers.toml").read_text("utf-8"))
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def code_of(lesson):
    return [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", ())


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def outcome(cells, folder):
    """Run the cells in a new kernel. Only those tagged "raises-exception" may fail."""
    notebook = nbformat.v4.new_notebook(cells=cells)
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, kernel_name="python3", timeout=300, resources=resources).execute()
    return notebook.cells


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))


def attempts(solution, others):
    """Each answer to try, with how its verdict begins. The solution is last, and so stays."""
    for verdict, answers in ((NOT_YET, others["wrong"]), (TICK, others.get("right", []))):
        for answer in answers:
            if not isinstance(answer, str):
                assert all(old in solution for old in answer[::2]), answer
                changes = zip(answer[::2], answer[1::2], strict=True)
                answer = reduce(lambda code, change: code.replace(*change), changes, solution)
            yield answer, verdict
    yield solution, TICK


@each_lesson
def test_each_check_ticks_right_answers_and_no_others(lesson, tmp_path):
    page = (FOLDER / "solutions" / f"{lesson.stem}.md").read_text("utf-8")
    solutions = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    remaining = zip(solutions, ANSWERS[lesson.stem], strict=True)
    cells, expected = [], []
    for cell in code_of(lesson):
        if not tagged(cell, "slow"):
            cells.append(cell)
        if tagged(cell, "check"):  # as a student would: answer, and run the check again
            expected.append(("The cell as it stands", NOT_YET))
            for answer, verdict in attempts(*next(remaining)):
                cells += [new_code_cell(answer), new_code_cell(cell.source, metadata=cell.metadata)]
                expected.append((answer, verdict))
    assert next(remaining, None) is None

    verdicts = [printed(cell) for cell in outcome(cells, tmp_path) if tagged(cell, "check")]
    faults = [
        f"{answer}\n{said}"
        for (answer, verdict), said in zip(expected, verdicts, strict=True)
        if not said.startswith(verdict) or ("Hint:" in said) != (verdict == NOT_YET)
    ]
    assert not faults, "\n".join(faults)


def after(lesson, question, folder, changes=(), leave_out="plot_w|film"):
    """The numbers that `question` prints after a lesson, with [old, new] changes to its cells."""
    cells = [cell for cell in code_of(FOLDER / f"{lesson}.ipynb") if not tagged(cell, "check")]
    sources = [cell.source for cell in cells if not re.search(leave_out, cell.source)]
    for old, new in changes:
        assert any(old in source for source in sources), old
        sources = [source.replace(old, new) for source in sources]
    ran = outcome([*map(new_code_cell, [*sources, question])], folder)
    return [float(word) for word in printed(ran[-1]).split()]


def test_packets_gain_only_because_two_links_work_at_once(tmp_path):
    instant_second_link = ("receiver  in    rate=100  overhead=0.5", "receiver  in")
    question = "print(transfer(1).now, transfer(3).now)"
    whole, cut = after("03-links", question, tmp_path, [instant_second_link])
    assert cut > whole


def test_separate_streams_are_what_narrows_the_paired_interval(tmp_path):
    question = 'print(summarize(both, WAITS, baseline={"office.mean_service": 1.0}).half_width[0])'
    one_stream = [('stream("arrivals")', "random"), ('stream("service")', "random")]
    [apart], [together] = (
        after("05-randomness", question, tmp_path, changes) for changes in ([], one_stream)
    )
    assert together > 2 * apart


def test_the_crowd_is_what_biases_the_first_interval(tmp_path):
    question = """
runs = sweep(model, {}, replications=30, until=1000, progress=False)
print(*summarize(runs, "office.clerk.wait").loc[0, ["low", "high"]])"""
    no_crowd = ("crowd = 30", "crowd = 0")
    low, high = after("05-randomness", question, tmp_path, [no_crowd], leave_out="runs|both|plot_")
    assert low < 4 < high


def test_the_cut_and_not_the_window_is_what_loses_on_a_slow_network(tmp_path):
    no_window = ('"latency": latency,', '"latency": latency, "window": float("inf"),')
    question = """
speedups = runs.query("latency >= 10").groupby("cut").speedup
print(speedups.max()["alternate"], speedups.min()["halves"])"""
    alternate, halves = after("09-circuits", question, tmp_path, [no_window])
    assert alternate < 1 < halves


def test_the_evening_is_what_makes_the_ward_wait_at_night(tmp_path):
    """Only the evening's arrivals are cut. The night's arrivals and doctors stay as they are."""
    question = "print(seen[seen.asked % 24 < 4].wait.mean())"
    [busy], [quiet] = (
        after("10-ward", question, tmp_path, changes, leave_out="film|timeline|sweep")
        for changes in ([], [("16: 6.5", "16: 4")])
    )
    assert quiet < busy / 2  # most of the wait goes


def test_the_wards_rosters_meet_the_same_patients_and_the_evening_wins(tmp_path):
    question = """
assert (runs.groupby("seed")["ward.nurse.wait"].nunique() == 1).all()
waits = runs.groupby("roster")["ward.doctors.wait"].mean()
print(*waits[list(rosters)] / waits["as it is"])"""
    _, night, evening = after("10-ward", question, tmp_path)
    assert night > 0.8
    assert evening < 0.5


@pytest.mark.parametrize(
    ("good", "failing", "reads"),
    [
        ("%%device Lamp\nwatts = 5", "%%device Lamp\nwatts = = 6", "Lamp.watts"),
        ("%%device Lamp\nwatts = 5", "%%thread Lamp.start_up\nDELAY(", "Lamp.watts"),
        ("watts = 5", "# Again.\nwatts = five", "watts"),
    ],
)
def test_a_check_does_not_tick_what_a_failed_cell_left(good, failing, reads, tmp_path):
    start = "%load_ext csimnb\nfrom csimnb.notebook.exercises import check, check_answer"
    checks = f"other = 5\ncheck('it', {reads}, other)\ncheck_answer({reads}, 5)"
    unrelated = "other = 1 / 0"
    sources = [start, good, failing, "1 + 1", checks, good, unrelated, checks]
    tags = {"tags": ["raises-exception"]}
    cells = outcome([new_code_cell(source, metadata=tags) for source in sources], tmp_path)
    assert printed(cells[4]).count(f"the cell that defines {reads.split('.')[0]} failed") == 2
    assert printed(cells[7]).count(TICK) == 2


def spin(self):
    while True:
        DELAY(0)


def send_one(self):
    SEND("out", 1)


def send_and_wait(self):
    SEND("out", 1)
    WAIT("never")


@pytest.mark.parametrize(
    ("routine", "got", "says"),
    [
        (spin, [1], "the model is stuck. Livelock at time 0, after 10,0"),
        (send_one, [], "got [].\nNo events are left, but nothing receives the messages at a.in."),
        (send_and_wait, [], "a.send_and_wait waits in WAIT never"),
    ],
)
def test_check_shows_where_a_trial_is_stuck(routine, got, says, capsys):
    model = Model()
    model.add("a", type("Stuck", (Device,), {"start_up": routine}))
    model.connect("a.out", "a.in")
    trial = trial_of(model)
    trial.run(until=10)
    check("it", got, [1], trial=trial)
    assert says in capsys.readouterr().out


@each_lesson
def test_a_lesson_is_saved_clean_with_its_outputs(lesson):
    cells = code_of(lesson)
    outputs = [output for cell in cells for output in cell.outputs]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert all(printed(cell).startswith(NOT_YET) for cell in cells if tagged(cell, "check"))
    assert "vnd.jupyter.widget" not in lesson.read_text("utf-8")
    assert lesson.stat().st_size < 400_000


def test_the_index_lists_every_lesson_and_links_lead_somewhere():
    index = FOLDER / "README.md"
    assert re.findall(r"\]\((\S+\.ipynb)\)", index.read_text("utf-8")) == [p.name for p in LESSONS]
    for page in (index, *LESSONS, *FOLDER.glob("solutions/*.md")):
        for target in re.findall(r"\]\(([\w./-]+(?:\.md|\.ipynb|/))\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize(
    ("got", "expected", "within", "says"),
    [
        (np.int64(5), 5, 0, "✓ Right: it."),
        ([("a", 1.04)], [("a", 1)], 0.05, "✓ Right: it."),
        (float("inf"), float("inf"), 0, "✓ Right: it."),
        (np.float64(1.5), 1, 0.25, "Not yet: for it, expected 1 ± 0.25, got 1.5."),
        (float("nan"), 1, 9, "Not yet: for it, expected 1 ± 9, got nan."),
        ([1], [1, 2], 0, "Not yet: for it, expected [1, 2], got [1]."),
        ("5", 5, 0, "Not yet: for it, expected 5, got '5'."),
        (np.array([1, 1]), 1, 0, "Not yet: for it, expected 1, got [1, 1]."),
        (np.array([[1, 2]]), [(1, 2)], 0, "✓ Right: it."),
        (pd.Series([1.0, 2.0]), np.array([1, 2]), 0, "✓ Right: it."),
        ([np.True_, np.str_("a")], [True, "a"], 0, "✓ Right: it."),
        ({"a": 0.1 + 0.2}, {"a": 0.3}, 0, "✓ Right: it."),
        (0.3001, 0.3, 0, "Not yet: for it, expected 0.3, got 0.3001."),
        (10**15 + 1, 10**15, 0, f"Not yet: for it, expected {10**15}, got {10**15 + 1}."),
    ],
)
def test_check_says_what_it_got(got, expected, within, says, capsys):
    check("it", got, expected, within=within)
    assert capsys.readouterr().out == says + "\n"


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (..., "Not yet: put your answer in place of the three dots.\nHint: Think.\n"),
        (3, "Not yet: 3 is too low.\nHint: Think.\n"),
        (50.5, "Not yet: 50.5 is too high.\nHint: Think.\n"),
        (None, "Not yet: it is not None.\nHint: Think.\n"),
        (41.5, "✓ Right: 41.5.\n"),
    ],
)
def test_check_answer_keeps_the_right_one_to_itself(answer, says, capsys):
    check_answer(answer, 42, within=1, hint="Think.")
    assert capsys.readouterr().out == says
