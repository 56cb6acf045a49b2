"""The manual's examples run, and show what the manual says they show.

Each page is a notebook: its ```python blocks are the cells, run in order on one kernel in an empty
folder. A ```text block straight after one is what that cell prints, and may go on with the value
that it ends on. `...` there stands for any text. A cell may raise only if its text block ends with
that error, as in "ModelError: There is no device ...".
"""

import doctest
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(
    r"^( *)```python\n(?P<code>.*?)^\1```[ ]*$(?:\s*^\1```text\n(?P<text>.*?)^\1```)?",
    re.MULTILINE | re.DOTALL,
)
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
WITH_EXAMPLES = [page for page in (PAGES[0], *MANUAL) if "```python" in page.read_text("utf-8")]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose_of(page):
    return re.sub(r"^( *)```.*?^\1```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links_of(page):
    """The file and the heading, which may be empty, of each link within the project."""
    for file, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose_of(page)):
        yield (page.parent / file).resolve() if file else page, heading


def headings_of(page):
    """The page's headings, spelled as GitHub spells them in links."""
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def faults_of(markdown, folder):
    examples = list(EXAMPLE.finditer(markdown))
    cells = [nbformat.v4.new_code_cell(dedent(example["code"]).rstrip()) for example in examples]
    # On TCP, another test's connection can take a port before the kernel has bound it.
    sockets = TemporaryDirectory()
    client = NotebookClient(
        nbformat.v4.new_notebook(cells=cells),
        kernel_name="python3",
        allow_errors=True,
        timeout=300,
        resources={"metadata": {"path": str(folder)}},
        config=Config(KernelManager={"transport": "ipc", "ip": f"{sockets.name}/kernel"}),
    )
    with sockets:
        client.execute()
    for example, cell in zip(examples, cells, strict=True):
        if fault := fault_of(cell.outputs, example["text"]):
            line = markdown.count("\n", 0, example.start()) + 1
            yield f"The block at line {line} {fault}"


def fault_of(outputs, expected):
    printed, shown, error = "", "", None
    for output in outputs:
        if output.get("name") == "stdout":
            printed += output.text
            shown += output.text
        elif output.output_type == "error":
            error = output
            shown += f"{output.ename}: {output.evalue}\n"
        elif "data" in output and not any(
            kind.startswith(("image", "app")) for kind in output.data
        ):
            shown += output.data.get("text/plain", "") + "\n"
    if error and f"{error.ename}:" not in (expected or ""):
        return "raised:\n" + re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback))
    if expected is None or matches(expected, shown) or (printed and matches(expected, printed)):
        return None
    return f"should show:\n{expected}but shows:\n{shown}"


def matches(expected, actual):
    def tidy(text):
        return "\n".join(line.rstrip() for line in dedent(text).strip("\n").splitlines())

    return doctest.OutputChecker().check_output(tidy(expected), tidy(actual), doctest.ELLIPSIS)


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("settings")))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples(page, tmp_path):
    if faults := list(faults_of(page.read_text("utf-8"), tmp_path)):
        pytest.fail("\n\n".join([page.name, *faults]), pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        f"{file}#{heading}"
        for file, heading in links_of(page)
        if not file.exists() or (heading and heading not in headings_of(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(MANUAL) - {file for file, _ in links_of(index)} == {index}


def test_wrong_output_and_unannounced_errors_are_found(tmp_path):
    examples = [
        ("x = 2\nprint(x)\nx + 1", "2\n3"),
        ("print(x)", "3"),
        ("x", "3"),
        ("1 / 0", "ZeroDivisionError: division ..."),
        ("print(x)\n1 / 0", "2"),
    ]
    page = "".join(f"```python\n{code}\n```\n\n```text\n{text}\n```\n" for code, text in examples)
    faults = [fault.splitlines()[0] for fault in faults_of(page, tmp_path)]
    assert faults == [
        "The block at line 11 should show:",
        "The block at line 18 should show:",
        "The block at line 32 raised:",
    ]
