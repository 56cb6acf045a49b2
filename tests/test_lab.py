import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest

from csimnb import lab
from csimnb.cli import main


@pytest.fixture
def lessons(tmp_path, monkeypatch):
    source = tmp_path / "source"
    names = ("01 tour.ipynb", "02.ipynb", "solutions/01.ipynb", ".ipynb_checkpoints/02.ipynb")
    for name in (*names, "README.md"):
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
    copied = contents(tmp_path)
    index = nbformat.reads(copied.pop(lab.INDEX).decode(), 4)
    nbformat.validate(index)
    assert [cell.source for cell in index.cells] == [expected.pop("README.md").decode()]
    assert expected and copied == expected


def test_edits_are_kept_and_missing_lessons_come_back(lessons, capsys):
    main(["lab", "mine", "--copy-only"])
    Path("mine/01 tour.ipynb").write_text("my answers")
    Path("mine/02.ipynb").unlink()
    main(["lab", "mine", "--copy-only"])
    assert contents("mine") == {
        lab.INDEX: Path("mine", lab.INDEX).read_bytes(),
        "01 tour.ipynb": b"my answers",
        "02.ipynb": b"02.ipynb",
        "solutions/01.ipynb": b"solutions/01.ipynb",
    }
    assert "1 copied, 3 left" in capsys.readouterr().out


def test_jupyterlab_opens_on_the_index_until_work_has_begun(lessons, launches):
    main(["lab"])
    Path("csimnb-lessons/.ipynb_checkpoints").mkdir()
    main(["lab"])
    folder = str(Path("csimnb-lessons").resolve())
    assert launches == [[folder, "--LabApp.default_url=/lab/tree/00-index.ipynb"], [folder]]


@pytest.mark.parametrize(
    "options",
    [
        "--no-browser",
        "--allow-root --port 0",
        "--ip 127.0.0.1 --debug",
        "--ip=127.0.0.1 -y",
        "--ServerApp.port_retries 0",
    ],
)
def test_any_option_goes_to_jupyterlab_on_either_side_of_the_folder(lessons, launches, options):
    main(["lab", "mine", *options.split()])
    main(["lab", *options.split(), "mine"])
    assert [call[:-1] for call in launches] == [[str(Path("mine").resolve()), *options.split()]] * 2


@pytest.mark.parametrize(
    ("words", "says"),
    [("--copyonly", "is no option"), ("--port", "needs a value"), ("a b", "one folder")],
)
def test_a_slip_is_refused_before_anything_is_copied(lessons, launches, capsys, words, says):
    assert main(["lab", *words.split()]) == 1
    assert says in capsys.readouterr().err
    assert not launches and [path.name for path in Path().iterdir()] == ["source"]


def test_a_handout_stays_without_solutions(lessons):
    assert main(["handout", "class"]) == 0
    Path("class/02.ipynb").unlink()
    main(["lab", "class", "--copy-only"])
    assert sorted(contents("class")) == [lab.INDEX, "01 tour.ipynb", "02.ipynb"]


def test_deleted_solutions_stay_deleted_and_a_handout_deletes_none(lessons, capsys):
    main(["lab", "mine", "--copy-only"])
    assert main(["handout", "mine"]) == 1
    assert "has solutions" in capsys.readouterr().err and "solutions/01.ipynb" in contents("mine")
    shutil.rmtree("mine/solutions")
    main(["lab", "mine", "--copy-only"])
    assert not Path("mine/solutions").exists()


def test_the_pages_have_pictures_and_working_links_but_no_checks(tmp_path):
    assert main(["handout", str(tmp_path), "--html"]) == 0
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.glob("html/*")}
    assert len(pages) == len(list(tmp_path.glob("*.ipynb"))) > 1
    for name, page in pages.items():
        assert "Run this cell to check" not in page and "Hint:" not in page
        assert "data:image/png" in page or name == "00-index.html"
        assert set(re.findall(r'<a href="([^":#]+)"', page)) <= pages.keys()
    assert '<span class="nf">start_up</span>' in pages["01-tour.html"]  # in a %%device cell


def test_without_jupyterlab_it_says_what_to_install(lessons, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab"]) == 1
    assert "pip install jupyterlab" in capsys.readouterr().err
    assert len(contents("csimnb-lessons")) == 4


def test_a_file_in_place_of_the_folder(lessons, capsys):
    Path("notes").write_text("mine")
    assert main(["lab", "notes"]) == 1
    assert "is a file" in capsys.readouterr().err
