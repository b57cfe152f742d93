"""The `train` block: everything that describes one run."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from seedpod_core.spec.algorithms import (
    DEFAULT_ALGORITHM,
    PpoSpec,
    SacSpec,
    check_algorithm_name,
    settings_key,
)
from seedpod_core.spec.base import Integer, Model, Number

Width = Annotated[Integer, Field(ge=1, le=16_384)]
Seed = Annotated[Integer, Field(ge=0, lt=2**31)]
CheckpointChoice = Literal["latest", "best"] | Annotated[Integer, Field(ge=0)]
RANDOM_OPPONENT = "random"
SELF_OPPONENT = "self"
_INFO_METRIC = re.compile(r".+/(sum|mean|max|min)")
_FIRST_RELEASE_LOG_STD = -0.5
_PPO_DEFAULTS = PpoSpec().plain()
_SAC_DEFAULTS = SacSpec().plain()


class Plugin(Model):
    """A callable of the user's, and its keyword arguments."""

    name: str = Field(min_length=1)
    """`module:Callable`."""
    args: dict[str, Any] = {}
    """Keyword arguments, passed as written."""


def _require_list_of_wrappers(given: Any) -> Any:
    if isinstance(given, dict) and given and "name" not in given:  # what a dotted key leaves where there is no list
        raise ValueError("give a list of wrappers. A dotted key can only change a wrapper that is listed")
    return given


def _without_defaults(block: dict[str, Any], info: SerializationInfo, **defaults: Any) -> dict[str, Any]:
    """An older image could not read these keys, so they are left out unless they are used."""
    if info.exclude_unset:
        return block
    return {key: value for key, value in block.items() if key not in defaults or value != defaults[key]}


class EnvironmentSpec(Model):
    """How the task's environments are made."""

    count: Integer = Field(32, ge=1, le=65_536)
    """Environments in all, over every process and pod."""
    args: dict[str, Any] = {}
    """Keyword arguments of the environment, passed as written."""
    wrappers: list[Plugin] = []
    """Wrappers, innermost first. Each is called with the environment and its `args`."""
    max_episode_steps: Integer | None = Field(None, ge=1)
    """The time limit of an episode. By default, the task's own."""
    frame_stack: Integer = Field(1, ge=1, le=64)
    """How many of the latest observations the networks see."""
    value_only: list[str] = []
    """Keys of a Dict observation that only the value network sees. Nested keys are joined with dots."""
    policies: dict[str, str] = {}
    """Agent names or patterns such as `red_*`, each to the name of a policy. By default all agents share one."""
    timeout_seconds: Number = Field(120, ge=1)
    """How long an environment may take to be made, reset or stepped before it counts as hung."""
    info_metrics: list[str] = []
    """Numbers in `info` to sum up over each episode: `KEY/sum`, `KEY/mean`, `KEY/max` or `KEY/min`."""

    _wrappers_are_listed = field_validator("wrappers", mode="before")(_require_list_of_wrappers)

    @field_validator("info_metrics")
    @classmethod
    def _name_summaries(cls, metrics: list[str]) -> list[str]:
        for metric in metrics:
            if not _INFO_METRIC.fullmatch(metric):
                raise ValueError(f"{metric!r} must be a key of `info`, and then /sum, /mean, /max or /min")
        return metrics

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return _without_defaults(serialize(self), info, infoMetrics=[])


