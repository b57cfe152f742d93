"""Unitree's A1 learns to trot at a commanded velocity, under random friction, payloads and pushes.

    seedpod train examples/quadruped.yaml --out runs/quadruped

docs/robots.md explains it step by step.
"""

import numpy as np
from gymnasium.spaces import Box

import seedpod
from seedpod.bullet import Robots, RobotState, asset

FEET = ["FR_lower", "FL_lower", "RR_lower", "RL_lower"]
STANDING = np.tile([0.0, 0.8, -1.6], 4)  # each leg's hip, thigh and knee, in radians
REACH = np.tile([0.2, 0.4, 0.3], 4)  # how far from that an action of 1 asks a joint to go
LIFT = np.array([0.0, 0.25, -0.5])  # folds a leg, which raises its foot by about 7 cm
HEIGHT = 0.29
TROT_STEPS = 20  # for one stride
TROT_PHASES = np.array([0, np.pi, np.pi, 0])  # diagonal legs move together
LOWEST_COMMAND = (-0.6, -0.4, -0.8)  # forwards and sideways in m/s, and turning in rad/s
HIGHEST_COMMAND = (1.2, 0.4, 0.8)
COMMAND_STEPS = 250
PUSH_STEPS = 120


def swing(steps: np.ndarray) -> np.ndarray:
    """[robots, legs]: the trot's clock. A foot should be in the air while this is positive."""
    return np.sin(2 * np.pi * steps[:, None] / TROT_STEPS + TROT_PHASES)


def joint_targets(actions: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Stepping on the spot, plus the policy's offsets. Without the stepping, it would settle for standing still."""
    lifts = np.maximum(swing(steps), 0)[..., None] * LIFT
    return STANDING + lifts.reshape(-1, 12) + REACH * actions


class Quadruped(seedpod.Batch):
    observation_space = Box(-np.inf, np.inf, (50,), np.float32)
    action_space = Box(-1, 1, (12,), np.float32)
    max_episode_steps = 500
    fps = 50

    def __init__(self, num_envs: int, push_speed: float = 0.5) -> None:
        self.robots = Robots(asset("a1/a1.urdf"), num_envs, step_seconds=1 / self.fps)
        self.push_speed = push_speed
        self.generators = [np.random.default_rng()] * num_envs
        self.steps = np.zeros(num_envs, int)
        self.commands = np.zeros((num_envs, 3))
        self.last_actions = np.zeros((num_envs, 12))
        self.total_errors = np.zeros(num_envs)

    def reset(self, index: int, seed: int) -> np.ndarray:
        rng = self.generators[index] = np.random.default_rng(seed)
        angles = STANDING + rng.uniform(-0.1, 0.1, 12)
        friction, payload = rng.uniform(0.4, 1.2), rng.uniform(-1, 3)
        self.robots.reset(index, (0, 0, HEIGHT + 0.03), angles, friction=friction, payload=payload)
        self.commands[index] = rng.uniform(LOWEST_COMMAND, HIGHEST_COMMAND)
        self.steps[index] = 0
        self.last_actions[index] = 0
        self.total_errors[index] = 0
        return self.observe(self.robots.read([index]), [index])[0]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        self.robots.step_to(joint_targets(actions, self.steps))
        self.steps += 1
        state = self.robots.read()
        error = np.linalg.norm(state.velocity[:, :2] - self.commands[:, :2], axis=1)
        fell = (state.position[:, 2] < 0.15) | (state.rotation[:, 2, 2] < 0.5)
        rewards = self.reward(state, actions, error)

        self.last_actions[:] = actions
        self.total_errors += error
        for index in np.flatnonzero(self.steps % COMMAND_STEPS == 0):
            self.commands[index] = self.generators[index].uniform(LOWEST_COMMAND, HIGHEST_COMMAND)
        for index in np.flatnonzero(self.steps % PUSH_STEPS == 0):
            self.robots.push(index, self.push_speed * self.generators[index].uniform((-1, -1, 0), (1, 1, 0)))
        info = {"speed_error": self.total_errors / self.steps, "fell": fell}
        return self.observe(state, slice(None)), rewards, fell, info

    def reward(self, state: RobotState, actions: np.ndarray, error: np.ndarray) -> np.ndarray:
        turning_error = state.angular_velocity[:, 2] - self.commands[:, 2]
        should_stand = swing(self.steps - 2) <= 0  # the servos lag by two steps
        gains = (
            np.exp(-(error**2) / 0.25)
            + np.maximum(1.5 - error, 0)  # this still has a slope where the first term is flat
            + 0.5 * np.exp(-(turning_error**2) / 0.25)
            + 0.5 * np.mean(self.robots.touching(FEET) == should_stand, axis=1)
        )
        costs = (
            0.5 * state.velocity[:, 2] ** 2  # bouncing
            + 0.02 * np.sum(state.angular_velocity[:, :2] ** 2, axis=1)  # rocking
            + 3 * np.sum(state.rotation[:, 2, :2] ** 2, axis=1)  # leaning
            + 30 * (state.position[:, 2] - HEIGHT) ** 2  # crouching
            + 0.01 * np.sum((actions - self.last_actions) ** 2, axis=1)  # jerking
        )
        return np.maximum(gains - costs, 0)  # if a step could cost more than it gains, falling would pay

    def observe(self, state: RobotState, rows: slice | list[int]) -> np.ndarray:
        phase = 2 * np.pi * self.steps[rows, None] / TROT_STEPS
        up = state.rotation[:, 2]
        senses = [state.velocity, state.angular_velocity, up, state.angles - STANDING, state.speeds]
        orders = [self.commands[rows], self.last_actions[rows], np.sin(phase), np.cos(phase)]
        return np.concatenate(senses + orders, axis=1, dtype=np.float32)

    def render(self, index: int) -> np.ndarray:
        return self.robots.render(index)

    def close(self) -> None:
        self.robots.close()
