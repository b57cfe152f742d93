"""A wrong name is answered with the right one."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from seedpod_core.spec.suggestions import close_matches, closest, keys_of
from seedpod_core.spec.train import TrainSpec

TENSORFLOW_AGENTS = {
    "num_agents": "environment.count",
    "update_every": "ppo.rolloutSteps",
    "update_epochs": "ppo.epochs",
    "discount": "ppo.discount",
    "learning_rate": "ppo.learningRate",
    "policy_layers": "network.policyLayers",
    "value_layers": "network.valueLayers",
    "kl_target": "ppo.klTarget",
    "kl_cutoff_factor": "ppo.klCutoffFactor",
    "kl_cutoff_coef": "ppo.klCutoffWeight",
    "kl_init_penalty": "ppo.klInitialPenalty",
    "init_logstd": "network.initialLogStd",
    "max_length": "environment.maxEpisodeSteps",
    "eval_episodes": "evaluation.episodes",
}


@pytest.mark.parametrize(("old", "new"), TENSORFLOW_AGENTS.items())
def test_a_name_of_tensorflow_agents_is_answered_with_the_new_one(old, new):
    assert new in keys_of(TrainSpec)
    with pytest.raises(InputError, match=rf"{old}: unknown key\. Did you mean {new}\?"):
        resolve(with_settings({"task": "ant"}, {old: 1}))


def test_close_matches_ignore_case_and_separators_and_come_best_first():
    known = ["walker", "hopper-2", "Hopper-1"]
    assert close_matches("hopper_1", known, limit=3) == ["Hopper-1", "hopper-2"]
    assert closest("hopper_1", known) == "Hopper-1"
    assert closest("ant", known) is None
