"""Where evaluation's instances of the environment live, given that a simulator may allow only so many."""

from dataclasses import dataclass

from seedpod_core.errors import SeedpodError
from seedpod_core.quota import cpu_quota
from seedpod_core.spec.train import TrainSpec

# How many evaluation episodes share a call of the policy. Fixed, so that a score does not depend on the workers.
EVALUATION_BATCH_SIZE = 5

SeedBatch = list[int | None]
"""The seeds of episodes that share a call of the policy. None stands for one that another simulator plays."""


@dataclass(frozen=True)
class EvaluationPlan:
    """One way to provide the instances."""

    width: int = 1
    """How many a process holds."""
    own_processes: bool = False
    """They live in processes that hold no training environment."""
    whole_batches: bool = False
    """A batch of episodes is not spread over several simulators, so fewer instances are needed."""
    always_reuse: bool = False
    """They are never replaced by new ones, as a process can make only one in its life."""
    replaces_training: bool = False
    """One simulator evaluates, and closes its training environments for as long."""
    warning: str | None = None


@dataclass(frozen=True)
class Refusal:
    """A simulator's answer when it could not make an instance."""

    error: SeedpodError


def seed_batches(seeds: range, own: range) -> list[SeedBatch]:
    """The batches of `seeds` that have any of a simulator's `own`."""
    batches = [seeds[start : start + EVALUATION_BATCH_SIZE] for start in range(0, len(seeds), EVALUATION_BATCH_SIZE)]
    marked = [[seed if seed in own else None for seed in batch] for batch in batches]
    return [batch for batch in marked if any(seed is not None for seed in batch)]


def requested_workers(spec: TrainSpec) -> int:
    return cpu_quota() if spec.workers is None else spec.workers


def evaluation_plans(environments: int, workers: int, is_training: bool) -> list[EvaluationPlan]:
    """The plans to try, best first. No process holds more instances for evaluation than training gives it."""
    processes = max(1, workers)
    one_in_each_process = environments <= processes
    plans = []
    if not (one_in_each_process and workers and is_training):
        plans.append(EvaluationPlan(width=min(EVALUATION_BATCH_SIZE, max(1, environments // processes))))
    if one_in_each_process and is_training:
        plans.append(EvaluationPlan(own_processes=True))
        if workers > 2:
            plans.append(EvaluationPlan(own_processes=True, whole_batches=True))
    if one_in_each_process:
        warning = "cannot be made again for each evaluation episode, so a score may depend on the episodes before it."
        plans.append(EvaluationPlan(own_processes=True, whole_batches=True, always_reuse=True, warning=warning))
    warning = (
        "allows no further instance for evaluation, so each evaluation closes some of training's environments, which "
        "then start new episodes. To avoid that, lower environment.count."
    )
    return [*plans, EvaluationPlan(replaces_training=True, warning=warning if is_training else None)]
