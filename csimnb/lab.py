"""`csimnb lab` and `csimnb handout`: copies of the lessons, for a student and for a class."""

import argparse
import json
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).parent
# Building puts the checkout's notebooks/ inside the package.
LESSONS = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "notebooks"
INDEX, SOLUTIONS, DEFAULT_FOLDER = "00-index.ipynb", "solutions", "csimnb-lessons"


def add_lab(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--copy-only] [folder] [JupyterLab's options]"
    parser.description = (
        f"Copy the lessons to a folder, by default {DEFAULT_FOLDER}, and open them in JupyterLab. "
        "A file that is already there is never replaced: to get a fresh lesson, delete or rename "
        "yours. Other options, such as --no-browser or --port 8899, go to JupyterLab."
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.set_defaults(run=_lab, other_words=[])


def add_handout(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Copy the lessons to a folder without their solutions. `csimnb lab` does not add them."
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--html",
        action="store_true",
        help="also write its notebooks as pages in html/, without the folded checks",
    )
    parser.set_defaults(run=_handout)


def copy_lessons(folder: Path, solutions: bool = True) -> None:
    """Copy the files that `folder` lacks.

    A folder that has lessons but no solutions is a handout, and stays one.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the lessons")
    files = _lesson_files()
    has_lessons = any((folder / name).exists() for name in files if name.suffix == ".ipynb")
    if solutions and not has_lessons:
        (folder / SOLUTIONS).mkdir(parents=True, exist_ok=True)
    copied = kept = 0
    for name, content in files.items():
        if name.parts[0] == SOLUTIONS and not (folder / SOLUTIONS).is_dir():
            continue
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("xb") as file:
                file.write(content)
        except FileExistsError:
            kept += 1
        except OSError:
            target.unlink(missing_ok=True)  # or half a lesson would be kept as the student's own
            raise
        else:
            copied += 1
    print(f"The lessons are in {folder}: {copied} copied, {kept} left as they were.")


def _lesson_files() -> dict[Path, bytes]:
    """The index becomes a notebook, as JupyterLab would open README.md as plain text."""
    names = sorted(file.relative_to(LESSONS) for file in LESSONS.rglob("*") if file.is_file())
    files = {
        name: (LESSONS / name).read_bytes()
        for name in names
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }
    text = files.pop(Path("README.md")).decode()
    cell = {"cell_type": "markdown", "id": "index", "metadata": {}, "source": text}
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    index = {"cells": [cell], "metadata": {"kernelspec": kernel}}
    return {Path(INDEX): json.dumps(index | {"nbformat": 4, "nbformat_minor": 5}).encode(), **files}


def _lab(arguments: argparse.Namespace) -> int:
    folders, options = _folders_and_options(arguments.other_words)
    if len(folders) > 1:
        raise ValueError(f"name one folder, not {' and '.join(folders)}")
    folder = Path(folders[0] if folders else DEFAULT_FOLDER).expanduser().resolve()
    copy_lessons(folder)
    if arguments.copy_only:
        return 0
    _require("jupyterlab")
    # Once a notebook has been opened here, JupyterLab reopens where the student left off.
    is_new = not (folder / ".ipynb_checkpoints").exists()
    if is_new and not any("default_url" in option for option in options):
        options.append(f"--LabApp.default_url=/lab/tree/{INDEX}")
    import_module("jupyterlab.labapp").main([str(folder), *options])
    return 0


def _folders_and_options(words: list[str]) -> tuple[list[str], list[str]]:
    """Only Jupyter knows whether the word after one of its options is that option's value."""
    if not any(word.startswith("-") for word in words):
        return words, []
    _require("jupyterlab")
    apps = (
        import_module("jupyterlab.labapp").LabApp(),
        import_module("jupyter_server.serverapp").ServerApp(),
    )

    def names(table: str) -> set[str]:
        keys = [key for app in apps for key in getattr(app, table)]
        return {name for key in keys for name in ([key] if isinstance(key, str) else key)}

    flags, aliases = names("flags"), names("aliases")
    folders, options, remaining = [], [], iter(words)
    for word in remaining:
        name, equals, _ = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            folders.append(word)
        elif name not in flags | aliases and "." not in name:
            raise ValueError(f"{word} is no option of csimnb lab or of JupyterLab")
        elif name in flags or equals:
            options.append(word)
        elif (value := next(remaining, None)) is None:
            raise ValueError(f"{word} needs a value")
        else:
            options += [word, value]
    return folders, options


def _handout(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser().resolve()
    if (folder / SOLUTIONS).exists():
        raise ValueError(f"{folder} has solutions in it; name a new folder for the handout")
    copy_lessons(folder, solutions=False)
    if arguments.html:
        _write_pages(folder)
    return 0


def _write_pages(folder: Path) -> None:
    _require("nbconvert")
    settings = {"TagRemovePreprocessor": {"remove_cell_tags": {"check"}}}
    # IPython's own lexer would leave the body of a %%device cell plain.
    as_python = import_module("nbconvert.filters").Highlight2HTML(pygments_lexer="python")
    exporter = import_module("nbconvert").HTMLExporter(
        config=import_module("traitlets.config").Config(settings),
        filters={"highlight_code": as_python},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    pages = folder / "html"
    pages.mkdir(exist_ok=True)
    for notebook in sorted(folder.glob("*.ipynb")):
        page, _ = exporter.from_filename(str(notebook))
        page = re.sub(r'(href="[^":/]+)\.ipynb"', r'\1.html"', page)
        (pages / f"{notebook.stem}.html").write_text(page, "utf-8")
    print(f"The pages are in {pages}.")


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise ValueError(
            f"{package} is not installed. Install it with `python -m pip install {package}`."
        )
