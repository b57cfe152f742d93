import pytest

import seedpod
from tests.trainer.collection.test_evaluator import QUIRKY

REFUSAL = "environment.count: 60,000 copies of the environment would take at least"


def test_too_many_walkers_are_refused():
    with pytest.raises(seedpod.InputError, match=REFUSAL):
        seedpod.Collector("ant", settings={"workers": 0, "environment.count": 60_000})


def test_too_many_large_environments_are_refused_after_the_first_few(tmp_path):
    log = tmp_path / "log"
    settings = {"workers": 0, "environment.count": 60_000, "environment.args.log": str(log)}
    with pytest.raises(seedpod.InputError, match=REFUSAL):
        seedpod.Collector(f"{QUIRKY}:Heavy", settings=settings)
    assert len(log.read_text().split()) == 4
