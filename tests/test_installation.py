"""The tests exercise the build that they are meant to, and that build is whole."""

import os
import subprocess
import sys
from pathlib import Path

import nbclient
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import csimnb

ROOT = Path(__file__).resolve().parents[1]


def test_the_kernel_is_of_the_expected_kind():
    if "CSIMNB_EXPECT" not in os.environ:
        pytest.skip("CSIMNB_EXPECT is not set to compiled or interpreted")
    assert os.environ["CSIMNB_EXPECT"] == ("compiled" if csimnb.COMPILED else "interpreted")


def test_a_subprocess_imports_the_same_package():
    command = [sys.executable, "-c", "import csimnb; print(csimnb.__file__)"]
    assert Path(subprocess.check_output(command, text=True).strip()).samefile(csimnb.__file__)


def test_a_jupyter_kernel_imports_the_same_package(tmp_path):
    cell = new_code_cell("import csimnb; print(csimnb.__file__)")
    nbclient.execute(new_notebook(cells=[cell]), cwd=str(tmp_path))
    assert Path(cell.outputs[0].text.strip()).samefile(csimnb.__file__)


def test_every_file_of_the_source_is_installed():
    def files(folder):
        found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        return {file for file in found if "__pycache__" not in file.parts and file.name[0] != "."}

    assert files(ROOT / "csimnb") - files(Path(csimnb.__file__).parent) == set()
