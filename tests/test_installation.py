"""The tests exercise the build that they are meant to, and that build is whole."""

import os
import subprocess
import sys
import tomllib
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


def test_every_package_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {file.parent.relative_to(ROOT) for file in ROOT.glob("csimnb/**/*.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(settings["packages"])