class NetworkSpec(Model):
    """The policy and value networks, which share no weights."""

    policy_layers: list[Width] | None = Field(None, min_length=1, max_length=16)
    """Hidden layer sizes of the policy. By default they follow the task's dimensions."""
    value_layers: list[Width] | None = Field(None, min_length=1, max_length=16)
    """Hidden layer sizes of the value network. By default they follow the task's dimensions."""
    activation: Literal["tanh", "relu"] | None = None
    """The activation of the hidden layers. By default tanh in the policy, and normalised ReLU in the value network."""
    memory: Literal["none", "lstm", "gru"] = "none"
    """A recurrent layer in each network."""
    memory_size: Width = 64
    """Units of the recurrent layer."""
    noise: Literal["gaussian", "stateDependent"] = "gaussian"
    """Exploration for Box actions: independent at each step, or state-dependent (gSDE)."""
    initial_log_std: Number | None = Field(None, ge=-10, le=3)
    """The logarithm of the initial noise. By default it follows the kind of noise and the number of actions."""
    noise_interval: Integer = Field(4, ge=1)
    """Steps between draws of state-dependent noise."""
    tanh_mean: bool = False
    """Squash the mean of Box actions with tanh."""
    normalize_observations: bool = True
    """Standardise observations with running statistics, and clip them at 5. PPO takes the background out of images."""
    custom: Plugin | None = None
    """Your own encoder: a function `(observation_space, **args)` that returns a Keras model. The layers follow it."""

    @field_validator("custom")
    @classmethod
    def _names_a_function(cls, custom: Plugin | None) -> Plugin | None:
        if custom and not all(custom.name.partition(":")):
            raise ValueError(f"write its name as module:function, not {custom.name!r}")
        return custom

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """Leave out `custom` unless it is used, since an older image could not read it."""
        block = {key: value for key, value in serialize(self).items() if key != "custom" or self.custom}
        return _without_defaults(block, info, initialLogStd=None) if self.has_automatic_noise else block

    @property
    def has_automatic_noise(self) -> bool:
        """Then `initialLogStd` must be left out of what is written. For a null, see `TrainSpec._keep_stored_noise`."""
        return self.noise == "gaussian" and self.initial_log_std is None


class EvaluationSpec(Model):
    """Deterministic episodes on fixed seeds, which give the score."""

    every: Integer | None = Field(None, ge=1)
    """Steps between evaluations. By default a tenth of `steps`."""
    episodes: Integer = Field(10, ge=1, le=100_000)
    """Episodes in each evaluation."""
    objective: str = Field("return", min_length=1)
    """What is scored: `return`, `length`, a number in the `info` of an episode's last step, or such as `KEY/sum`."""
    goal: Literal["maximize", "minimize"] = "maximize"
    """Whether a higher or a lower score is better."""
    args: dict[str, Any] = {}
    """Environment arguments that replace those of training during evaluation."""
    wrappers: list[Plugin] | None = None
    """Wrappers that replace all those of training during evaluation: `[]` is none. By default, the same."""
    opponent: str = Field(RANDOM_OPPONENT, max_length=256)
    """Who plays the other sides of a turn-based game: `random` legal moves, `self`, or `module:Callable`."""

    _wrappers_are_listed = field_validator("wrappers", mode="before")(_require_list_of_wrappers)

    @field_validator("opponent")
    @classmethod
    def _is_an_opponent(cls, name: str) -> str:
        if name not in (RANDOM_OPPONENT, SELF_OPPONENT) and ":" not in name:
            raise ValueError(f"{name!r} is no opponent. Write random, self, or module:Callable")
        return name

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return _without_defaults(serialize(self), info, opponent=RANDOM_OPPONENT, wrappers=None)


class CheckpointSpec(Model):
    """When checkpoints are saved. One is also saved at each evaluation and at every stop."""

    every: Integer | None = Field(None, ge=1)
    """Steps between checkpoints."""
    every_seconds: Number = Field(60, gt=0)
    """The longest time between checkpoints."""
    keep: Integer = Field(3, ge=2)
    """How many of the newest are kept, besides the best and each segment's last."""


class LoggingSpec(Model):
    """What is logged besides the usual metrics."""

    histograms: bool = False
    """Log histograms of weights and gradients at each evaluation."""
    writers: list[Plugin] = []
    """More statistics writers: `wandb`, or your own `module:Callable`."""


class InitFrom(Model):
    """The checkpoint that a new run starts from."""

    run: str = Field(min_length=1)
    """The parent's folder or URL. If that is a study's, seed k starts from seed k of its best configuration."""
    checkpoint: CheckpointChoice = "latest"
    """`latest`, `best` or a step."""
    keep: Literal["weights", "everything"] = "weights"
    """`weights` takes the networks and the normaliser. `everything` also takes the optimiser and the step."""
    inherit: bool = False
    """Take the parent's settings in place of the preset's and the defaults. Those given here still win."""

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return _without_defaults(serialize(self), info, inherit=False)


