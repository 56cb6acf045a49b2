"""A Jupyter server extension that puts each widget's latest still into a notebook as it is saved.

A page that has been reloaded ignores updates of the outputs that it had before. So a kernel also
leaves each new still in a folder of its server's.
"""

import atexit
import json
import os
import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

KEY = "csimnb_still"  # in an output's metadata
_FOLDER = "CSIMNB_STILLS"  # the environment variable that a server's kernels inherit


def leave_for_server(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Offer a still's output to the server, if that has this extension."""
    if folder := os.environ.get(_FOLDER):
        draft = Path(folder, f"{metadata[KEY]}.draft")
        with suppress(OSError):  # the server has gone, or is on another machine
            draft.write_text(json.dumps({"data": data, "metadata": metadata}), "utf-8")
            draft.replace(draft.with_suffix(".json"))


def _renew(folder: Path, model: dict[str, Any], **_details: object) -> None:
    if model.get("type") != "notebook":
        return
    for cell in (model.get("content") or {}).get("cells", ()):
        for output in cell.get("outputs", ()):
            name = str(output.get("metadata", {}).get(KEY))
            if re.fullmatch(r"[\w-]+", name) and (file := folder / f"{name}.json").exists():
                output.update(json.loads(file.read_text("utf-8")))


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    folder = os.environ[_FOLDER] = mkdtemp(prefix="csimnb-stills-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server.contents_manager.register_pre_save_hook(partial(_renew, Path(folder)))
