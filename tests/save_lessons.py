"""`make lessons`: run the lessons, or those named, and save them with their outputs.

The same code gives the same files. A cell tagged "timed" draws measured times, which differ from
run to run, so it keeps its saved picture: clear that cell's output to get a new one.
"""

import io
import os
import sys
from base64 import b64decode, b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def save(lesson, scratch):
    notebook = nbformat.read(lesson, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    saved = [cell.outputs for cell in code]
    NotebookClient(
        notebook,
        kernel_name="python3",
        resources={"metadata": {"path": scratch}},
        coalesce_streams=True,
        record_timing=False,
    ).execute()
    for cell, earlier in zip(code, saved, strict=True):
        cell.outputs = [tidied(output) for output in cell.outputs if not is_widget(output)]
        if "timed" in cell.metadata.get("tags", ()) and earlier:
            cell.outputs[0].update(data=earlier[0].data, metadata=earlier[0].metadata)
    notebook.metadata = nbformat.from_dict(METADATA)
    nbformat.write(notebook, lesson)


def is_widget(output):
    return "application/vnd.jupyter.widget-view+json" in output.get("data", ())


def tidied(output):
    data = output.get("data", {})
    if "image/png" in data:
        data["image/png"] = with_a_palette(data["image/png"])
        # A still's HTML repeats the picture, and hides the output before it.
        data.pop("text/html", None)
        output.metadata.pop("csimnb_still", None)  # names a live widget, afresh in each run
    elif data.get("text/plain", "").startswith("<Animation"):
        del data["text/html"]  # the player, whose frames outweigh all the rest of a lesson
    return output


def with_a_palette(picture):
    """A picture of a few flat colours looks the same with a palette, at a third of the size."""
    image = Image.open(io.BytesIO(b64decode(picture))).convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    small = io.BytesIO()
    on_white.quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
    return b64encode(small.getvalue()).decode()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        # Keep out this machine's settings for IPython and matplotlib.
        os.environ.update(IPYTHONDIR=scratch, MATPLOTLIBRC=os.devnull)
        for lesson in map(Path, sys.argv[1:] or sorted(FOLDER.glob("*.ipynb"))):
            print(lesson.name, flush=True)
            save(lesson, scratch)
