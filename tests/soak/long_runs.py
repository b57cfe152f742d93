"""Does a run get slower, larger or dearer to store as it goes on?"""

import time

from seedpod_core.spec.presets import resolve
from tests.soak.trainers import Trainer


def long_run(proxy, location, scratch, task):
    """Train for ten times the preset's steps, and compare the second tenth with the last but one.

    The first holds the compilation, and the last the exit. Speed is taken in CPU time, which other programs upset less.
    """
    usual = resolve({"task": task}).steps
    settings = {"steps": 10 * usual, "workers": 1, "checkpoints.every": usual // 10, "checkpoints.everySeconds": 1e6}
    marks = []
    with Trainer(location, scratch, settings, task, pause=0) as trainer:
        for tenth in range(1, 10):
            # Halfway between two checkpoints, so that each tenth holds as many uploads.
            while max(trainer.steps(), default=0) < (tenth + 0.05) * usual:
                assert trainer.alive, trainer.log
                time.sleep(0.05)
            marks.append((trainer.steps()[-1], *trainer.usage(), proxy.requests, proxy.bytes))
        assert trainer.end() == 0, trainer.log
    early, late = _between(*marks[:2]), _between(*marks[-2:])
    assert late["memoryMB"] < 1.05 * early["memoryMB"], (early, late)
    assert late["stepsPerCpuSecond"] > 0.75 * early["stepsPerCpuSecond"], (early, late)
    assert late["trafficMB"] < 1.25 * early["trafficMB"] and late["requests"] < 1.25 * early["requests"], (early, late)
    return {"task": task, "steps": 10 * usual, "secondTenth": early, "ninthTenth": late}


def _between(start, end):
    steps, _, cpu, requests, traffic = (b - a for a, b in zip(start, end, strict=True))
    return {
        "stepsPerCpuSecond": round(steps / cpu),
        "memoryMB": round(end[1] / 1e6, 1),
        "requests": requests,
        "trafficMB": round(traffic / 1e6, 2),
    }
