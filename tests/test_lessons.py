"""Each exercise fails its check as it stands, and passes with its solution.

A lesson's cells are tagged "exercise" and "check". Those tagged "slow" are demonstrations that no
exercise needs; nbval runs them, and compares all the saved outputs.
"""

import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from csimnb.notebook.exercises import NOT_YET, TICK, check, check_answer

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def code_of(lesson):
    return [cell for cell in nbformat.read(lesson, 4).cells if cell.cell_type == "code"]


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", ())


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@each_lesson
def test_each_exercise_fails_until_it_is_solved(lesson, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    page = (FOLDER / "solutions" / f"{lesson.stem}.md").read_text("utf-8")
    solutions = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    remaining, cells = iter(solutions), []
    for cell in code_of(lesson):
        if not tagged(cell, "slow"):
            cells.append(cell)
        if tagged(cell, "check"):  # as a student would: solve it, and run the check again
            cells.append(nbformat.v4.new_code_cell(next(remaining)))
            cells.append(nbformat.v4.new_code_cell(cell.source, metadata=cell.metadata))
    notebook = nbformat.v4.new_notebook(cells=cells)
    resources = {"metadata": {"path": str(tmp_path)}}
    NotebookClient(notebook, kernel_name="python3", timeout=300, resources=resources).execute()

    verdicts = [printed(cell) for cell in notebook.cells if tagged(cell, "check")]
    assert len(verdicts) == 2 * len(solutions) >= 4
    for unsolved, solved in zip(verdicts[::2], verdicts[1::2], strict=True):
        assert unsolved.startswith(NOT_YET) and "Hint:" in unsolved
        assert solved.startswith(TICK), solved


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
        (np.array([1, 1]), 1, 0, "Not yet: for it, expected 1, got array([1, 1])."),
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
