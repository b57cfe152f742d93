"""The checks behind `seedpod check`. They share one instance of the environment, made as the trainer makes it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from gymnasium.vector import VectorEnv

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.observations import MASK_KEY
from seedpod_core.spec.train import TrainSpec
from seedpod_trainer.environments.encoding_loss import EncodingLossDetector
from seedpod_trainer.environments.errors import reporting_environment_errors
from seedpod_trainer.environments.factory import ONE_INSTANCE_ADVICE, check_opponent, make_instance
from seedpod_trainer.environments.frames import UnusableFrameError, rgb_frames
from seedpod_trainer.environments.global_streams import global_generators_restored
from seedpod_trainer.environments.parallel_api import has_time_limit, wrapper_chain
from seedpod_trainer.environments.teams import form_teams
from seedpod_trainer.environments.turn_adapter import TurnAdapter
from seedpod_trainer.evaluation.copies_check import check_copies
from seedpod_trainer.evaluation.random_play import RandomPlayer, all_close
from seedpod_trainer.system.streams import stdout_reserved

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
    with stdout_reserved(), global_generators_restored():
        # An environment that cannot even be made is an error, not a finding.
        with reporting_environment_errors(spec.task), _open_env(spec) as env:
            check_opponent(spec.task, spec.evaluation.opponent, isinstance(env, TurnAdapter))
            has_copies = any(isinstance(layer, VectorEnv) for layer in wrapper_chain(env))
            spaces = _run_check("spaces", spec, partial(_check_spaces, spec, env))
            if spaces.status == "failed":
                later = ("seeding", "instances", "speed", "rendering")
                skipped = [Finding(name, "skipped", "the spaces come first") for name in later]
                return CheckReport(spec.task, [spaces, *skipped])
            seeding = _run_check("seeding", spec, partial(_check_seeding, env))
            speed = _run_check("speed", spec, partial(_check_speed, spec, env))
            # Last, as a second instance may break the first.
            instances = _run_check("instances", spec, partial(_check_instances, spec, env))
        copies = [_run_check("copies", spec, partial(check_copies, spec))] if has_copies else []
        rendering = _run_check("rendering", spec, partial(_check_rendering, spec))
    return CheckReport(spec.task, [spaces, seeding, instances, *copies, speed, rendering])


def _run_check(name: str, spec: TrainSpec, check: Callable[[], _StatusAndDetail]) -> Finding:
    try:
        with reporting_environment_errors(spec.task):
            status, detail = check()
    except SeedpodError as error:
        status = "warning" if name == "rendering" else "failed"  # a task that cannot render can still train
        detail = str(error)
    return Finding(name, status, detail)


@contextmanager
def _open_env(spec: TrainSpec, render_mode: str | None = None) -> Iterator[Any]:
    env, _ = make_instance(spec.task, spec.environment, 0, render_mode)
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


def _check_spaces(spec: TrainSpec, env: Any) -> _StatusAndDetail:
    """Observations must fit their spaces, and each reward must be one finite number."""
    teams = form_teams(env, spec.environment).values()
    layouts = {agent: team.observations for team in teams for agent in team.agents}
    detectors = {agent: EncodingLossDetector(layout) for agent, layout in layouts.items()}
    player = RandomPlayer(env, seed=0)
    first_out_of_bounds = None
    warnings = []
    for step in _play_briefly(player, _SPACES_STEPS):
        for agent, observation in player.observations.items():
            try:
                layouts[str(agent)].encode([observation])
            except ValueError as error:
                return "failed", f"at step {step}, {error}"
            warnings += detectors[str(agent)].inspect([observation])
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
        warnings.insert(0, f"the observation at step {first_out_of_bounds} is outside its space's bounds")
    if warnings:
        return "warning", "; ".join([spaces, *dict.fromkeys(warnings)])
    if others:
        turns = " that take turns" if isinstance(env, TurnAdapter) else ""
        return "ok", f"{len(others) + 1} agents{turns}; the first {spaces}"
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
    before_each()
    player = RandomPlayer(env, seed)
    trace = [player.last_result()]
    for _ in range(_TRACE_STEPS):
        before_each()
        player.step()
        trace.append(player.last_result())
    return trace


def _check_seeding(env: Any) -> _StatusAndDetail:
    """The same seed should give the same episode, and another seed another."""
    first = _record_trace(env, seed=1)
    other = _record_trace(env, seed=2)
    again = _record_trace(env, seed=1)
    if not all_close(first, again):
        step = list(map(all_close, first, again)).index(False)
        return "warning", (
            f"the same seed and actions gave different results at step {step}, so runs and scores may not repeat. "
            "Call super().reset(seed=seed), draw from self.np_random, and let reset() restore all state"
        )
    if isinstance(env, TurnAdapter):  # many games have no chance in them, and the opponent varies their episodes
        return "ok", "the same seed and moves give the same game"
    if all_close(first, other):
        return "warning", "different seeds gave the same episode, so every evaluation episode will be alike"
    return "ok", "the same seed gives the same episode, and another seed another"


def _check_instances(spec: TrainSpec, env: Any) -> _StatusAndDetail:
    """If a process is to hold several instances, one must behave the same whether or not a second is being stepped."""
    # The default number of workers is not relied on: it is that of whichever machine trains.
    if spec.workers != 0 and spec.environment.count <= (spec.workers or 1):
        return "ok", "each worker will hold one instance, so a second is not tried"
    alone = _record_trace(env, seed=1)
    repeats = all_close(alone, _record_trace(env, seed=1))
    with ExitStack() as stack:
        try:
            neighbour = RandomPlayer(stack.enter_context(_open_env(spec)), seed=2)
        except (Exception, SystemExit) as error:
            status: Status = "failed" if spec.environment.count > 1 else "warning"
            return status, f"a second instance raised {type(error).__name__}: {error}. {ONE_INSTANCE_ADVICE}"
        if not repeats:
            return "skipped", "one instance does not repeat itself, so a second one's effect cannot be seen"
        advice = (
            "They share state, most likely PyBullet's global client. "
            "Give each its own: pybullet_utils.bullet_client.BulletClient(pybullet.DIRECT). "
            "Or set workers and environment.count to the same number"
        )
        try:
            undisturbed = all_close(alone, _record_trace(env, 1, neighbour.step))
        except Exception as error:
            return "failed", f"with two instances in one process: {type(error).__name__}: {error}. {advice}"
        if not undisturbed:
            return "failed", f"stepping a second instance changed the first one's episode. {advice}"
        if not all_close(alone, _record_trace(neighbour.env, seed=1)):
            return "warning", (
                "two instances gave different episodes for the same seed, so runs and scores may not repeat. "
                "Draw what is random in reset(), from self.np_random"
            )
    return "ok", "two instances in one process leave each other alone"


def _check_speed(spec: TrainSpec, env: Any) -> _StatusAndDetail:
    """Measure steps per second, and warn of a slow environment or of episodes that do not end."""
    player = RandomPlayer(env, seed=0)
    started = time.perf_counter()
    steps = sum(1 for _ in _play_briefly(player, _SPEED_STEPS))
    rate = steps / (time.perf_counter() - started)
    detail = f"{rate:,.0f} steps/s on one core, under random actions"
    if player.episode_lengths:
        detail += f"; an episode lasts {np.mean(player.episode_lengths):,.0f} steps"
    elif not (spec.environment.max_episode_steps or has_time_limit(env)):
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
            frame = rgb_frames(spec.task, env.render())[0]
    except UnusableFrameError as error:
        return "warning", f"render() gave {error.gave}. {advice}"
    except (NotImplementedError, InputError):
        return "warning", f"render() gave no picture. {advice}"
    return "ok", f"{frame.shape[1]} x {frame.shape[0]} pixels"
