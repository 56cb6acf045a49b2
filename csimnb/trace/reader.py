"""Reading `.sr` programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csimnb.trace import order
from csimnb.trace.columns import NONE, Ints, Mask, Words, latest
from csimnb.trace.errors import TraceError
from csimnb.trace.escapes import MARK, NOTHING, tag_of, unescape
from csimnb.trace.faults import LOSSES, Faults, paired
from csimnb.trace.lines import MAX_DIGITS, Lines
from csimnb.trace.text import StrPath, read_text
from csimnb.trace.trace import Trace

_USAGE = {
    "P": "P <variable> <value>",
    "E": "E <type> <value>",
    "S": "S <receiver> <type> <value>",
    "R": "R <sender> <type> <value>",
}
_HOW_TO_READ_THE_REST = (
    "If its writer died there, partial=True (--partial on the command line) reads the rest."
)


def read_sr(*paths: StrPath, encoding: str | None = None, partial: bool = False) -> Trace:
    """Read a cause-effect program from a `.sr` file, or merge the sections of several.

    UTF-8, UTF-16, Windows-1251 and Windows-1252 are recognised; name any other in `encoding`.
    A broken line or an impossible program raises `TraceError`, with the file and line.
    `partial=True` reads what a crashed writer left: it skips a broken last line of a section.
    """
    if not paths:
        raise TraceError("read_sr needs at least one file")
    programs = []
    for path in paths:
        try:
            text = read_text(path, encoding, "replace" if partial else "strict")
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            raise TraceError(
                f"{path}, line {line}: this is not {error.encoding} text. If it is text, name its "
                f"encoding. {_HOW_TO_READ_THE_REST}"
            ) from None
        except LookupError as error:
            raise TraceError(f"{path}: {error}") from None
        programs.append(_parse(text, str(Path(path)), 1, partial))
    return _merge(programs)


def parse_sr(text: str, source: str = "<cell>", first_line: int = 1) -> Trace:
    """Read a cause-effect program from a string. Errors name `source` and the line."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _merge([_parse(text, source, first_line, partial=None)])


@dataclass(frozen=True)
class _Program:
    """The records of one file, with its words still escaped."""

    source: str
    processors: list[str]
    text: dict[str, Words]
    realtime: Ints
    line: Ints
    escaped: bool
    notes: list[str]


@dataclass(frozen=True)
class _Origins:
    """Tells the file and line of a row."""

    sources: list[str]
    ends: Ints
    line: Ints

    def __call__(self, row: int) -> str:
        return f"{self.sources[self.ends.searchsorted(row, 'right')]}, line {self.line[row]}"


def _parse(text: str, source: str, first_line: int, partial: bool | None) -> _Program:
    """Split a program into columns. `partial` is None where there is no such option to offer."""
    lines = Lines(text)
    number = lines.index + first_line
    realtime = lines.numbers(0)
    thread, command = _codes(lines.letters(1), "SP"), _codes(lines.letters(2), "PESR")
    is_message, is_variable = command.among("SR"), command.among("P")
    looks_right = (realtime != NONE) & (thread.codes != NONE) & (command.codes != NONE)
    value_word = 4 + is_message
    whole = looks_right & (lines.count >= value_word)
    if partial and _is_cut_short(text, lines.count <= value_word):
        whole[-1] = False
    name = lines.words(*lines.span(value_word - 1))

    # Whatever stands above the first command is a title. That command must open a section,
    # and it shows whether the whole file has been put in one letter case.
    if not looks_right.any() and len(number):
        raise TraceError(
            f"{source}, line {number[0]}: {_fault(lines.line(0))}. No line here is a command: "
            "a program starts with a line such as '0 S P Processor P1'."
        )
    first = int(looks_right.argmax()) if len(number) else 0
    spelling = name[first] if len(number) else ""
    if spelling.lower() == "processor" and spelling != "Processor":
        name = name.map(lambda word: {spelling: "Processor", "lvt": "LVT"}.get(word, word))
    names_processor = is_variable & name.among(["Processor"])
    whole &= ~names_processor | (lines.count > value_word)
    opens = whole & names_processor
    in_program = np.arange(len(number)) >= first

    broken = in_program & ~whole
    ends_section = np.append(opens[1:], True)[: len(opens)]
    refused = broken & ~ends_section if partial else broken
    if len(number) and whole[first] and not opens[first]:
        raise TraceError(
            f"{source}, line {number[first]}: {_quoted(lines.line(first))} belongs to no "
            "processor. Open a section above it, with a line such as '0 S P Processor P1'."
        )
    if refused.any():
        at = int(refused.argmax())
        hint = f" {_HOW_TO_READ_THE_REST}" if ends_section[at] and partial is not None else ""
        raise TraceError(f"{source}, line {number[at]}: {_fault(lines.line(at))}.{hint}")

    def values(chosen: Mask) -> Words:
        start, end = lines.span(value_word, chosen)[0], lines.span(lines.count, chosen)[1]
        return lines.words(np.where((lines.count > value_word)[chosen], start, end), end)

    sections = values(opens)
    kept = in_program & whole & ~opens
    columns = {
        "processor": sections.spread(opens).take(latest(opens)[kept]),
        "thread": thread.take(kept),
        "command": command.take(kept),
        "peer": lines.words(*lines.span(3, kept & is_message)).spread(is_message[kept]),
        "name": name.take(kept),
        "value": values(kept),
    }
    notes = [f"{Path(source).name}, line {n} is cut short and left out" for n in number[broken]]
    if not len(number) and partial is not None:
        notes.append(f"{Path(source).name} is empty")
    return _Program(
        source, sections.words, columns, realtime[kept], number[kept], MARK in text, notes
    )


