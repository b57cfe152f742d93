"""Joining the group that the variable `TF_CONFIG` describes."""

import json
import os

from seedpod_core.errors import InputError
from seedpod_trainer.distributed.group import Group
from seedpod_trainer.environments.batch import Heartbeat
from seedpod_trainer.system.stopping import StopRequest


def join_group(stop: StopRequest, heartbeat: Heartbeat) -> Group:
    """Wait for the other pods, if there are any."""
    rank, size = _rank_and_size(os.environ.get("TF_CONFIG", "").strip())
    if size == 1:
        return Group()
    from seedpod_trainer.distributed.collectives import CollectiveGroup  # imports TensorFlow, which takes seconds

    return CollectiveGroup(rank, size, stop, heartbeat)


def _rank_and_size(tf_config: str) -> tuple[int, int]:
    """The chief has rank 0, or without one, the first worker."""
    if tf_config in ("", "{}"):
        return 0, 1
    try:
        config = json.loads(tf_config)
        tasks = []
        for role in ("chief", "worker"):
            addresses = config["cluster"].get(role, [])
            tasks += [(role, index) for index in range(len(addresses))]
        own_task = (config["task"]["type"], config["task"]["index"])
        return tasks.index(own_task), len(tasks)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"TF_CONFIG must name this task among a cluster's chief and workers: {error!r}") from None
