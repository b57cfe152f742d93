"""Loading a user's algorithm and checking what it does. Every error names the user's file and line."""

import inspect
import numbers
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.policy.actor import Actor
from seedpod_core.policy.trained_policy import Policy
from seedpod_core.spec.suggestions import closest
from seedpod_trainer.environments.batch import Team
from seedpod_trainer.system.user_errors import import_plugin, is_users_file

_METHODS = {"policy": ("self",), "update": ("self", "trajectories", "step")}


class UserClass:
    """The class that `algorithm: module:Class` names, once it is known to have the right methods."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cls = _import_class(name)
        self._files = {_source_file(base) for base in self.cls.__mro__ if not base.__module__.startswith("seedpod_")}
        for method, parameters in _METHODS.items():
            self._check_method(method, parameters)

    def error(self, method: str | None, problem: str, kind: type[SeedpodError] = InputError) -> SeedpodError:
        """An error that points to the definition of `method`, or of the class."""
        defined = getattr(self.cls, method) if method else self.cls
        defined = inspect.unwrap(defined)
        if _source_file(defined) not in self._files:
            defined = self.cls
        try:
            place = f"{_source_file(defined)}, line {inspect.getsourcelines(defined)[1]}"
        except (OSError, TypeError):  # it was typed at a prompt
            place = self.cls.__module__
        return kind(f"algorithm: {self.name} ({place}): {problem}")

    @contextmanager
    def running(self, method: str) -> Iterator[None]:
        """Turn whatever `method` raises, `sys.exit` included, into an error that points to the line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            refuses_arguments = method == "__init__" and isinstance(error, ValueError | TypeError | AssertionError)
            kind = InputError if refuses_arguments or isinstance(error, InputError) else SeedpodError
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename in self._files or is_users_file(frame.filename)]
            problem = _describe(method, error, frames[frames.index(own[0]) :] if own else [])
            if not own:
                raise self.error(method, problem, kind) from error
            raise kind(f"algorithm: {self.name} ({own[-1].filename}, line {own[-1].lineno}): {problem}") from error

    def check_arguments(self, arguments: Mapping[str, Any]) -> None:
        signature = inspect.signature(self.cls)
        try:
            signature.bind("setup", **arguments)
        except TypeError as error:
            known = list(signature.parameters)[1:]
            guesses = [closest(key, known) for key in arguments if key not in known]
            hint = next((f" Did you mean {guess}?" for guess in guesses if guess), "")
            raise self.error(
                "__init__",
                f"it cannot be made from the setup and algorithmArgs: {error}.{hint} Its constructor takes "
                f"({', '.join(signature.parameters)}), and is called with (setup, **algorithmArgs).",
            ) from None

    def checked_rollout_steps(self, instance: object) -> int:
        steps = getattr(instance, "rollout_steps", None)
        if not isinstance(steps, numbers.Integral) or int(steps) < 1:
            raise self.error(None, f"rollout_steps must be a whole number from 1 up, not {steps!r}.")
        return int(steps)

    def checked_actor(self, policy: object, team: Team) -> Actor:
        advice = "Return a PolicyNetwork's epsilon_greedy(epsilon), softmax() or gaussian(std)."
        if not isinstance(policy, Policy):
            raise self.error("policy", f"policy returned {type(policy).__name__}, which is not a policy. {advice}")
        actor, *others = policy.snapshot.actors.values()
        design = actor.design
        fits_spaces = design.observations == team.observations and design.actions == team.actions
        if others or design.network.memory or not fits_spaces:
            raise self.error("policy", f"policy returned a policy for another task. {advice}")
        self.require_finite("the policy", list(actor.weights.values()))
        return actor

    def checked_metrics(self, metrics: object) -> dict[str, float]:
        if metrics is None:
            return {}
        if not isinstance(metrics, Mapping):
            raise self.error("update", f"update returned {type(metrics).__name__}. Return a dict of numbers, or None.")
        checked = {}
        for name, value in metrics.items():
            array = np.asarray(value) if hasattr(value, "shape") or isinstance(value, numbers.Real) else None
            if array is None or array.shape or array.dtype.kind not in "biuf":
                found = f"shape {array.shape}" if array is not None and array.shape else repr(value)
                raise self.error("update", f"the metric {name!r} must be one number, not {found}.")
            if np.isfinite(array):  # the mean of nothing is no reason to stop, and JSON has no NaN
                checked[str(name)] = float(array)
        return checked

    def require_finite(self, what: str, arrays: list[np.ndarray]) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            raise self.error(
                "update",
                f"the weights of {what} are not finite, so this update was not saved. "
                "Lower the learning rate, or look for a loss that is NaN.",
                SeedpodError,
            )

    def _check_method(self, method: str, parameters: tuple[str, ...]) -> None:
        wanted = f"{method}({', '.join(parameters)})"
        function = getattr(self.cls, method, None)
        if not callable(function) or getattr(function, "__isabstractmethod__", False):
            raise self.error(None, f"it lacks the method {wanted}.")
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            raise self.error(method, f"{method} must be callable as {wanted}.") from None


def _import_class(name: str) -> Any:
    cls = import_plugin(name, "algorithm")
    if not inspect.isclass(cls):
        raise InputError(f"algorithm: {name} ({_source_file(cls)}) is not a class. Name a seedpod.Algorithm.")
    return cls


def _source_file(defined: Any) -> str | None:
    try:
        return inspect.getfile(defined)
    except (OSError, TypeError):
        return None


def _describe(method: str, error: BaseException, frames: list[traceback.FrameSummary]) -> str:
    if isinstance(error, SeedpodError):
        return str(error)
    summary = f"{method} raised {type(error).__name__}: {error}"
    return "\n".join([summary, "".join(traceback.format_list(frames))]).rstrip()
