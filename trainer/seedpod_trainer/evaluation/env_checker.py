"""The checks behind `seedpod check`. Each gets new instances of the environment, made as the trainer makes them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.observations import MASK_KEY
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.parallel_api import make_parallel_env, time_limit_wrappers
from seedpod_trainer.environments.teams import form_teams
from seedpod_trainer.evaluation.random_play import RandomPlayer, all_close, seed_global_generators
from seedpod_trainer.system.streams import stdout_reserved
from seedpod_trainer.tasks.client_output import without_argv_lines

Status = Literal["ok", "warning", "failed", "skipped"]
_StatusAndDetail = tuple[Status, str]
_TRACE_STEPS = 20
_SPACES_STEPS = 300
_BOUNDS_TOLERANCE = 1e-5
_SPEED_STEPS = 20_000
_PLAY_SECONDS = 1.5
_SLOW_STEPS_PER_SECOND = 200


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class CheckReport:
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
        verdict = "fit" if self.fit else "not fit"
        return "\n".join([*lines, f"{self.task} is {verdict} to train."])


def check_environment(spec: TrainSpec) -> CheckReport:
    """Run every check. Raises InputError if the task is not found or refuses its arguments; all else is a finding."""
    findings: list[Finding] = []
    with stdout_reserved():
        with reporting_environment_errors(spec.task), _open_env(spec):
            pass  # an environment that cannot even be made is an error, not a finding
        spaces_failed = False
        for name in _CHECKS:
            finding = Finding(name, "skipped", "the spaces come first") if spaces_failed else _run_check(name, spec)
            findings.append(finding)
            if name == "spaces":
                spaces_failed = finding.status == "failed"
    return CheckReport(spec.task, findings)


def _run_check(name: str, spec: TrainSpec) -> Finding:
    try:
        with reporting_environment_errors(spec.task), without_argv_lines():
            status, detail = _CHECKS[name](spec)
    except SeedpodError as error:
        status = "warning" if name == "rendering" else "failed"  # a task that cannot render can still train
        detail = str(error)
    return Finding(name, status, detail)


@contextmanager
def _open_env(spec: TrainSpec, render_mode: str | None = None) -> Iterator[Any]:
    env = make_parallel_env(spec.task, spec.environment, render_mode)
    try:
        yield env
    finally:
        with suppress(Exception):  # instances that share a client fail to close twice, which `instances` reports
            env.close()


def _play_briefly(player: RandomPlayer, max_steps: int) -> Iterator[int]:
    """Yield each step's number, and then take that step. A slow environment is stopped early."""
    deadline = time.perf_counter() + _PLAY_SECONDS
    for step in range(max_steps):
        yield step
        player.step()
        if step >= _TRACE_STEPS and time.perf_counter() > deadline:
            return


def _check_spaces(spec: TrainSpec) -> _StatusAndDetail:
    """Observations must fit their spaces, and each reward must be one finite number."""
    with _open_env(spec) as env:
        teams = form_teams(env, spec.environment).values()
        layouts = {agent: team.observations for team in teams for agent in team.agents}
        player = RandomPlayer(env, seed=0)
        first_out_of_bounds = None
        for step in _play_briefly(player, _SPACES_STEPS):
            for agent, observation in player.observations.items():
                try:
                    layouts[str(agent)].encode([observation])
                except ValueError as error:
                    return "failed", f"at step {step}, {error}"
                if first_out_of_bounds is None and not _within_bounds(env.observation_space(agent), observation):
                    first_out_of_bounds = step
            for reward in player.rewards.values():
                if np.size(reward) != 1 or not np.isfinite(reward).all():
                    return "failed", f"at step {step}, the reward is {reward!r}, not one finite number"
        first, *others = env.possible_agents
        observes = _describe_space(env.observation_space(first))
        acts_in = _describe_space(env.action_space(first))
    spaces = f"observes {observes}, acts in {acts_in}"
    if first_out_of_bounds is not None:
        return "warning", f"{spaces}; the observation at step {first_out_of_bounds} is outside its space's bounds"
    if others:
        return "ok", f"{len(others) + 1} agents; the first {spaces}"
    return "ok", spaces


def _within_bounds(space: Any, value: Any) -> bool:
    """Unlike `contains`, this lets float64 values pass for a float32 space: the trainer converts them."""
    inner = getattr(space, "spaces", None)
    if inner is not None:
        keys = inner if isinstance(inner, dict) else range(len(inner))
        return all(_within_bounds(inner[key], value[key]) for key in keys if key != MASK_KEY)
    if not hasattr(space, "low"):
        return True
    above_low = space.low - _BOUNDS_TOLERANCE <= value
    below_high = value <= space.high + _BOUNDS_TOLERANCE
    return bool(np.all(above_low & below_high))


