"""The text of a magic's cell, and the class or routine that it compiles to."""

from __future__ import annotations

import ast
import atexit
import io
import linecache
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from csimnb.notebook import mistakes
from csimnb.notebook.scopes import run_scope, scope_of, syntax
from csimnb.wording import ModelError

MAGIC_LINE = re.compile(
    r"\A((?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(device|thread|topology|sr)(?![\w?])(.*)"
)


def tidy_magic_line(lines: list[str]) -> list[str]:
    """Let comments precede the magic, a tab follow it, and its cell be empty: IPython does not."""
    text = "".join(lines)
    magic = MAGIC_LINE.match(text)
    if magic is None:
        return lines
    body = text[magic.end() + 1 :] or "\n"
    return [f"%%{magic[2]} {magic[3].strip()}\n", *body.splitlines(keepends=True)]


@dataclass(frozen=True)
class Cell:
    """A cell, with its lines numbered as in the notebook's gutter."""

    shell: Any
    heading: str  # the magic's line
    body: str
    line: int  # of the heading
    number: int  # the n of In[n]
    raw: str  # the whole cell as it was typed; empty if code has called the magic

    @classmethod
    def running(cls, shell: Any, magic: str, arguments: str, body: str) -> Cell:
        heading, body = f"%%{magic} {arguments}", body.replace("\r\n", "\n")
        result = shell.displayhook.exec_result
        raw = result.info.raw_cell if result else ""
        typed = MAGIC_LINE.match(raw.replace("\r\n", "\n"))
        line = typed[1].count("\n") + 1 if typed else 1
        number = (result and result.execution_count) or shell.execution_count
        cell = cls(shell, heading, body, line, number, raw if typed else "")
        if magic in ("device", "thread"):
            # IPython has just stored other text under the name that an earlier run's routines have.
            cell.remember(_dedent(body))
        return cell

    def remember(self, body: str) -> str:
        """Keep the source for tracebacks and the debugger, and return its file name."""
        source = "\n" * (self.line - 1) + f"{self.heading}\n{body}"
        # JupyterLab's gutter sets breakpoints in the file that the kernel names for the raw cell.
        file: str = self.shell.compile.cache(source, self.number, raw_code=self.raw or source)
        # IPython also splits lines at form feeds, which Python does not.
        linecache.cache[file] = (len(source), None, io.StringIO(source).readlines(), file)
        _keep_on_disk(Path(file), self.raw or source)
        return file

    def compile_class(self, name: str, bases: tuple[type, ...], types: Iterable[str]) -> Any:
        """The class that has this cell as its body."""
        file, statements = self._parse()
        mistakes.check_class_body(name, statements)
        return self._run(file, name, bases, types, statements)

    def compile_routine(self, owner: str, name: str, parameters: str, types: Iterable[str]) -> type:
        """A scrap class named `owner`, with one routine that has this cell as its body."""
        file, statements = self._parse()
        mistakes.check_routine_body(owner, name, statements)
        try:
            function = self._at_heading(f"def {name}({parameters}): pass")
        except SyntaxError:
            raise ModelError(
                f"{self.heading}: Python cannot read `def {name}({parameters})`. Write a name, and "
                f"at most the names of parameters, as in %%thread {owner}.serve(job)."
            ) from None
        first = function.args.posonlyargs or function.args.args
        if not first or first[0].arg != "self":
            first.insert(0, ast.copy_location(ast.arg("self"), function))
        function.body = statements or function.body
        scrap: type = self._run(file, owner, (), types, [function])
        return scrap

    def _parse(self) -> tuple[str, list[ast.stmt]]:
        body = _dedent(self.body)
        file = self.remember(body)
        source = "\n" * self.line + body
        try:
            return file, ast.parse(source, file).body
        except SyntaxError as error:
            raise mistakes.explained(error, self.heading, source) from None

    def _at_heading(self, source: str) -> Any:
        """Syntax that stands for the magic's line."""
        end = len(self.heading.encode())
        place = ast.Pass(lineno=self.line, end_lineno=self.line, col_offset=0, end_col_offset=end)
        return syntax(source, place)

    def _run(
        self,
        file: str,
        name: str,
        bases: tuple[type, ...],
        types: Iterable[str],
        statements: list[ast.stmt],
    ) -> Any:
        statement = self._at_heading(f"class {name}(*__bases__): pass")
        statement.body = statements or statement.body
        scope = scope_of(statement, ["__bases__", *types])
        try:
            code = self.shell.compile(ast.Module([scope], []), file, "exec")
        except SyntaxError as error:
            raise mistakes.explained(error, self.heading, "\n" * self.line + self.body) from None
        local: dict[str, Any] = {"__bases__": bases}
        exec(code, self.shell.user_global_ns, local)
        return run_scope(local[name])


def _keep_on_disk(path: Path, text: str) -> None:
    """Write a cell's file, as ipykernel's debugger does, until the kernel ends.

    Without it, a traceback shows only those of the cell's lines that lie under a `def`.
    """
    if path.is_absolute():  # outside a kernel, a cell has a name and no path
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                atexit.register(path.unlink, missing_ok=True)
                file.write(text)


def _dedent(body: str) -> str:
    """Take off the margin of a cell that is all indented, but not within its strings."""
    margin = re.search(r"(?m)^([ \t]*)[^\s#]", body)
    if not margin or not margin[1]:
        return body
    quoted: set[int] = set()
    try:
        for node in ast.walk(ast.parse("if 1:\n" + body)):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                quoted.update(range(node.lineno + 1, (node.end_lineno or 0) + 1))
    except SyntaxError:
        pass  # it is met again, and reported, when the dedented cell is parsed
    lines = enumerate(body.split("\n"), 2)
    return "\n".join(
        text if line in quoted else text.removeprefix(margin[1]) for line, text in lines
    )
