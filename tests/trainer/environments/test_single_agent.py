"""The short path for Gymnasium environments gives what the general one does."""

import gymnasium
import numpy as np
import pytest

from seedpod_core.spec.train import EnvironmentSpec
from seedpod_trainer.environments.factory import batch_of
from seedpod_trainer.environments.global_streams import global_generators_restored
from seedpod_trainer.environments.parallel_api import as_parallel_env
from seedpod_trainer.environments.random_actions import random_action
from seedpod_trainer.environments.sequential import SequentialBatch
from seedpod_trainer.environments.single_agent import SingleAgentBatch
from tests.toys import Counter, Signal

TASKS = {
    "both endings": lambda: Counter(length=5),
    "masks": lambda: Signal(delay=4, masks="info"),
    "info": lambda: gymnasium.make("Hopper-v5"),
}


@global_generators_restored()
def play(batch, auto_reset):
    rng = np.random.default_rng(0)
    batch.start([1, 2, 3], auto_reset)
    history = []
    for _ in range(60):
        seen = batch.inputs["policy"]
        infos = [{}] * 3 if seen.mask is None else [{"action_mask": mask} for mask in seen.mask]
        actions = [random_action(batch.teams["policy"].actions, None, info, rng) for info in infos]
        history.append((seen, batch.step({"policy": np.array(actions)})["policy"]))
    return history, batch.episodes


@pytest.mark.parametrize("auto_reset", [True, False])
@pytest.mark.parametrize("time_limit", [None, 1, 2, 4])
@pytest.mark.parametrize("task", TASKS)
def test_both_paths_give_the_same_steps_and_episodes(task, time_limit, auto_reset):
    spec = EnvironmentSpec.parse({"maxEpisodeSteps": time_limit, "frameStack": 2, "infoMetrics": ["x_velocity/sum"]})
    short, general = (
        make([as_parallel_env(TASKS[task]()) for _ in range(3)], spec, lambda: None, None)
        for make in (batch_of, SequentialBatch)
    )
    assert isinstance(short, SingleAgentBatch)
    history, episodes = play(short, auto_reset)
    assert len(episodes) >= 3
    np.testing.assert_equal((history, episodes), play(general, auto_reset))
