from pathlib import Path

import pytest

from csimnb.trace import parse_sr
from csimnb.trace.text import replacing

PROGRAM = "0 S P Processor rack/A\n1 P S B ping 1\n0 S P Processor B\n2 S R rack/A ping 1\n"


def test_a_plain_program_is_written_as_it_was_read(tmp_path):
    (path,) = parse_sr(PROGRAM).to_sr(tmp_path / "run.sr")
    assert path.read_text() == PROGRAM


def test_one_file_for_each_processor(tmp_path):
    paths = parse_sr(PROGRAM).to_sr(tmp_path / "run.sr", split=True)
    assert [path.name for path in paths] == ["run.1.rack_A.sr", "run.2.B.sr"]
    assert sorted(tmp_path.iterdir()) == paths
    assert "".join(path.read_text() for path in paths) == PROGRAM


def test_a_full_disk_leaves_every_old_file_as_it_was(tmp_path, monkeypatch):
    paths = parse_sr(PROGRAM).to_sr(tmp_path / "run.sr", split=True)
    write = Path.write_bytes

    def fill_up(path, data):
        write(path, data)
        if b"Processor B" in data:
            raise OSError("no space left")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="no space left"):
        parse_sr(PROGRAM.replace("ping", "pong")).to_sr(tmp_path / "run.sr", split=True)
    assert "".join(path.read_text() for path in paths) == PROGRAM
    assert sorted(tmp_path.iterdir()) == paths


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"there is no folder .*nowhere"):
        parse_sr(PROGRAM).to_sr(tmp_path / "nowhere" / "run.sr")
