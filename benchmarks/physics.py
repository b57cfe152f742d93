"""An upper bound on speed: each core only sets random torques and calls `stepSimulation` on its share of 16 Ants."""

import json
import multiprocessing
import time
from typing import Any

import numpy as np

from seedpod_core.quota import cpu_quota
from seedpod_trainer.tasks.bullet.engine import bullet
from seedpod_trainer.tasks.walkers.robots import ROBOTS
from seedpod_trainer.tasks.walkers.simulation import WalkerSimulation

ANTS = 16


def simulate(ants: int, steps: Any) -> None:
    """Step `ants` Ants for ever, counting in the shared value `steps`."""
    robot = ROBOTS["AntBulletEnv-v0"]
    simulations = [WalkerSimulation(robot) for _ in range(ants)]
    # About as strong as a new policy's actions, and held as long as its noise is.
    draws = np.random.default_rng(0).normal(0, 0.6, (250, ants, len(robot.gears)))
    actions = draws.clip(-1, 1).repeat(4, axis=0)
    gears = np.array(list(robot.gears.values()))
    episode = (actions * robot.power * gears).tolist()
    while True:
        for simulation in simulations:
            simulation.reset(None)
        for torques in episode:
            for simulation, forces in zip(simulations, torques, strict=True):
                bullet.setJointMotorControlArray(
                    simulation.body,
                    simulation.joints,
                    bullet.TORQUE_CONTROL,
                    forces=forces,
                    physicsClientId=simulation.client,
                )
                bullet.stepSimulation(simulation.client)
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
