"""Execute a notebook in a copy of its folder, with other values in its parameter cell."""

import ast
import shutil
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
BRIEF_KUKA = {"environment.count": 1, "ppo.rollout_steps": 256, "ppo.epochs": 1, "evaluation.episodes": 1, "workers": 0}


def execute(name, folder, **parameters):
    """The outputs of all cells, by kind: `text/plain`, `text/html`, `image/png`, `stdout` and `stderr`."""
    shutil.copytree(NOTEBOOKS, folder, ignore=shutil.ignore_patterns("runs"), dirs_exist_ok=True)
    notebook = nbformat.read(folder / name, as_version=4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    assert parameters.keys() <= {assignment.targets[0].id for assignment in ast.parse(cell.source).body}
    cell.source += "".join(f"\n{key} = {value!r}" for key, value in parameters.items())
    NotebookClient(notebook, timeout=None, startup_timeout=200, resources={"metadata": {"path": folder}}).execute()
    shown = {"stdout": "", "stderr": ""}
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        for kind, content in (output.get("data") or {output.name: output.text}).items():
            shown[kind] = shown.get(kind, "") + content
    return shown


def assert_the_tour_was_shown(shown):
    assert "kind: TFJob" in shown["stdout"]
    assert "of 5 blocks" in shown["stdout"]
    for part in ("STEPS/S", "<iframe", "kuka-slower", '<video src="data:video/mp4;base64,AAAA'):
        assert part in shown["text/html"]
    assert shown["image/png"]
