"""The ceiling: every core does nothing but set random torques and call `stepSimulation` on its share of 16 Ants."""

import json
import multiprocessing
import time
from typing import Any

import numpy as np

from seedpod_core.quota import cpu_quota
from seedpod_trainer.tasks.bullet.engine import bullet
from seedpod_trainer.tasks.walkers.robots import ROBOTS
from seedpod_trainer.tasks.walkers.simulation import WalkerWorld

ANTS = 16


def simulate(ants: int, steps: Any) -> None:
    robot = ROBOTS["AntBulletEnv-v0"]
    worlds = [WalkerWorld(robot) for _ in range(ants)]
    # About as strong as a new policy's actions, and held as long as its noise is.
    actions = np.random.default_rng(0).normal(0, 0.6, (250, ants, len(robot.gears))).clip(-1, 1).repeat(4, axis=0)
    episode = (actions * robot.power * np.array(list(robot.gears.values()))).tolist()
    while True:
        for world in worlds:
            world.reset(None)
        for torques in episode:
            for world, forces in zip(worlds, torques, strict=True):
                bullet.setJointMotorControlArray(
                    world.body, world.joints, bullet.TORQUE_CONTROL, forces=forces, physicsClientId=world.client
                )
                bullet.stepSimulation(world.client)
            steps.value += ants


def main() -> None:
    cores = min(max(int(cpu_quota()), 1), ANTS)
    counters = [multiprocessing.RawValue("q") for _ in range(cores)]
    for counter in counters:
        multiprocessing.Process(target=simulate, args=(ANTS // cores, counter), daemon=True).start()
    while True:
        time.sleep(0.5)
        if all(counter.value for counter in counters):
            print(json.dumps({"step": sum(counter.value for counter in counters)}), flush=True)


if __name__ == "__main__":
    main()
