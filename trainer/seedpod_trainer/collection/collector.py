"""The one pathway by which a policy meets environments, for training, evaluation and rendering alike."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seedpod_core.policy.actor import PolicyDesign
from seedpod_core.policy.snapshot import Snapshot
from seedpod_trainer.collection.exploration import Exploration, log_probability
from seedpod_trainer.collection.trajectories import Rollout, Trajectories
from seedpod_trainer.environments.batch import Batch, Episode, Feedback, Heartbeat, View


class Move(NamedTuple):
    """One step of one team."""

    view: View
    state: np.ndarray
    action: np.ndarray
    distribution: np.ndarray
    feedback: Feedback


class Collector:
    """Steps a started batch with a snapshot, and carries the policies' memory from call to call.

    With no `exploration`, actions are deterministic.
    """

    def __init__(self, batch: Batch, heartbeat: Heartbeat, exploration: dict[str, Exploration] | None = None) -> None:
        self.batch, self._heartbeat, self._exploration = batch, heartbeat, exploration
        self._states: dict[str, np.ndarray] = {}
        self._simulating = 0.0

    def step(self, snapshot: Snapshot) -> dict[str, Move]:
        self._heartbeat()
        chosen, actions = {}, {}
        for name, view in self.batch.views.items():
            actor = snapshot.actors[name]
            state = self._states[name] if name in self._states else actor.initial_state(len(view.present))
            output, hidden, self._states[name] = actor.forward(view.observation, state, view.mask)
            if self._exploration:
                action, distribution = self._exploration[name].sample(actor, output, hidden)
            else:
                action, distribution = actor.likeliest(output), output
            chosen[name] = view, state, action, distribution
            actions[name] = actor.design.actions.decode(action)
        began = time.perf_counter()
        feedbacks = self.batch.step(actions)
        self._simulating += time.perf_counter() - began
        moves = {name: Move(*chosen[name], feedback) for name, feedback in feedbacks.items()}
        for name, move in moves.items():
            if move.state.size:
                self._states[name][move.feedback.terminated | move.feedback.truncated | ~move.view.present] = 0
        return moves

    def play(self, snapshot: Snapshot) -> Iterator[None]:
        """Step a batch that does not repeat until its episodes are over, pausing before each step."""
        while any(view.present.any() for view in self.batch.views.values()):
            yield
            self.step(snapshot)

    def take_episodes(self) -> list[Episode]:
        """Those that have finished since the last call."""
        episodes, self.batch.episodes = self.batch.episodes, []
        return episodes

    def collect(self, snapshot: Snapshot, steps: int, sequence_length: int) -> Rollout:
        began, self._simulating = time.perf_counter(), 0.0
        history = [self.step(snapshot) for _ in range(steps)]
        trajectories = {
            name: _assemble(snapshot.actors[name].design, [moves[name] for moves in history], last, sequence_length)
            for name, last in self.batch.views.items()
        }
        seconds = {"simulate": self._simulating, "act": time.perf_counter() - began - self._simulating}
        return Rollout(snapshot.step, trajectories, self.take_episodes(), seconds)


def _assemble(design: PolicyDesign, moves: Sequence[Move], last: View, sequence_length: int) -> Trajectories:
    views, states, actions, distributions, feedbacks = zip(*moves, strict=True)
    action, distribution = np.array(actions), np.array(distributions)
    finals = [feedback.final for feedback in feedbacks if feedback.final]
    parts = last.observation
    return Trajectories(
        observation={part: np.array([view.observation[part] for view in (*views, last)]) for part in parts},
        action=action,
        log_probability=log_probability(design, distribution, action),
        distribution=distribution,
        mask=np.zeros((*action.shape[:2], 0), bool) if last.mask is None else np.array([view.mask for view in views]),
        reward=np.array([feedback.reward for feedback in feedbacks], np.float64),
        terminated=np.array([feedback.terminated for feedback in feedbacks]),
        truncated=np.array([feedback.truncated for feedback in feedbacks]),
        valid=np.array([view.present for view in views]),
        state=np.array(states[::sequence_length]),
        final={part: np.concatenate([empty[:0], *(final[part] for final in finals)]) for part, empty in parts.items()},
    )
