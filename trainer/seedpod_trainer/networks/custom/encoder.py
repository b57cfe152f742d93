"""Calling the function that `network.custom` names. Every error names the user's file and line."""

import inspect
import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from seedpod_core.errors import InputError
from seedpod_core.policy.graph import Graph
from seedpod_core.policy.observations import Arrays, ObservationLayout
from seedpod_core.spec.suggestions import closest
from seedpod_core.spec.train import NetworkSpec
from seedpod_trainer.environments.global_streams import global_generators_restored
from seedpod_trainer.networks.custom.builder import UnsupportedError
from seedpod_trainer.networks.custom.inputs import model_space
from seedpod_trainer.networks.runtime import tf
from seedpod_trainer.system.user_errors import import_plugin, is_users_file

# After the runtime, which loads TensorFlow quietly.
with global_generators_restored():
    import keras

    from seedpod_trainer.networks.custom.reading import read_model


class CustomEncoder:
    """The user's function, for one network's view of the observation."""

    def __init__(self, spec: NetworkSpec, observations: ObservationLayout) -> None:
        assert spec.custom
        self._name = spec.custom.name
        self._arguments = spec.custom.args
        self._observations = observations
        self._normalized = spec.normalize_observations
        with global_generators_restored():
            keras.utils.set_random_seed(0)  # an initialiser that the module makes draws its seed there and then
            self._function = import_plugin(self._name, "network.custom")
        self._check_arguments()

    def graph(self) -> Graph:
        return self._build(seed=0)[0]

    def initial_weights(self, graph: Graph, seed: int) -> Arrays:
        """The weights of a new model: those that its initialisers draw from `seed`, or that the function loads."""
        new_graph, weights = self._build(seed)
        if new_graph != graph:
            raise self._error(
                "two calls gave different models. Only the weights may be random, not the layers or a constant. "
                "A layer that is called on a constant, and not on an input, gives a constant."
            )
        return weights

    def _build(self, seed: int) -> tuple[Graph, Arrays]:
        with global_generators_restored(), tf.device("/CPU:0"):
            keras.utils.set_random_seed(seed)
            model = self._call()
            try:
                return read_model(model, self._observations, self._normalized)
            except UnsupportedError as error:
                raise self._error(str(error)) from None

    def _call(self) -> Any:
        space = model_space(self._observations, self._normalized)
        try:
            return self._function(space, **deepcopy(self._arguments))
        except (Exception, SystemExit) as error:
            own_file, _ = _definition(self._function)
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename == own_file or is_users_file(frame.filename)]
            place = (own[-1].filename, own[-1].lineno) if own else None
            raise self._error(f"it raised {type(error).__name__}: {error}", place) from error

    def _check_arguments(self) -> None:
        signature = inspect.signature(self._function)
        try:
            signature.bind("observation_space", **self._arguments)
        except TypeError as error:
            known = list(signature.parameters)[1:]
            guess = next(filter(None, (closest(key, known) for key in self._arguments if key not in known)), None)
            raise self._error(
                f"it cannot be called as (observation_space, **args): {error}. "
                f"It takes ({', '.join(signature.parameters)})." + (f" Did you mean {guess}?" if guess else "")
            ) from None

    def _error(self, problem: str, place: tuple[str, int | None] | None = None) -> InputError:
        """An error that points to `place`, or to the function's definition."""
        file, line = place or _definition(self._function)
        where = f" ({file}, line {line})" if file else ""
        return InputError(f"network.custom: {self._name}{where}: {problem}")


def _definition(function: Callable[..., Any]) -> tuple[str | None, int | None]:
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)  # `func` is a partial's
    return (code.co_filename, code.co_firstlineno) if code else (None, None)
