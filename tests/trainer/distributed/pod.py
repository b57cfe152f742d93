"""A job that also writes down, after every update, what its pod saw and what it holds."""

import hashlib
import json
import os

from seedpod_trainer import job
from seedpod_trainer.run.learner import SharedLearning

learn, publish = SharedLearning.learn, SharedLearning.publish


def note(kind, data):
    with open(os.environ["DIARY"], "a") as diary:
        print(json.dumps([kind, hashlib.sha256(data).hexdigest()]), file=diary)


def noting_learn(self, rollout):
    note("experience", b"".join(one.action.tobytes() for one in rollout.trajectories.values()))
    return learn(self, rollout)


def noting_publish(self):
    publish(self)
    note("snapshot", self.snapshot.to_bytes())
    if self.learner:
        note("state", b"".join(self.state.to_files(0).values()))


if __name__ == "__main__":
    SharedLearning.learn, SharedLearning.publish = noting_learn, noting_publish
    os._exit(job.main())