def _describe_space(space: Any) -> str:
    """A space in few words: of a Box, only the shape."""
    inner = getattr(space, "spaces", None)
    if isinstance(inner, dict):
        return "{" + ", ".join(f"{key}: {_describe_space(each)}" for key, each in inner.items()) + "}"
    if inner is not None:
        return "(" + ", ".join(map(_describe_space, inner)) + ")"
    return f"Box{list(space.shape)}" if hasattr(space, "low") else str(space)


def _record_trace(env: Any, seed: int, before_each: Callable[[], object] = lambda: None) -> list[Any]:
    """The observations and rewards of a few random steps. `before_each` is called before the reset and each step."""
    # PyBullet's public tasks build their scene in the first reset, which therefore differs a little from the rest.
    env.reset(seed=0)
    before_each()
    player = RandomPlayer(env, seed)
    trace = [player.last_result()]
    for _ in range(_TRACE_STEPS):
        before_each()
        player.step()
        trace.append(player.last_result())
    return trace


def _check_seeding(spec: TrainSpec) -> _StatusAndDetail:
    """The same seed must give the same episode, and another seed should give another."""
    with _open_env(spec) as env:
        first = _record_trace(env, seed=1)
        other = _record_trace(env, seed=2)
        again = _record_trace(env, seed=1)
    if not all_close(first, again):
        step = list(map(all_close, first, again)).index(False)
        return "failed", (
            f"the same seed and actions gave different results at step {step}, so no run or score could be repeated. "
            "Call super().reset(seed=seed), draw from self.np_random alone, and let reset() restore all state"
        )
    if all_close(first, other):
        return "warning", "different seeds gave the same episode, so every evaluation episode will be alike"
    return "ok", "the same seed gives the same episode, and another seed another"


def _check_instances(spec: TrainSpec) -> _StatusAndDetail:
    """An instance must behave the same whether or not a second is being stepped."""

    def reseed() -> None:
        seed_global_generators(0)  # drawing from these is for the seeding check to report

    with _open_env(spec) as env:
        alone = _record_trace(env, 1, reseed)
        again = _record_trace(env, 1, reseed)
        if not all_close(alone, again):
            return "skipped", "one instance does not repeat itself, so a second one's effect cannot be seen"
        with _open_env(spec) as second:
            neighbour = RandomPlayer(second, seed=2)

            def disturb() -> None:
                neighbour.step()
                reseed()

            advice = (
                "They share state, most likely PyBullet's global client. "
                "Give each its own: pybullet_utils.bullet_client.BulletClient(pybullet.DIRECT)"
            )
            try:
                undisturbed = all_close(alone, _record_trace(env, 1, disturb))
            except Exception as error:
                return "failed", f"with two instances in one process: {type(error).__name__}: {error}. {advice}"
    if not undisturbed:
        return "failed", f"stepping a second instance changed the first one's episode. {advice}"
    return "ok", "two instances in one process leave each other alone"


def _check_speed(spec: TrainSpec) -> _StatusAndDetail:
    """Measure steps per second, and warn of a slow environment or of episodes that do not end."""
    with _open_env(spec) as env:
        player = RandomPlayer(env, seed=0)
        started = time.perf_counter()
        steps = sum(1 for _ in _play_briefly(player, _SPEED_STEPS))
        rate = steps / (time.perf_counter() - started)
        has_time_limit = spec.environment.max_episode_steps or time_limit_wrappers(env)
    detail = f"{rate:,.0f} steps/s on one core, under random actions"
    if player.episode_lengths:
        detail += f"; an episode lasts {np.mean(player.episode_lengths):,.0f} steps"
    elif not has_time_limit:
        return "warning", f"{detail}; no episode ended. If none ever does, set environment.maxEpisodeSteps"
    if rate < _SLOW_STEPS_PER_SECOND:
        return "warning", f"{detail}; {spec.steps:,} steps will take {spec.steps / rate / 3600:.1f} core-hours"
    return "ok", detail


def _check_rendering(spec: TrainSpec) -> _StatusAndDetail:
    """`render()` should give an image that a video can be made of."""
    advice = (
        "It will train, but make no videos. Under render_mode='rgb_array', return a uint8 array of height x width x 3"
    )
    try:
        with _open_env(spec, "rgb_array") as env:
            RandomPlayer(env, seed=0).step()
            frame = env.render()
    except (NotImplementedError, InputError):
        frame = None
    if not isinstance(frame, np.ndarray):
        return "warning", f"render() gave no picture. {advice}"
    if frame.ndim != 3 or frame.shape[2] not in (3, 4) or frame.dtype != np.uint8:
        return "warning", f"render() gave {frame.dtype} of shape {frame.shape}. {advice}"
    return "ok", f"{frame.shape[1]} x {frame.shape[0]} pixels"


_CHECKS: dict[str, Callable[[TrainSpec], _StatusAndDetail]] = {
    "spaces": _check_spaces,
    "seeding": _check_seeding,
    "instances": _check_instances,
    "speed": _check_speed,
    "rendering": _check_rendering,
}
