"""`csimnb lab`: a student's own copy of the lessons, in JupyterLab."""

import argparse
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

_PACKAGE = Path(__file__).parent
# Building puts the checkout's notebooks/ inside the package.
LESSONS = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "notebooks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Copy the lessons to a folder, and open them in JupyterLab. A file that is already there "
        "is never replaced: to get a fresh lesson, delete or rename yours."
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default="csimnb-lessons", help="default: %(default)s"
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    jupyter = parser.add_argument_group("options for JupyterLab")
    jupyter.add_argument("--no-browser", action="store_true", help="only print the address")
    jupyter.add_argument("--allow-root", action="store_true", help="run as root, as in a container")
    jupyter.add_argument("--port", type=int)
    parser.set_defaults(run=_run)


def copy_lessons(source: Path, folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the files that `folder` lacks. Return the names of those copied, and of those kept."""
    names = sorted(file.relative_to(source) for file in source.rglob("*") if file.is_file())
    copied, kept = [], []
    for name in names:
        if any(part.startswith((".", "__pycache__")) for part in name.parts):
            continue
        content, target = (source / name).read_bytes(), folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
        except FileExistsError:
            kept.append(name)
        except OSError:
            target.unlink(missing_ok=True)  # or half a lesson would be kept as the student's own
            raise
        else:
            copied.append(name)
    return copied, kept


def _run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser().resolve()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the lessons")
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = copy_lessons(LESSONS, folder)
    print(f"The lessons are in {folder}: {len(copied)} copied, {len(kept)} left as they were.")
    if arguments.copy_only:
        return 0
    if find_spec("jupyterlab") is None:
        raise ValueError(
            "JupyterLab is not installed. Install it with `python -m pip install jupyterlab`, or "
            "open that folder in another notebook editor."
        )
    options = [str(folder)]
    options += ["--no-browser"] * arguments.no_browser + ["--allow-root"] * arguments.allow_root
    if arguments.port is not None:
        options.append(f"--port={arguments.port}")
    lessons = [name.name for name in copied if name.suffix == ".ipynb" and len(name.parts) == 1]
    if lessons and not kept:  # after the first time, JupyterLab reopens where the student left off
        options.append(f"--LabApp.default_url=/lab/tree/{quote(lessons[0])}")

    import_module("jupyterlab.labapp").main(options)
    return 0
