"""Stepping environments with a policy. Training, evaluation and rendering all use this one loop."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.collection.exploration import Exploration, log_probability
from seedpod_trainer.collection.trajectories import Rollout, Trajectories
from seedpod_trainer.collection.turns import MoveJoiner
from seedpod_trainer.environments.batch import Episode, Heartbeat, PolicyInput, StepResult, TeamBatch


class TeamStep(NamedTuple):
    """One step of one team: what its policy was given, what it chose, and what came of that."""

    policy_input: PolicyInput
    state: np.ndarray
    """The recurrent state before the step."""
    action: np.ndarray
    distribution: np.ndarray
    result: StepResult


class BatchCollector:
    """Steps a started batch with a snapshot's policies, and carries their recurrent state from call to call.

    With no `exploration`, actions are deterministic.
    """

    def __init__(
        self, batch: TeamBatch, heartbeat: Heartbeat, exploration: dict[str, Exploration] | None = None
    ) -> None:
        self.batch = batch
        self._heartbeat = heartbeat
        self._exploration = exploration
        self._states: dict[str, np.ndarray] = {}
        self._joiners = {name: MoveJoiner() for name in batch.teams if batch.takes_turns}
        self._simulation_seconds = 0.0

    def step(self, snapshot: Snapshot) -> dict[str, TeamStep]:
        """Choose every team's actions, and step the batch once."""
        self._heartbeat()
        decisions = {}
        env_actions = {}
        for name, policy_input in self.batch.inputs.items():
            actor = snapshot.actors[name]
            state = self._states.get(name)
            if state is None:
                state = actor.initial_state(len(policy_input.present))
            output, hidden, next_state = actor.forward(policy_input.observation, state, policy_input.mask)
            self._states[name] = next_state
            if self._exploration:
                action, distribution = self._exploration[name].sample(actor, output, hidden)
            else:
                action = actor.mode(output)
                distribution = output
            decisions[name] = (policy_input, state, action, distribution)
            env_actions[name] = actor.design.actions.decode(action)

        started = time.perf_counter()
        results = self.batch.step(env_actions)
        self._simulation_seconds += time.perf_counter() - started

        team_steps = {name: TeamStep(*decisions[name], result) for name, result in results.items()}
        for name, step in team_steps.items():
            if step.state.size:
                absent = ~step.policy_input.present
                self._states[name][absent] = step.state[absent]  # an agent that waits for its turn keeps its memory
                self._states[name][step.result.terminated | step.result.truncated] = 0
        return team_steps

    def play(self, snapshot: Snapshot) -> Iterator[None]:
        """Step a batch without auto-reset until its episodes are over. Yields before each step, for rendering."""
        while any(policy_input.present.any() for policy_input in self.batch.inputs.values()):
            yield
            self.step(snapshot)

    def take_episodes(self) -> list[Episode]:
        """The episodes that have finished since the last call."""
        episodes = self.batch.episodes
        self.batch.episodes = []
        return episodes

    def collect(self, snapshot: Snapshot, steps: int, sequence_length: int) -> Rollout:
        """Take `steps` steps. The recurrent state is kept once for every `sequence_length` of them."""
        started = time.perf_counter()
        self._simulation_seconds = 0.0
        history = [self.step(snapshot) for _ in range(steps)]
        trajectories = {}
        for name, next_input in self.batch.inputs.items():
            team_steps = [step[name] for step in history]
            stacked = _stack_steps(snapshot.actors[name].design, team_steps, next_input)
            if name in self._joiners:
                stacked = self._joiners[name].join(stacked, next_input.present)
            trajectories[name] = replace(stacked, state=stacked.state[::sequence_length].copy())
        elapsed = time.perf_counter() - started
        seconds = {"simulate": self._simulation_seconds, "act": elapsed - self._simulation_seconds}
        return Rollout(snapshot.step, trajectories, self.take_episodes(), seconds)


def _stack_steps(design: PolicyDesign, steps: Sequence[TeamStep], next_input: PolicyInput) -> Trajectories:
    """One team's steps as arrays over time. `next_input` gives the observation after the last step."""
    inputs, states, actions, distributions, results = zip(*steps, strict=True)
    action = np.array(actions)
    distribution = np.array(distributions)
    if next_input.mask is None:
        mask = next_mask = np.zeros((*action.shape[:2], 0), bool)
    else:
        masks = np.array([each.mask for each in (*inputs, next_input)])
        mask = masks[:-1]
        next_mask = masks[1:].copy()
        for row, result in zip(next_mask, results, strict=True):
            if result.final:
                row[result.truncated] = True if result.final_mask is None else result.final_mask

    observation = {}
    final = {}
    terminal = {}
    for part, last in next_input.observation.items():
        observation[part] = np.array([each.observation[part] for each in (*inputs, next_input)])
        no_rows = last[:0]  # gives the shape and type when no episode ended
        final[part] = np.concatenate([no_rows, *(result.final[part] for result in results if result.final)])
        terminal[part] = np.concatenate([no_rows, *(result.terminal[part] for result in results if result.terminal)])

    return Trajectories(
        observation=observation,
        action=action,
        log_probability=log_probability(design, distribution, action),
        distribution=distribution,
        mask=mask,
        reward=np.array([result.reward for result in results], np.float64),
        terminated=np.array([result.terminated for result in results]),
        truncated=np.array([result.truncated for result in results]),
        valid=np.array([each.present for each in inputs]),
        state=np.array(states),
        final=final,
        terminal=terminal,
        next_mask=next_mask,
    )
