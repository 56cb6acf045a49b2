"""The `csimnb` command."""

import argparse
import glob
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from csimnb import lab

PICTURES = (".svg", ".png", ".pdf")
FILTERS = {
    "variables": "variables",
    "events": "event types",
    "messages": "message types",
    "processors": "processors",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    parser = argparse.ArgumentParser(prog="csimnb", description="Discrete-event modelling.")
    commands = parser.add_subparsers(dest="command", required=True)
    _add_diagram(commands.add_parser("diagram", help="draw the diagram of .sr files"))
    lab.add_lab(commands.add_parser("lab", help="copy the lessons, and open them in JupyterLab"))
    lab.add_handout(commands.add_parser("handout", help="copy the lessons without the solutions"))
    arguments, others = parser.parse_known_args(argv)
    if others and "other_words" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.other_words = others
    try:
        status: int = arguments.run(arguments)
    except (OSError, ValueError) as error:
        print(f"csimnb {arguments.command}: {error}", file=sys.stderr)
        return 1
    return status


def _add_diagram(parser: argparse.ArgumentParser) -> None:
    parser.description = "Draw a cause-effect program, or convert it."
    parser.epilog = (
        "A filter takes names separated by commas or spaces, where * stands for any text. "
        "With no names it shows none."
    )
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help=".sr files, or patterns such as *.sr; they are merged",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        help="a picture (.svg, .png, .pdf), a trace for Perfetto (.json), or one merged .sr file",
    )
    for option, what in FILTERS.items():
        parser.add_argument(
            f"--{option}", nargs="*", action="extend", metavar="NAME", help=f"the {what} to show"
        )
    parser.add_argument("--axis", choices=("causal", "time", "realtime"), default="causal")
    parser.add_argument("--window", nargs=2, type=float, metavar=("FROM", "TO"), help="of the axis")
    parser.add_argument("--size", nargs=2, type=float, metavar=("WIDTH", "HEIGHT"), help="inches")
    parser.add_argument("--encoding", help="of the files, if it is not recognised")
    parser.add_argument("--partial", action="store_true", help="read what a crashed writer left")
    parser.set_defaults(run=_diagram)


def _diagram(arguments: argparse.Namespace) -> int:
    from csimnb.plots.diagram import diagram
    from csimnb.trace import read_sr
    from csimnb.trace.text import replacing

    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (*PICTURES, ".json", ".sr"):
        raise ValueError(f"{output} must end in .svg, .png, .pdf, .json or .sr")
    files = _expanded(arguments.files)
    if output.exists() and any(map(output.samefile, files)):
        raise ValueError(f"{output} is one of the files to read; write to another")
    given = [o for o in (*FILTERS, "window", "size") if getattr(arguments, o) is not None]
    if given and suffix not in PICTURES:
        raise ValueError(f"--{given[0]} is for pictures: a {suffix} file holds every record")
    if arguments.size and not all(2 <= inches <= 100 for inches in arguments.size):
        raise ValueError("--size takes a width and a height from 2 to 100 inches")

    trace = read_sr(*files, encoding=arguments.encoding, partial=arguments.partial)
    for note in trace.notes:
        print(f"csimnb diagram: {note}", file=sys.stderr)
    if suffix == ".json":
        trace.to_perfetto(output, axis=arguments.axis)
    elif suffix == ".sr":
        trace.to_sr(output)
    else:
        known = {*trace.processors, *trace.name.words}
        variables, events, messages, lanes = (_names(getattr(arguments, o), known) for o in FILTERS)
        figure = diagram(
            trace, variables, events, messages, lanes, arguments.axis, window=arguments.window
        )
        if arguments.size:
            figure.set_size_inches(arguments.size)
        with replacing(output) as scratch:
            figure.savefig(scratch, format=suffix[1:], dpi=200)
    return 0


def _expanded(patterns: list[str]) -> list[str]:
    """The files, each once. Windows leaves wildcards to the program."""
    files: list[str] = []
    for pattern in map(os.path.expanduser, patterns):
        found = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
        if not found:
            raise FileNotFoundError(f"no file matches {pattern}")
        files += map(os.path.normpath, found)
    return list(dict.fromkeys(files))


def _names(words: list[str] | None, known: set[str]) -> list[str] | None:
    """Split at commas, except in a name that really has one."""
    if words is None:
        return None
    return [
        name for word in words for name in ([word] if word in known else word.split(",")) if name
    ]
