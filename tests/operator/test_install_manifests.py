"""The files that install the operator."""

from pathlib import Path

import pytest
import yaml

from seedpod_operator import crds
from seedpod_operator.builders.settings import Settings
from tests.operator.objects import variables

MANIFESTS = Path(__file__).parents[2] / "manifests"


@pytest.mark.parametrize("file", ["studies.yaml", "renders.yaml"])
def test_the_committed_crds_are_current(file):
    expected = crds.as_text(crds.definitions()[file])
    assert (MANIFESTS / "crds" / file).read_text() == expected, "run python -m seedpod_operator.crds manifests/crds"


def test_the_deployment_names_this_versions_trainer_image():
    deployment = yaml.safe_load((MANIFESTS / "operator" / "deployment.yaml").read_text())
    assert variables(deployment["spec"]["template"])["SEEDPOD_TRAINER_IMAGE"] == Settings().trainer_image
