"""Which code is the user's."""

import importlib
import os
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import networkx
import pytest

import csimnb
from csimnb.source.files import is_library_file, is_library_module, is_users, is_users_code


def install(folder, name, files, recorded=None):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text("def work(): pass\n")
    (folder / f"{name}-1.0.dist-info").mkdir()
    rows = "".join(f"{file},sha256=0,17\r\n" for file in recorded or files)
    (folder / f"{name}-1.0.dist-info" / "RECORD").write_bytes(rows.encode())


def test_an_install_into_any_folder_is_a_library_and_files_beside_it_are_not(tmp_path, monkeypatch):
    install(tmp_path, "other_name", ["targeted/__init__.py", "targeted/inner.py"])
    (tmp_path / "my_model.py").write_text("def work(): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert not is_users(importlib.import_module("targeted.inner").work)
    assert is_library_module("targeted")
    assert is_users(importlib.import_module("my_model").work)
    assert not is_library_module("my_model")


def test_an_editable_install_is_the_users(tmp_path, monkeypatch):
    install(tmp_path, "mine", ["mine/model.py"], recorded=["__editable__.mine-1.0.pth"])
    monkeypatch.syspath_prepend(tmp_path)
    assert not is_library_file(str(tmp_path / "mine" / "model.py"))


@pytest.mark.parametrize("folder", ["site-packages", "dist-packages"])
def test_another_environments_packages_are_libraries(tmp_path, folder):
    assert is_library_file(str(tmp_path / folder / "anything.py"))
    assert not is_library_file(str(tmp_path / f"my-{folder}" / "anything.py"))


def test_generated_code_is_not_the_users():
    @dataclass
    class Job:
        size: int

        def double(self):
            return 2 * self.size

    def verdict(function):
        return is_users_code(function.__code__, function.__globals__)

    networkx.shortest_path_length(networkx.path_graph(2), 0, 1)  # compiles its wrapper
    assert not verdict(networkx.shortest_path_length)
    assert not is_users(networkx.shortest_path_length)
    assert not verdict(Job.__init__)
    assert verdict(Job.double)
    assert is_users_code(compile("1", "<ipython-input-1-abc>", "exec"), {"__name__": "__main__"})


def test_a_model_steps_when_its_libraries_come_by_pythonpath(tmp_path):
    venv.create(tmp_path, symlinks=os.name != "nt")
    python = tmp_path / ("Scripts" if os.name == "nt" else "bin") / Path(sys.executable).name
    folders = [str(Path(csimnb.__file__).parents[1]), sysconfig.get_path("purelib")]
    program = """
from scipy import stats
from csimnb import DELAY, Device, Model, Simulation
service = stats.expon()
class Server(Device):
    def start_up(self):
        while True:
            DELAY(service.rvs())
model = Model()
model.add("server", Server)
sim = Simulation(model)
sim.step(3)
for _ in range(3):
    sim.step_line()
    print(sim.position.file)
"""
    script = tmp_path / "model.py"
    script.write_text(program)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
    done = subprocess.run([python, script], env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(script)] * 3, done.stderr
