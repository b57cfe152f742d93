"""Takes the trainer's place where a test is about the operator alone, because TensorFlow is slow to start.

SCRIPT maps a run's name, or "*", to seconds of work, or to "hold": work until SIGUSR1. "crash" fails, "silent" exits
with no outcome, "exhaust-memory" allocates until it is killed, and "fill-disk" writes 64 MiB and holds. The score is
the seed. SAVE_SECONDS is how long it takes to stop.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path


def end(exit_status, **outcome):
    Path(sys.argv[-1]).write_text(json.dumps(outcome))
    os._exit(exit_status)


order = json.loads(os.environ["SEEDPOD_ORDER"])
if order["kind"] == "render":
    end(0, status="complete")
script = json.loads(os.environ.get("SCRIPT", "{}"))
action = script.get(order["labels"]["run"], script.get("*", 0))


def complete(*_):
    end(0, status="complete", step=order["until"], score=order["train"]["seed"])


def stop(*_):
    time.sleep(float(os.environ.get("SAVE_SECONDS", 0)))
    end(143, status="interrupted", step=1)


signal.signal(signal.SIGTERM, stop)
signal.signal(signal.SIGUSR1, complete)
print(json.dumps({"order": order, "environment": dict(os.environ)}), flush=True)
if action == "crash":
    end(1, status="failed", error="ZeroDivisionError('the script says so')")
if action == "silent":
    os._exit(0)
if action == "exhaust-memory":
    blocks = [b"x" * 2**24 for _ in range(1000)]
if action == "fill-disk":
    with open("/tmp/filler", "wb") as filler:
        filler.writelines(b"x" * 2**20 for _ in range(64))
time.sleep(3600 if action in ("hold", "fill-disk") else action)
complete()
