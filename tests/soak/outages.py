"""A real trainer on a bucket that fails, with the time-outs that users get."""

import random
import signal
import time

from tests.core.runs.builders import eventually
from tests.core.store.proxy import FAULTS
from tests.soak.kills import checked_steps, saved_step
from tests.soak.trainers import TINY, Trainer

GRACE_SECONDS = 30
# Its checkpoints take 3 MB, so keeping every one through an outage would show.
WIDE = TINY | {"network.policyLayers": [350, 350], "network.valueLayers": [350, 350]}


def _healthy(method, path):
    return None


def outage(proxy, location, scratch, seconds):
    """Fail every request for `seconds`, and measure the trainer's progress, memory and time to catch up."""
    rng = random.Random(0)
    with Trainer(location, scratch, WIDE) as trainer:
        trainer.wait_for_updates(100)
        first = trainer.steps()[-1]
        memory = [trainer.usage()[0]]
        proxy.fault = lambda method, path: rng.choice([429, 503, "cut", "stall"])
        for _ in range(seconds):
            time.sleep(1)
            assert trainer.alive, trainer.log
            memory.append(trainer.usage()[0])
        last = trainer.steps()[-1]
        proxy.fault = _healthy
        outage_ended = time.monotonic()
        eventually(lambda: time.sleep(0.2) or last_step_with_metrics(location) >= last)
        caught_up = time.monotonic() - outage_ended
        assert trainer.end(signal.SIGTERM) == 143, trainer.log
    checked_steps(location, at_least=trainer.steps()[-1])
    growth = (max(memory) - memory[0]) / 1e6
    assert last > first and growth < 50
    return {
        "seconds": seconds,
        "stepsTrainedMeanwhile": last - first,
        "checkpointsDueMeanwhile": (last - first) // WIDE["checkpoints.every"],
        "memoryGrowthMB": round(growth, 1),
        "secondsToCatchUp": round(caught_up, 1),
    }


def last_step_with_metrics(location):
    return max(checked_steps(location, 0), default=0)


def sigterm(proxy, location, scratch):
    """Seconds from SIGTERM to the exit, and whether the last update was stored, as the bucket gets worse."""
    rng = random.Random(0)
    stalls = iter(["stall", "stall"])
    buckets = {
        "healthy": _healthy,
        "oneRequestInFiveFails": lambda method, path: rng.choice(FAULTS[:-1]) if rng.random() < 0.2 else None,
        "twoRequestsStall": lambda method, path: next(stalls, None),
        "everyRequestStalls": lambda method, path: "stall",
    }
    figures = {}
    for name, fault in buckets.items():
        with Trainer(location, scratch) as trainer:
            trainer.wait_for_updates(20)
            proxy.fault = fault
            start = time.monotonic()
            status = trainer.end(signal.SIGTERM)
            seconds = time.monotonic() - start
            proxy.fault = _healthy
        saved = saved_step(location) == trainer.steps()[-1]
        assert seconds < GRACE_SECONDS and saved == (name != "everyRequestStalls"), trainer.log
        figures[name] = {"seconds": round(seconds, 1), "saved": saved, "exitStatus": status}
    return figures
