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


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"target_kl": 1}, "seedpod does not stop an update early"),
        ({"ppo.targetKL": 1}, "seedpod does not stop an update early"),
        ({"ppo.clip_range_vf": 1}, "seedpod does not clip the value loss"),
        ({"ppo.num_minibatches": 1}, "Set ppo.minibatchSize, which is the samples"),
        ({"num_steps": 1}, "Did you mean ppo.rolloutSteps?"),
        ({"ppo.batch_size": 1}, "Did you mean ppo.minibatchSize?"),
        ({"sac.learning_starts": 1}, "Did you mean sac.warmupSteps?"),
        ({"sac.gamma": 1}, "Did you mean sac.discount?"),
        ({"algorithm": "sac", "batch_size": 1}, "Did you mean sac.batchSize?"),
        ({"algorithm": "sac", "learning_rate": 1}, "Did you mean sac.learningRate?"),
        ({"sac.ent_coef": 1}, "SAC learns its temperature"),
        ({"sac.n_steps": 1}, "How many steps SAC's returns look ahead"),
        ({"sac.n_epochs": 1}, "This is a setting of PPO"),
        ({"sac.clipRange": 1}, "This is a setting of PPO"),
    ],
)
def test_a_foreign_name_is_never_answered_with_a_setting_that_means_something_else(settings, advice):
    with pytest.raises(InputError) as refusal:
        resolve(with_settings({"task": "ant"}, settings))
    assert f"unknown key. {advice}" in str(refusal.value)
