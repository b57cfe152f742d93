"""The names of the videos in a run's `renders` folder."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from seedpod_core.store import Store


def video_name(step: int, seed: int | None = None, settings: Mapping[str, Any] | None = None) -> str:
    """The name for a video of the checkpoint at `step`.

    One on another seed, or under other settings, goes into a subfolder. It then replaces no video of the run as it
    was scored, and no report takes it for one.
    """
    parts = [f"step-{step:012d}"]
    if seed is not None:
        parts.append(f"seed-{seed}")
    if settings:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=repr).encode()).hexdigest()
        parts.append(f"set-{digest[:8]}")
    folder = "changed/" if len(parts) > 1 else ""
    return f"{folder}{'-'.join(parts)}.mp4"


def changed_videos(run: Store, seed: int | None, settings: Mapping[str, Any] | None) -> list[str]:
    """The run's videos on that seed and under those settings, by step, as names for `run.read`."""

    def is_match(name: str) -> bool:
        step = re.search(r"step-(\d+)", name)
        return step is not None and name == f"renders/{video_name(int(step[1]), seed, settings)}"

    return list(filter(is_match, run.names("renders/")))
