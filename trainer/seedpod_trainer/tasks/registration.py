"""The ids of the built-in tasks. `import seedpod` may register them, so this imports nothing else of seedpod's."""

import importlib

import gymnasium

_OWN_TASKS = {
    "KukaBulletEnv-v0": "seedpod_trainer.tasks.kuka.grasp:KukaGrasp",
    "RacecarBulletEnv-v0": "seedpod_trainer.tasks.old_bullet:Racecar",
    "MinitaurBulletEnv-v0": "seedpod_trainer.tasks.old_bullet:Minitaur",
}


def register_tasks() -> None:
    """Make PyBullet's tasks and seedpod's own known to `gymnasium.make`."""
    importlib.import_module("pybullet_envs_gymnasium")
    for name, entry_point in _OWN_TASKS.items():
        if name not in gymnasium.registry:
            gymnasium.register(name, entry_point, max_episode_steps=1000)
