"""The cluster under test, as the SEEDPOD_E2E_* variables describe it. The current context is never used."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import pytest

from seedpod_operator.kube.api import Api

BUCKET = "seedpod-tests"


def eventually(probe, what="the condition", seconds=180, pause=0.5):
    """Poll until `probe` answers something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (answer := probe()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {seconds} s for {what}; the last answer was {answer!r}")
        time.sleep(pause)
    return answer


def run(command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if check and done.returncode:
        pytest.fail(f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done


class Cluster:
    def __init__(self, kubeconfig):
        self.kubeconfig = kubeconfig
        self.api = Api.connect(kubeconfig)
        self.node_script = os.environ.get("SEEDPOD_E2E_NODE")
        registry, tag = os.environ.get("SEEDPOD_E2E_REGISTRY", "localhost"), os.environ.get("SEEDPOD_E2E_TAG", "e2e")
        self.trainer_image = f"{registry}/seedpod-trainer:{tag}"
        self.operator_image = f"{registry}/seedpod-operator:{tag}"
        self.notebook_image = f"{registry}/seedpod-notebook:{tag}"

    def kubectl(self, *arguments, input=None, check=True):
        """Run kubectl. `input` is text, or an object to send as JSON."""
        text = input if input is None or isinstance(input, str) else json.dumps(input)
        return run(["kubectl", "--kubeconfig", self.kubeconfig, *arguments], check, input=text)

    def seedpod(self, *arguments, check=True, **options):
        """Run the command line against this cluster."""
        environment = os.environ | {"KUBECONFIG": self.kubeconfig}
        return run([sys.executable, "-m", "seedpod", *arguments], check, env=environment, **options)

    def script(self, *arguments):
        """Run a command of cluster.sh, such as `exec` or `restart-api`. It skips the test on any other cluster."""
        if not self.node_script:
            pytest.skip("this test needs the node of the cluster that `make e2e` starts")
        return run([self.node_script, *arguments])

    @contextmanager
    def namespace(self):
        """A new namespace that enforces the `restricted` Pod Security level."""
        name = f"e2e-{uuid.uuid4().hex[:8]}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted", "seedpod-e2e": "true"}
        self.api.request("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        try:
            accounts = f"/api/v1/namespaces/{name}/serviceaccounts"
            eventually(lambda: self.api.request("GET", accounts)["items"], "the default service account", pause=0.05)
            yield name
        finally:
            self.api.request("DELETE", f"/api/v1/namespaces/{name}")

    @contextmanager
    def claim(self, namespace, name="results", bound=True):
        """A claim from the default StorageClass or, on our own node, of a folder that only root may write at first.

        Unless `bound`, the claim on our own node waits for a call of `add_volume`.
        """
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        volume = f"{namespace}-{name}"
        if self.node_script:
            spec |= {"storageClassName": "", "volumeName": volume}
            if bound:
                self.add_volume(volume)
        claims = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
        self.api.request("POST", claims, {"metadata": {"name": name}, "spec": spec})
        try:
            if self.node_script and bound:
                eventually(lambda: self.api.request("GET", f"{claims}/{name}")["status"]["phase"] == "Bound", "binding")
            yield name
        finally:
            if self.node_script:
                self.api.request("DELETE", f"/api/v1/persistentvolumes/{volume}")

    def add_volume(self, name):
        path = f"/var/lib/volumes/{name}"
        self.script("exec", "mkdir", "-p", path)
        anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": path}}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [anywhere]}}
        self.api.request("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})
