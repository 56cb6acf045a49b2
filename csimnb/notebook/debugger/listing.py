"""A whole file or cell on the page, with marks on its lines. Only the marks are sent at a step."""

import json
import linecache
from collections.abc import Callable, Mapping
from html import escape

import ipywidgets as widgets
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from csimnb.notebook.browser import page_code
from csimnb.notebook.markup import note, styled

# A new line to reveal scrolls only if it is out of sight, and then from `top` if that leaves room.
_SCRIPT = """
let revealed
const update = () => {
  const marks = box.querySelector("[data-marks]"), page = box.querySelector("[data-file]")
  const {file, classes, reveal} = JSON.parse(marks?.dataset.marks ?? "{}")
  if (!page || page.dataset.file != file) return
  for (const row of page.querySelectorAll(".line:not([class=line])")) row.className = "line"
  for (const line in classes) page.children[line - 1]?.classList.add(...classes[line])
  const [row, top] = reveal.slice(0, 2).map(line => page.children[line - 1])
  if (!row || !box.clientHeight || revealed == reveal.join()) return
  revealed = reveal.join()
  const end = row.offsetTop + 2 * row.offsetHeight - box.clientHeight
  if (row != top && end <= box.scrollTop && box.scrollTop <= row.offsetTop) return
  box.scrollTop = end <= top.offsetTop ? top.offsetTop : row.offsetTop - box.clientHeight / 2
}
new MutationObserver(update).observe(box, {childList: true, subtree: true})
new ResizeObserver(() => { revealed = null; update() }).observe(box)
box.addEventListener("click", ({target}) => {
  const row = target.closest(".line")
  if (row && !String(getSelection())) tell(row.parentElement.dataset.file, +row.dataset.line)
})
"""


class Listing:
    """`clicked` gets a file and a line. `classes` has the style sheet's, for each marked line."""

    def __init__(self, clicked: Callable[[str, int], object]) -> None:
        self.file = ""
        self.classes: Mapping[int, list[str]] = {}
        self._reveal = 1, 1, 0  # the last tells two requests for one line apart
        self._sent: object = None
        self.lines, self._marks = widgets.HTML(), widgets.HTML(layout={"display": "none"})
        code = page_code(script=_SCRIPT, heard=clicked)
        self.widget = styled(widgets.Box([self.lines, self._marks, code]), "listing scroll")

    def reveal(self, file: str, line: int, top: int) -> None:
        """Have a line brought into sight, with the lines from `top` on if there is room."""
        self.file, self._reveal = file, (line, top, self._reveal[2] + 1)

    def show(self, classes: Mapping[int, list[str]], otherwise: str) -> None:
        """Show the file with these marks, or that sentence if it has no text."""
        lines, self.classes = linecache.getlines(self.file), classes
        if (content := (self.file, lines or otherwise)) != self._sent:
            self._sent = content
            self.lines.value = _page(self.file, lines) if lines else note(otherwise)
        marks = json.dumps({"file": self.file, "classes": classes, "reveal": self._reveal})
        self._marks.value = f'<i data-marks="{escape(marks)}"></i>'


def _page(file: str, lines: list[str]) -> str:
    coloured = highlight("".join(lines), PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    rows = (
        f'<div class="line" data-line="{number}" style="--indent: {_indent(line)}ch">'
        f"<i>{number}</i><span>{code}</span></div>"
        for number, (line, code) in enumerate(zip(lines, coloured.split("\n"), strict=False), 1)
    )
    return f'<div data-file="{escape(file)}">{"".join(rows)}</div>'


def _indent(line: str) -> int:
    return len(line[: -len(line.lstrip())].expandtabs(4))
