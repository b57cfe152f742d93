from pathlib import Path

from typer.testing import CliRunner

from seedpod.cli.main import app
from seedpod.local import validate
from seedpod_core.spec.files import load_study


def test_validate_fills_in_the_preset_and_its_output_is_the_same_study(caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.yaml").write_text(
        "kind: Study\nmetadata: {name: a}\nspec: {train: {task: pendulum}, seeds: 3,"
        " search: {parameters: {environment.args.g: [9, 10]}}}"
    )
    Path("b.yaml").write_text(CliRunner().invoke(app, ["validate", "a.yaml"]).stdout)
    assert "the biggest bonus wins" in caplog.text
    assert Path("b.yaml").read_text().startswith("# 2 configurations, 6 runs")
    assert load_study("b.yaml").spec.train.steps == 100_000
    assert validate("b.yaml") == validate("a.yaml")
