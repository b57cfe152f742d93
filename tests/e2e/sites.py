"""A namespace with an operator and a claim, shared by the client's tests of one module."""

import json
from dataclasses import dataclass

import pytest

from seedpod.cluster.pvc.store import close_transfers
from seedpod_core.spec.pods import PodsSpec
from seedpod_operator.client import POD, STUDY, pod_spec
from tests.e2e.clusters import Cluster, eventually
from tests.e2e.operators import MANIFESTS, installed

TINY = {
    "workers": 0,
    "environment": {"count": 2},
    "ppo": {"rolloutSteps": 32, "minibatchSize": 32, "epochs": 1},
    "evaluation": {"episodes": 1},
}


@dataclass
class Site:
    """A namespace that has an operator and a claim, with ways to run studies and commands in it."""

    cluster: Cluster
    namespace: str
    claim: str
    pod_env: dict

    def study(self, name, output, train=None, **spec):
        """A Study that trains in seconds."""
        train = TINY | {"task": "cartpole", "steps": 128} | (train or {})
        spec = {"output": output, "train": train, "pods": {"cpu": "100m", "env": self.pod_env}} | spec
        return {"apiVersion": STUDY.api_version, "kind": "Study", "metadata": {"name": name}, "spec": spec}

    def answer(self, *arguments, status=0, **options):
        """The JSON that a command prints."""
        done = self.cluster.seedpod(*arguments, "--json", check=False, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    def pods(self, role):
        return self.cluster.api.list(POD, self.namespace, {"seedpod.dev/role": role})

    def as_notebook(self, command, image=None):
        """Run `command` in a pod under the service account of manifests/user, and return its log."""
        self.cluster.kubectl("apply", "-n", self.namespace, "-k", MANIFESTS / "user")
        pods = PodsSpec(cpu="100m", service_account_name="seedpod-user", env=self.pod_env)
        spec = pod_spec(pods, image or self.cluster.trainer_image, command) | {"automountServiceAccountToken": True}
        metadata = {"generateName": "notebook-", "namespace": self.namespace}
        name = self.cluster.api.create({"kind": "Pod", "metadata": metadata, "spec": spec})["metadata"]["name"]

        def phase():
            return self.cluster.api.get(POD, self.namespace, name)["status"]["phase"]

        eventually(lambda: phase() in ("Succeeded", "Failed"), "the pod's end")
        log = "\n".join(self.cluster.api.log(self.namespace, name))
        assert phase() == "Succeeded", log
        return log


def saved(study, folder):
    """The path of a new file in `folder` that holds the study."""
    path = folder / "study.yaml"
    path.write_text(json.dumps(study))
    return path


@pytest.fixture(scope="module")
def site(cluster, pod_env):
    with (
        cluster.namespace() as namespace,
        cluster.claim(namespace) as claim,
        installed(cluster, namespace),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SEEDPOD_NAMESPACE", namespace)
        yield Site(cluster, namespace, claim, pod_env)
        close_transfers()
