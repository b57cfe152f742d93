"""Does a run get slower, larger or more costly to store as it goes on?"""

import time
from collections import namedtuple

from seedpod_core.spec.presets import resolve
from tests.soak.trainers import Trainer

Reading = namedtuple("Reading", "step memory_bytes cpu_seconds requests traffic_bytes")


def long_run(proxy, location, scratch, task):
    """Train for ten times the preset's steps, and compare the second tenth with the last but one.

    The first holds the compilation, and the last the exit. Speed is taken in CPU time, which other programs upset less.
    """
    preset_steps = resolve({"task": task}).steps
    settings = {
        "steps": 10 * preset_steps,
        "workers": 1,
        "checkpoints.every": preset_steps // 10,
        "checkpoints.everySeconds": 1e6,
    }
    readings = []
    with Trainer(location, scratch, settings, task, pause=0) as trainer:
        for tenth in range(1, 10):
            # Halfway between two checkpoints, so that each tenth holds as many uploads.
            while max(trainer.steps(), default=0) < (tenth + 0.05) * preset_steps:
                assert trainer.alive, trainer.log
                time.sleep(0.05)
            memory_bytes, cpu_seconds = trainer.usage()
            readings.append(Reading(trainer.steps()[-1], memory_bytes, cpu_seconds, proxy.requests, proxy.bytes))
        assert trainer.end() == 0, trainer.log
    early = _cost_between(readings[0], readings[1])
    late = _cost_between(readings[-2], readings[-1])
    assert late["memoryMB"] < 1.05 * early["memoryMB"], (early, late)
    assert late["stepsPerCpuSecond"] > 0.75 * early["stepsPerCpuSecond"], (early, late)
    assert late["trafficMB"] < 1.25 * early["trafficMB"] and late["requests"] < 1.25 * early["requests"], (early, late)
    return {"task": task, "steps": 10 * preset_steps, "secondTenth": early, "ninthTenth": late}


def _cost_between(start, end):
    return {
        "stepsPerCpuSecond": round((end.step - start.step) / (end.cpu_seconds - start.cpu_seconds)),
        "memoryMB": round(end.memory_bytes / 1e6, 1),
        "requests": end.requests - start.requests,
        "trafficMB": round((end.traffic_bytes - start.traffic_bytes) / 1e6, 2),
    }