class DemonstrationsSpec(Model):
    """Recorded episodes to learn from. The run starts by cloning them, and SAC keeps learning from them."""

    data: str = Field(min_length=1, max_length=1024)
    """A Minari dataset: its folder, or its id. `seedpod submit` adds `@sha256:HASH`, and sends its files."""


class TrainSpec(Model):
    """One run. What is left out comes from the task's preset, then from these defaults."""

    task: str = Field(min_length=1, max_length=256)
    """A preset, a Gymnasium id, `module:Callable` or `module:EnvId`."""
    steps: Integer = Field(1_000_000, ge=0, le=10**12)
    """Environment steps to train for, rounded up to a whole rollout. With `demonstrations`, 0 is cloning alone."""
    seed: Seed = 0
    """The random seed. A study sets it for each run."""
    algorithm: str = Field(DEFAULT_ALGORITHM, max_length=256)
    """`ppo`, `sac`, or `module:Class` for your own."""
    algorithm_args: dict[str, Any] = {}
    """Keyword arguments of your own algorithm, passed as written."""
    environment: EnvironmentSpec = EnvironmentSpec()
    network: NetworkSpec = NetworkSpec()
    ppo: PpoSpec = PpoSpec()
    sac: SacSpec = SacSpec()
    evaluation: EvaluationSpec = EvaluationSpec()
    checkpoints: CheckpointSpec = CheckpointSpec()
    logging: LoggingSpec = LoggingSpec()
    init_from: InitFrom | None = None
    demonstrations: DemonstrationsSpec | None = None
    workers: Integer | None = Field(None, ge=0, le=1024)
    """Simulator processes in each pod. By default the CPU quota. 0 runs the environments in the learner's process."""
    device: Literal["cpu", "gpu"] = "cpu"
    """Where the learner runs. A GPU that is not found is an error."""

    _is_an_algorithm = field_validator("algorithm")(check_algorithm_name)

    @model_validator(mode="before")
    @classmethod
    def _keep_stored_noise(cls, block: Any) -> Any:
        """The first release stored a null for the Gaussian noise that it gave to every task."""
        if not isinstance(block, dict) or block.get("algorithm", DEFAULT_ALGORITHM) != "ppo":
            return block
        network = block.get("network")
        if isinstance(network, dict) and {"noise": "gaussian", "initialLogStd": None}.items() <= network.items():
            return block | {"network": network | {"initialLogStd": _FIRST_RELEASE_LOG_STD}}
        return block

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """Leave out the defaults of other algorithms and of demonstrations, which an older image could not read."""
        block = serialize(self)
        if info.exclude_unset:
            return block
        defaults: dict[str, Any] = {
            "algorithm": DEFAULT_ALGORITHM,
            "algorithmArgs": {},
            "ppo": _PPO_DEFAULTS,
            "sac": _SAC_DEFAULTS,
        }
        defaults["demonstrations"] = None
        del defaults[settings_key(self.algorithm)]
        return {key: value for key, value in block.items() if key not in defaults or value != defaults[key]}

    @property
    def info_metrics(self) -> list[str]:
        """`environment.infoMetrics`, and the objective if it is one. `info/` may stand before each."""
        named = (*self.environment.info_metrics, self.evaluation.objective)
        return list(dict.fromkeys(name.removeprefix("info/") for name in named if _INFO_METRIC.fullmatch(name)))

    @property
    def rollout_steps(self) -> int:
        """PPO's steps of each environment between updates. Unless it is given, a rollout holds at least a sequence."""
        usual = 128 if self.environment.count <= 16 else 64
        return self.ppo.rollout_steps or max(usual, self.sequence_length)

    @property
    def sequence_length(self) -> int:
        """The consecutive steps that are learned from together: one, unless there is memory."""
        return 1 if self.network.memory == "none" else self.ppo.sequence_length
