"""Is an environment fit to train? Each check gets instances of its own, made as the trainer makes them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.observations import MASK_KEY
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.environments.errors import blamed_on
from seedpod_trainer.environments.parallel_api import make_world, time_limits
from seedpod_trainer.environments.teams import form_teams
from seedpod_trainer.evaluation.random_play import RandomPlayer, same, seed_global_generators
from seedpod_trainer.system.streams import stdout_reserved

Status = Literal["ok", "warning", "failed", "skipped"]
_Verdict = tuple[Status, str]
_TRACE_STEPS = 20
_MOST_STEPS = 20_000
_PLAY_SECONDS = 1.5
_SLOW = 200


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Fitness:
    """What the checks found. A task is `fit` unless one of them failed."""

    task: str
    findings: list[Finding]

    @property
    def fit(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)

    def plain(self) -> dict[str, Any]:
        return {"task": self.task, "fit": self.fit, "checks": [asdict(finding) for finding in self.findings]}

    def __repr__(self) -> str:
        lines = [f"{finding.status:<8} {finding.name:<10} {finding.detail}" for finding in self.findings]
        return "\n".join([*lines, f"{self.task} is {'fit' if self.fit else 'not fit'} to train."])


def check_fitness(spec: TrainSpec) -> Fitness:
    """Raises InputError if the task cannot be found or refuses its arguments. All else is a finding."""
    findings: list[Finding] = []
    with stdout_reserved():
        with blamed_on(spec.task), _opened(spec):
            pass
        for name, check in _CHECKS.items():
            if findings and findings[0].status == "failed":
                findings.append(Finding(name, "skipped", "the spaces come first"))
                continue
            try:
                with blamed_on(spec.task):
                    findings.append(Finding(name, *check(spec)))
            except SeedpodError as error:
                findings.append(Finding(name, "warning" if name == "rendering" else "failed", str(error)))
    return Fitness(spec.task, findings)


@contextmanager
def _opened(spec: TrainSpec, render_mode: str | None = None) -> Iterator[Any]:
    world = make_world(spec.task, spec.environment, render_mode)
    try:
        yield world
    finally:
        with suppress(Exception):  # instances that share a client fail to close twice, which `instances` reports
            world.close()


def _play(player: RandomPlayer, most_steps: int) -> Iterator[int]:
    deadline = time.perf_counter() + _PLAY_SECONDS
    for step in range(most_steps):
        yield step
        player.step()
        if step >= _TRACE_STEPS and time.perf_counter() > deadline:
            return


def _spaces(spec: TrainSpec) -> _Verdict:
    with _opened(spec) as world:
        layouts = {
            agent: team.observations for team in form_teams(world, spec.environment).values() for agent in team.agents
        }
        player, outside = RandomPlayer(world, seed=0), None
        for step in _play(player, 300):
            for agent, observation in player.observations.items():
                try:
                    layouts[str(agent)].encode([observation])
                except ValueError as error:
                    return "failed", f"at step {step}, {error}"
                if outside is None and not _within(world.observation_space(agent), observation):
                    outside = step
            for reward in player.rewards.values():
                if np.size(reward) != 1 or not np.isfinite(reward).all():
                    return "failed", f"at step {step}, the reward is {reward!r}, not one finite number"
        first, *others = world.possible_agents
        spaces = f"observes {_brief(world.observation_space(first))}, acts in {_brief(world.action_space(first))}"
    if outside is not None:
        return "warning", f"{spaces}; the observation at step {outside} is outside its space's bounds"
    return "ok", f"{len(others) + 1} agents; the first {spaces}" if others else spaces


def _within(space: Any, value: Any) -> bool:
    """Unlike `contains`, this lets float64 values pass for a float32 space: the trainer converts them."""
    inner = getattr(space, "spaces", None)
    if inner is not None:
        keys = inner if isinstance(inner, dict) else range(len(inner))
        return all(_within(inner[key], value[key]) for key in keys if key != MASK_KEY)
    return not hasattr(space, "low") or bool(np.all((space.low - 1e-5 <= value) & (value <= space.high + 1e-5)))


def _brief(space: Any) -> str:
    inner = getattr(space, "spaces", None)
    if isinstance(inner, dict):
        return "{" + ", ".join(f"{key}: {_brief(each)}" for key, each in inner.items()) + "}"
    if inner is not None:
        return "(" + ", ".join(map(_brief, inner)) + ")"
    return f"Box{list(space.shape)}" if hasattr(space, "low") else str(space)


def _trace(world: Any, seed: int, before_each: Callable[[], object] = lambda: None) -> list[Any]:
    # PyBullet's public tasks build their world in the first reset, which therefore differs a little from the rest.
    world.reset(seed=0)
    before_each()
    player = RandomPlayer(world, seed)
    moments = [player.moment()]
    for _ in range(_TRACE_STEPS):
        before_each()
        player.step()
        moments.append(player.moment())
    return moments


def _seeding(spec: TrainSpec) -> _Verdict:
    with _opened(spec) as world:
        first, other, again = (_trace(world, seed) for seed in (1, 2, 1))
    if not same(first, again):
        step = list(map(same, first, again)).index(False)
        return "failed", (
            f"the same seed and actions gave different results at step {step}, so no run or score could be repeated. "
            "Call super().reset(seed=seed), draw from self.np_random alone, and let reset() restore all state"
        )
    if same(first, other):
        return "warning", "different seeds gave the same episode, so every evaluation episode will be alike"
    return "ok", "the same seed gives the same episode, and another seed another"


def _instances(spec: TrainSpec) -> _Verdict:
    """An instance must behave the same whether or not a second is at work. Global generators are held still."""
    with _opened(spec) as world:
        alone, again = (_trace(world, 1, lambda: seed_global_generators(0)) for _ in range(2))
        if not same(alone, again):
            return "skipped", "one instance does not repeat itself, so a second one's effect cannot be seen"
        with _opened(spec) as second:
            neighbour = RandomPlayer(second, seed=2)

            def disturb() -> None:
                neighbour.step()
                seed_global_generators(0)

            advice = (
                "They share state, most likely PyBullet's global client. "
                "Give each its own: pybullet_utils.bullet_client.BulletClient(pybullet.DIRECT)"
            )
            try:
                undisturbed = same(alone, _trace(world, 1, disturb))
            except Exception as error:
                return "failed", f"with two instances in one process: {type(error).__name__}: {error}. {advice}"
    if not undisturbed:
        return "failed", f"stepping a second instance changed the first one's episode. {advice}"
    return "ok", "two instances in one process leave each other alone"


def _speed(spec: TrainSpec) -> _Verdict:
    with _opened(spec) as world:
        player = RandomPlayer(world, seed=0)
        started = time.perf_counter()
        rate = sum(1 for _ in _play(player, _MOST_STEPS)) / (time.perf_counter() - started)
        limited = spec.environment.max_episode_steps or time_limits(world)
    detail = f"{rate:,.0f} steps/s on one core, under random actions"
    if player.episode_lengths:
        detail += f"; an episode lasts {np.mean(player.episode_lengths):,.0f} steps"
    elif not limited:
        return "warning", f"{detail}; no episode ended. If none ever does, set environment.maxEpisodeSteps"
    if rate < _SLOW:
        return "warning", f"{detail}; {spec.steps:,} steps will take {spec.steps / rate / 3600:.1f} core-hours"
    return "ok", detail


def _rendering(spec: TrainSpec) -> _Verdict:
    advice = (
        "It will train, but make no videos. Under render_mode='rgb_array', return a uint8 array of height x width x 3"
    )
    try:
        with _opened(spec, "rgb_array") as world:
            RandomPlayer(world, seed=0).step()
            frame = world.render()
    except (NotImplementedError, InputError):
        frame = None
    if not isinstance(frame, np.ndarray):
        return "warning", f"render() gave no picture. {advice}"
    if frame.ndim != 3 or frame.shape[2] not in (3, 4) or frame.dtype != np.uint8:
        return "warning", f"render() gave {frame.dtype} of shape {frame.shape}. {advice}"
    return "ok", f"{frame.shape[1]} x {frame.shape[0]} pixels"


_CHECKS: dict[str, Callable[[TrainSpec], _Verdict]] = {
    "spaces": _spaces,
    "seeding": _seeding,
    "instances": _instances,
    "speed": _speed,
    "rendering": _rendering,
}
