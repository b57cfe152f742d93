"""A job that also writes down, after every update, digests of what its pod collected and what it holds."""

import hashlib
import json
import os

from seedpod_trainer import job
from seedpod_trainer.run.learner import Learner

update, publish_snapshot = Learner.update, Learner.publish_snapshot


def record(kind, data):
    with open(os.environ["DIGEST_FILE"], "a") as file:
        print(json.dumps([kind, hashlib.sha256(data).hexdigest()]), file=file)


def recorded_update(self, rollout):
    record("experience", b"".join(one.action.tobytes() for one in rollout.trajectories.values()))
    return update(self, rollout)


def recorded_publish_snapshot(self):
    publish_snapshot(self)
    record("snapshot", self.snapshot.to_bytes())
    if self._learns:
        record("state", b"".join(self.checkpoint(0, lambda chunk: "unstored").to_files().values()))


if __name__ == "__main__":
    Learner.update, Learner.publish_snapshot = recorded_update, recorded_publish_snapshot
    os._exit(job.main())
