import ast
import re

import nbformat
import pytest

import seedpod
from tests.sdk.notebooks import BRIEF_KUKA, NOTEBOOKS, assert_the_tour_was_shown, execute


@pytest.mark.parametrize("name", ["tour.ipynb", "bring-your-own-environment.ipynb"])
def test_notebooks_are_plain_python_with_no_output_or_personal_path(name):
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        assert not re.search(r"/home/|/Users/|/root/|/tmp/", cell.source)
        if cell.cell_type == "code":
            ast.parse(cell.source)  # a shell command or a magic is a syntax error
            assert (cell.outputs, cell.execution_count) == ([], None)


@pytest.mark.timeout(600)
def test_the_tour(tmp_path):
    shown = execute("tour.ipynb", tmp_path, STEPS=256, SEEDS=2, SETTINGS=BRIEF_KUKA)
    assert_the_tour_was_shown(shown)
    assert shown["stderr"] == ""
    for name in ("kuka", "kuka-slower"):
        assert len(seedpod.report(tmp_path / "runs/tour" / name).best.scores) == 2


@pytest.mark.timeout(600)
def test_bring_your_own_environment(tmp_path):
    shown = execute("bring-your-own-environment.ipynb", tmp_path, STEPS=2048, SEEDS=1, MASSES=[4.0])
    assert "puck:Puck-v0 is fit to train" in shown["text/plain"]
    assert "4.0 kg: return -" in shown["stdout"]
    assert "<video" in shown["text/html"]
    assert seedpod.report(tmp_path / "runs/puck").best.parameters == {"environment.args.mass": 4.0}
    assert (tmp_path / "puck_policy.py").exists()
    assert "argv[0]" not in shown["stdout"]
    assert "pybullet build time" not in shown["stderr"]