def _is_cut_short(text: str, without_value: Mask) -> bool:
    """Whether the last line stops within a letter, or has neither a value nor a line end."""
    last = text.rpartition("\n")[2].strip()
    if not len(without_value) or not last or last.startswith("#"):
        return False
    return last.endswith("\N{REPLACEMENT CHARACTER}") or bool(without_value[-1])


def _codes(letters: Ints, allowed: str) -> Words:
    table = np.full(256, NONE)
    table[list(allowed.encode())] = range(len(allowed))
    return Words(table[letters], list(allowed))


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


def _fault(line: str) -> str:
    """Say what is wrong with a line that is not a command."""
    realtime, thread, command, *_ = [*line.split(), "", "", ""]
    if not (realtime.isascii() and realtime.isdigit() and len(realtime) <= MAX_DIGITS):
        fault = f"must start with whole milliseconds (up to {MAX_DIGITS} digits)"
    elif thread and thread.upper() not in ("S", "P"):
        fault = f"has the thread {_quoted(thread)}, which must be S or P"
    elif not command:
        fault = "is cut short: expected <realtime> <thread> <command> <arguments>"
    elif command.upper() not in _USAGE:
        fault = f"has the command {_quoted(command)}, which must be P, E, S or R"
    else:
        fault = f"is cut short: expected {_USAGE[command.upper()]}"
    return f"{_quoted(line)} {fault}"


def _tagged_faults(text: dict[str, Words]) -> Faults | None:
    value, is_event = text["value"], text["command"].among("E")
    if all(tag_of(word) is None for word in value.distinct(is_event)):
        return None
    tags = np.array([NONE if (tag := tag_of(word)) is None else tag for word in value.words])
    tags = tags[value.codes]
    is_fault = is_event & (tags != NONE)
    sends = np.flatnonzero(text["command"].among("S") & (tags != NONE))
    send_with = dict(zip(tags[sends].tolist(), sends.tolist(), strict=True))
    losses = np.flatnonzero(is_fault & text["name"].among(LOSSES))
    lost = np.array([send_with.pop(tag, NONE) for tag in tags[losses].tolist()], dtype=np.int64)
    return Faults(is_fault, paired(len(tags), losses, lost))


def _merge(programs: Sequence[_Program]) -> Trace:
    owner: dict[str, _Program] = {}
    for program in programs:
        for processor in program.processors:
            if owner.setdefault(processor, program) is not program:
                raise TraceError(
                    f"{owner[processor].source} and {program.source} both have a section for "
                    f"processor {processor}. Give either the merged file or its parts, of one run."
                )
    processors = list(owner)
    text = {key: Words.join([p.text[key] for p in programs]) for key in programs[0].text}
    match = faults = None
    if any(program.escaped for program in programs):  # tags in values take part in the pairing
        lanes = text["processor"].index_in(processors), text["peer"].index_in(processors)
        value = text["value"].map(lambda word: word or NOTHING)
        match = order.pair(*lanes, text["command"].among("S"), text["name"].codes, value.codes)
        faults = _tagged_faults(text)
        text = {key: column.map(unescape) for key, column in text.items()}
        processors = list(dict.fromkeys(map(unescape, processors)))
    origins = _Origins(
        [program.source for program in programs],
        np.cumsum([len(program.line) for program in programs]),
        np.concatenate([program.line for program in programs]),
    )
    return Trace(
        {**text, "realtime": np.concatenate([program.realtime for program in programs])},
        processors,
        notes=[note for program in programs for note in program.notes],
        match=match,
        faults=faults,
        locate=origins,
    )
