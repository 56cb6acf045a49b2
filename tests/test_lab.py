import sys
from pathlib import Path

import pytest

from csimnb import lab
from csimnb.cli import main


@pytest.fixture
def lessons(tmp_path, monkeypatch):
    source = tmp_path / "source"
    for name in ("01 tour.ipynb", "02.ipynb", "solutions/01.ipynb", ".ipynb_checkpoints/02.ipynb"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(name)
    monkeypatch.setattr(lab, "LESSONS", source)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def launches(monkeypatch):
    calls = []
    monkeypatch.setattr("jupyterlab.labapp.main", calls.append)
    return calls


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_the_package_has_every_lesson(tmp_path):
    notebooks = Path(__file__).resolve().parents[1] / "notebooks"
    assert main(["lab", str(tmp_path), "--copy-only"]) == 0
    expected = {
        name: content
        for name, content in contents(notebooks).items()
        if "/." not in f"/{name}" and "__pycache__" not in name
    }
    assert expected and contents(tmp_path) == expected


def test_edits_are_kept_and_missing_lessons_come_back(lessons, capsys):
    main(["lab", "mine", "--copy-only"])
    Path("mine/01 tour.ipynb").write_text("my answers")
    Path("mine/02.ipynb").unlink()
    main(["lab", "mine", "--copy-only"])
    assert contents("mine") == {
        "01 tour.ipynb": b"my answers",
        "02.ipynb": b"02.ipynb",
        "solutions/01.ipynb": b"solutions/01.ipynb",
    }
    assert "1 copied, 2 left" in capsys.readouterr().out


def test_jupyterlab_opens_on_the_first_lesson_the_first_time(lessons, launches):
    main(["lab"])
    main(["lab", "--no-browser", "--port", "0"])
    folder = str(Path("csimnb-lessons").resolve())
    assert launches == [
        [folder, "--LabApp.default_url=/lab/tree/01%20tour.ipynb"],
        [folder, "--no-browser", "--port=0"],
    ]


def test_without_jupyterlab_it_says_what_to_install(lessons, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab"]) == 1
    assert "pip install jupyterlab" in capsys.readouterr().err
    assert len(contents("csimnb-lessons")) == 3


def test_a_file_in_place_of_the_folder(lessons, capsys):
    Path("notes").write_text("mine")
    assert main(["lab", "notes"]) == 1
    assert "is a file" in capsys.readouterr().err
