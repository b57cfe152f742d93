"""Outputs that were scored in different environments are compared with a warning."""

import pytest

from seedpod.reports import report
from tests.sdk.reports.outputs import stored

BONUS = {"environment": {"args": {"bonus": 5}}}
LIMIT = {"environment": {"maxEpisodeSteps": 50}}


@pytest.mark.parametrize(
    ("shared", "different", "key"),
    [
        ({}, BONUS, "environment.args.bonus"),
        ({}, {"evaluation": {"args": {"bonus": 5}}}, "environment.args.bonus"),
        ({}, {"environment": {"wrappers": [{"name": "my:Scale"}]}}, "environment.wrappers"),
        ({}, LIMIT, "environment.maxEpisodeSteps"),
        ({"evaluation": {"objective": "length"}}, LIMIT, "environment.maxEpisodeSteps"),
        ({"evaluation": {"args": {"bonus": 0}}}, BONUS, None),
        ({"evaluation": {"objective": "success"}}, BONUS, None),
        ({}, {"ppo": {"epochs": 2}}, None),
    ],
)
def test_returns_from_different_environments_get_a_warning(tmp_path, shared, different, key):
    first = stored(tmp_path / "a", name="a", train=shared)
    second = stored(tmp_path / "b", name="b", train=shared | different)
    for outputs in ([first, second], [f"{first}/runs/seed0", second]):
        warnings = report(*outputs).warnings
        assert [f"earned under different {key}." in warning for warning in warnings] == ([True] if key else [])
