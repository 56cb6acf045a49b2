"""The text form of a model: device lines and link rows, as in CSIM."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from math import inf
from typing import Any

from csimnb.kernel import Facility, ModelError, suggest
from csimnb.model.device import Device
from csimnb.model.links import DIRECTIONS, KEYWORDS
from csimnb.model.model import Model, each

FORMS = {
    "ring": "ring node",
    "mesh": "mesh node 10",
    "graph": "graph node network",
    "expose": "expose uplink switch.up",
}
_COLUMNS = KEYWORDS[:4]  # the others have no column in CSIM, so they are written as latency=…
_ARROWS = {"->", "-->", "<->", "→"}
_GAP = "\0"  # stands for the space between columns, as a column can hold spaces in brackets
_TOKEN = re.compile(
    r"""(?P<plain>(?:[^\#/'"()\[\]{}\n]+|\[\d+\])+)
      | (?P<newline>\n)
      | (?P<comment>\#[^\n]*|/\*.*?\*/)
      | (?P<unclosed>/\*)
      | (?P<string>(?P<quote>'''|\"\"\")(?:\\.|[^\\])*?(?P=quote)
          | '(?:\\.|[^\\'\n])*' | "(?:\\.|[^\\"\n])*")
      | (?P<open>[(\[{])
      | (?P<close>[)\]}])
      | .""",
    re.VERBOSE | re.DOTALL,
)
_SPACE = re.compile(r"\s+")
_HEADING = re.compile(r"\A(END_(DEFINE_)?|DEFINE_)(DEVICE_INSTANCES|TOPOLOGY)\0*([:.]\0*|\Z)", re.I)
_DEVICES = re.compile(r"([^\0=\[]+)\0*(?:\[([^\0]*?)\])?\0*=(.*)", re.DOTALL)
_SETTING = re.compile(r"(\w+)=(.*)", re.DOTALL)
_EQUALS = re.compile(r"\0*=\0*")
_GAPS = re.compile(r"\0+")
_COMPUTED_INDEX = re.compile(r"\[(?!\d+\])([^/]*(?://[^/]*)*)\]")


def parse_topology(text: str, names: dict[str, Any], file: str = "<topology>") -> Model:
    """Make a Model from the text that `%%topology` reads.

    Types and values in the text are Python expressions, which are evaluated in `names`; usually
    that is `globals()`. `file` names the text in tracebacks.

        model = parse_topology('''
            source = Source(mean_gap=1.5)
            server = Server
            source out server in smplx 4 20 0.5
        ''', globals())
    """
    reader = _Reader(names, file)
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if _GAP in text:
        line = text.count("\n", 0, text.index(_GAP)) + 1
        raise ModelError(f"Topology, line {line}: this has a NUL character. Is the text UTF-16?")
    rows = [(_DEVICES.fullmatch(row), line, row) for line, row in _rows(text)]
    # Devices first, so that a link may stand above the devices that it joins.
    for devices, reader.line, row in sorted(rows, key=lambda row: row[0] is None):
        try:
            if devices:
                reader.add(*devices.groups())
            else:
                reader.link(_GAPS.split(_EQUALS.sub("=", row) if "=" in row else row))
        except ModelError as error:
            written = text.split("\n")[reader.line - 1].strip()
            error.args = (f"Topology, line {reader.line}: {error}\n    {written[:200]}",)
            raise
    return reader.model


def _rows(text: str) -> Iterator[tuple[int, str]]:
    """Each row and its line, without comments or headings. Open brackets continue a row."""
    parts: list[str] = []
    line = first = 1
    depth = 0
    for token in _TOKEN.finditer(text + "\n"):
        kind, part = token.lastgroup, token[0]
        if kind == "plain":
            parts.append(part if depth else _SPACE.sub(_GAP, part))
            continue
        breaks = part.count("\n")
        depth += (kind == "open") - (kind == "close")
        if kind == "unclosed":
            raise ModelError(f"Topology, line {line}: this comment never ends. Close it with */.")
        if depth < 0:
            raise ModelError(f"Topology, line {line}: this {part} closes no bracket.")
        line += breaks
        if kind not in ("newline", "comment"):
            parts.append(part)
        elif depth:
            parts.append("\n" * breaks or " ")
        elif not breaks:
            parts.append(_GAP)
        else:
            if row := _HEADING.sub("", "".join(parts).strip(_GAP)).rstrip(_GAP + ";"):
                yield first, row
            parts, first = [], line
    if depth:
        raise ModelError(f"Topology, line {first}: a bracket is opened and never closed.")


class _Reader:
    """Adds rows to a model."""

    def __init__(self, names: dict[str, Any], file: str) -> None:
        self.model = Model()
        self.names = names
        self.file = file
        self.line = 0
        self.singles: set[str] = set()  # a row that begins with one of these is a link

    def add(self, name: str, count: str | None, written: str) -> None:
        if "," in name:
            raise ModelError("give each device a row of its own, or make a group: `n[2] = Node`.")
        kind, values = self._type(written.replace(_GAP, " ").strip())
        if isinstance(kind, Facility):
            raise ModelError(
                f"a {type(kind).__name__} is not a device. Make it in an ordinary cell, and give "
                f"it to the devices that share it: `machine[3] = Machine({name}={name})`."
            )
        if count is None:
            self.model.add(name, kind, **values)
            self.singles.add(name)
        else:
            self.model.add_many(name, kind, self._value(count), **values)

    def link(self, words: list[str]) -> None:
        form = words[0].lower()
        if form in FORMS and words[0] not in self.singles:
            self._form(form, words[1:])
        elif words[0] in ("for", "while", "if") and words[-1].endswith(":"):
            raise ModelError(
                "a topology has no Python statements. Use a ring, mesh or graph row, or call "
                "model.connect(…) in a loop in the next cell."
            )
        elif not _ARROWS.isdisjoint(words[:3]):
            raise ModelError("write a link with no arrow, as four columns: `source out server in`.")
        elif "." in words[0] and words[0].partition(".")[0] in self.model.roster.places:
            raise ModelError(
                "a link has at least four columns, with a space, not a dot, between device and "
                "port: `source out server in`."
            )
        elif len(words) < 4 or any(map(_SETTING.match, words[:4])):
            raise ModelError(
                "a row is either a device, as in `server = Server`, or a link of at least four "
                f"columns, as in `source out server in`. {self._other_meaning(words[0])}".strip()
            )
        elif words[1].lower() == "port" and words[0].isalpha() and words[0] not in self.singles:
            raise ModelError(f"there is no device {words[0]!r}. {self._other_meaning(words[0])}")
        else:
            source, target = self._device(words[0]), self._device(words[2])
            settings = self._settings(words[4:])
            self.model.connect(f"{source}.{words[1]}", f"{target}.{words[3]}", **settings)

    def _other_meaning(self, word: str) -> str:
        if word.partition("[")[0] in self.singles | self.model.roster.places.keys():
            return ""
        hint = suggest(word, FORMS, "other rows")
        return hint if hint.endswith("?") else "If this is a title, begin it with #."

    def _form(self, form: str, words: list[str]) -> None:
        match form, words:
            case "ring", [group, *rest]:
                self.model.connect_ring(group, **self._settings(rest))
            case "mesh", [group, columns, *rest]:
                self._mesh(group, columns, rest)
            case "graph", [group, graph, *rest]:
                self.model.connect_graph(group, self._value(graph), **self._settings(rest))
            case "expose", [name, port]:
                self.model.expose(name, self._device(port))
            case _:
                raise ModelError(f"write this row as in `{FORMS[form]}`.")

    def _mesh(self, group: str, columns: str, words: list[str]) -> None:
        link, wrap = [], False
        for word in words:
            key, _, value = word.partition("=")
            if key.lower() == "wrap":
                wrap = bool(self._value(value or "True"))
            else:
                link.append(word)
        width = self._value(re.sub("(?i)^columns=", "", columns))
        self.model.connect_mesh(group, width, wrap, **self._settings(link))

    def _device(self, written: str) -> str:
        return _COMPUTED_INDEX.sub(lambda index: f"[{self._value(index[1])}]", written)

    def _settings(self, words: list[str]) -> dict[str, Any]:
        given: dict[str, str] = {}
        named = False
        for place, word in enumerate(words):
            if setting := _SETTING.fullmatch(word):
                key, word, named = setting[1].lower(), setting[2], True
            elif named or place >= len(_COLUMNS):
                raise ModelError(
                    f"{word!r} is in no column. After the ports come {', '.join(_COLUMNS)}, and "
                    "then only key=value, such as latency=2. Put a value with spaces in brackets."
                )
            else:
                key = _COLUMNS[place]
            if key not in KEYWORDS:
                hint = suggest(key, KEYWORDS, "settings")
                raise ModelError(f"a link has no setting {key!r}. {hint}")
            if key in given:
                raise ModelError(f"{key} is given twice, as {given[key]} and as {word}.")
            given[key] = word
        return {key: self._setting(key, word) for key, word in given.items() if word != "*"}

    def _setting(self, key: str, word: str) -> Any:
        if key == "direction":
            is_bare = word.isidentifier() and word not in self.names
            return word if word.lower() in DIRECTIONS or is_bare else self._value(word)
        if key == "ordered" and word.lower() in ("true", "false"):
            return word.lower() == "true"
        return inf if word.lower() == "inf" else self._value(word)

    def _type(self, written: str) -> tuple[Any, dict[str, Any]]:
        """The type or module that a device line names, and the values in its parentheses."""
        if written in self.names:
            return self.names[written], {}
        node = self._parse(written)
        head = node.func if isinstance(node, ast.Call) else node
        if isinstance(head, ast.Name) and head.id not in self.names and head.id != "each":
            types = [name for name, value in self.names.items() if _can_be_added(value)]
            raise ModelError(
                f"there is no device type {head.id!r}. {suggest(head.id, types, 'types')} "
                "Run the cell that defines it first."
            )
        if not isinstance(node, ast.Call):
            return self._evaluate(node), {}
        kind = self._evaluate(head)
        if not _can_be_added(kind):  # a function that makes a type or a module
            return self._evaluate(node), {}
        if node.args:
            raise ModelError(f"name each value, as in {ast.unparse(head)}(variable=value).")
        node.func = ast.copy_location(ast.Name("_keywords", ast.Load()), head)
        return kind, self._evaluate(node)

    def _value(self, written: str) -> Any:
        for number in (int, float):
            try:
                return number(written)
            except ValueError:
                pass
        return self._evaluate(self._parse(written.strip()))

    def _parse(self, written: str) -> ast.expr:
        try:
            node = ast.parse(written, self.file, "eval").body
        except SyntaxError as error:
            raise ModelError(f"cannot read {written!r}: {error.msg}.") from None
        return ast.increment_lineno(node, self.line - 1)

    def _evaluate(self, node: ast.expr) -> Any:
        built_in = {"inf": inf, "each": each, "_keywords": dict}
        missing = {name: value for name, value in built_in.items() if name not in self.names}
        try:
            value = eval(compile(ast.Expression(node), self.file, "eval"), self.names, missing)
        except NameError as error:
            hint = suggest(error.name, self.names, "names")
            raise ModelError(f"{error}.{f' {hint}' if hint.endswith('?') else ''}") from error
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"{type(error).__name__}: {error}.") from error
        if isinstance(node, ast.Tuple):
            raise ModelError("write a number with a decimal point, and no commas between columns.")
        return value


def _can_be_added(value: object) -> bool:
    is_type = isinstance(value, type) and issubclass(value, Device) and value is not Device
    return is_type or isinstance(value, Model)
