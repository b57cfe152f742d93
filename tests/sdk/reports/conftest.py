import pytest

from tests.core.planner.simulation import rates
from tests.sdk.reports.outputs import stored


@pytest.fixture(scope="session")
def grid(tmp_path_factory):
    """A finished grid of three learning rates on four seeds, whose winner is confirmed on two more."""
    return stored(tmp_path_factory.mktemp("grid"), seeds=4, search=rates(0.01, 0.1, 0.099), confirm={"seeds": 2})
