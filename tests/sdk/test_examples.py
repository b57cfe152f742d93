from pathlib import Path

import pytest

from seedpod_core.planner import check_study, study_warnings
from seedpod_core.spec.files import load_study
from seedpod_core.spec.presets import PRESETS
from seedpod_operator.client import preview_manifests as manifests

EXAMPLES = Path(__file__).parents[2] / "manifests" / "examples"
NAMES = ["halving", "kuka", "learning-rate", "many-pods", "population", "volume"]


def test_no_example_goes_untested():
    assert sorted(path.stem for path in EXAMPLES.glob("*.yaml")) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_the_example_is_valid_and_gives_workloads(name):
    study = load_study(EXAMPLES / f"{name}.yaml", check=lambda study: check_study(study.spec))
    assert (study.metadata.name, study_warnings(study.spec)) == (name, [])
    assert study.spec.train.task in PRESETS
    assert "TFJob" in {workload["kind"] for workload in manifests(study, "tfjob", "seedpod-trainer")}
