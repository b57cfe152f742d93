"""What an episode's `info` adds up to."""

import pytest

import seedpod
from seedpod_core.errors import InputError
from seedpod_trainer.environments.episode_numbers import info_numbers


def first_episode(task, metrics):
    settings = {"workers": 0, "environment.count": 1, "environment.infoMetrics": metrics}
    with seedpod.Collector(f"tests.curriculum_toys:{task}", settings=settings) as collector:
        return collector.collect(10).episodes[-1]


@pytest.mark.parametrize("task", ["School", "sync"])
def test_nested_numbers_and_the_summaries_that_were_asked_for(task):
    expected = {"hit/sum": 1, "hit/mean": 0.25, "hit/max": 1, "terms/ctrl/min": -4, "rare/mean": 5, "never/sum": 0}
    info = first_episode(task, [*expected, "never/max", "info/terms/ctrl/sum"]).info
    last_values = {"level": 8, "told": 0, "terms/ctrl": -4, "hit": 0, "rare": 5}
    assert info == expected | last_values | {"terms/ctrl/sum": -10}


def test_a_summary_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match=r"'hit/median' must be a key of `info`, and then /sum"):
        first_episode("School", ["hit/median"])


def test_observations_and_masks_in_info_are_no_metrics_and_a_dict_may_hold_itself():
    info = {"final_obs": {"x": 1.0}, "action_mask": {"arm": [1]}, "a": {"b": {"c": 2, "text": "x"}}, "loop": {}}
    info["loop"]["again"] = info["loop"]
    assert info_numbers([info]) == {"a/b/c": 2}
