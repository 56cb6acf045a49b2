import json
import subprocess
import sys

import pytest

from csimnb.cli import main

A = "0 S P Processor A\n1 P P LVT 0\n1 P P load 3\n2 P E work 7\n3 P S B ping 1\n"
B = "0 S P Processor B\n1 P P LVT 2\n4 S R A ping 1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "a.sr").write_text(A)
    (tmp_path / "b.sr").write_text(B)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(arguments):
    return main(["diagram", *arguments.split()])


@pytest.mark.parametrize(
    ("name", "start"), [("o.svg", b"<?xml"), ("o.PNG", b"\x89PNG"), ("o.pdf", b"%PDF")]
)
def test_pictures(folder, name, start):
    assert run(f"a.sr b.sr -o {name}") == 0
    assert (folder / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "kept", "gone"),
    [
        ("--variables load", "load=3", "LVT=0"),
        ("--variables load,LVT --events", "LVT=0", "work 7"),
        ("--messages", "work 7", "ping 1"),
        ("--processors B", "ping 1 ← A", "load=3"),
        ("--axis realtime --window 1.5 5 --size 5 3", 'width="360pt"', "load=3"),
    ],
)
def test_options(folder, options, kept, gone):
    assert run(f"a.sr b.sr -o o.svg {options}") == 0
    picture = (folder / "o.svg").read_text("utf-8")
    assert kept in picture and gone not in picture


def test_wildcards_are_expanded_unless_a_file_has_that_name(folder):
    assert run("a.sr ?.sr -o all.sr") == 0
    assert (folder / "all.sr").read_text() == A + B
    (folder / "[a].sr").write_text(B)
    assert run("[a].sr -o all.sr") == 0
    assert (folder / "all.sr").read_text() == B


def test_merging_and_perfetto(folder):
    assert run("a.sr b.sr -o all.sr") == run("all.sr -o all.json") == 0
    assert (folder / "all.sr").read_text() == A + B
    events = json.loads((folder / "all.json").read_text())["traceEvents"]
    assert [event["ph"] for event in events if event["name"] == "ping"] == ["s", "f"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.sr -o o.svg", "missing.sr"),
        ("z*.sr -o o.svg", "no file matches z*.sr"),
        ("*.sr -o b.sr", "one of the files to read"),
        ("a.sr -o o.doc", "must end in .svg"),
        ("a.sr -o a.sr", "one of the files to read"),
        ("a.sr -o o.json --events work", "--events is for pictures"),
        ("a.sr -o o.svg --processors Z", "no processor is named 'Z'"),
        ("a.sr -o o.svg --encoding klingon", "unknown encoding"),
        ("a.sr -o o.svg --size 0 0", "--size"),
        ("a.sr -o nowhere/o.svg", "there is no folder"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(folder, capsys, arguments, cause):
    (folder / "o.svg").write_text("good")
    assert run(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "a.sr": A,
        "b.sr": B,
        "o.svg": "good",
    }


def test_a_crashed_writers_file(folder, capsys):
    (folder / "a.sr").write_text(A + "4 P S")
    assert run("a.sr -o o.svg") == 1
    assert "a.sr, line 6" in capsys.readouterr().err
    assert run("a.sr -o o.svg --partial") == 0
    assert "line 6 is cut short and left out" in (folder / "o.svg").read_text("utf-8")


def test_as_a_module():
    command = [sys.executable, "-m", "csimnb", "diagram", "missing.sr", "-o", "o.svg"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
