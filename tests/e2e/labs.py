"""A namespace with an operator, the studies in it, and a record of every pod that they ever had."""

import json
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from seedpod_core.planner import Ended
from seedpod_core.spec.settings import merge
from seedpod_operator.backends import registry
from seedpod_operator.backends.registry import is_chief
from seedpod_operator.builders import names
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import EVENT, POD, STUDY
from seedpod_operator.ledger.config_maps import read_entries
from seedpod_operator.workloads.pod_state import container_state
from tests.e2e import jobset_stand_in, tfjob_stand_in
from tests.e2e.clusters import BUCKET, eventually
from tests.e2e.operators import install_crds, installed
from tests.e2e.stand_ins import served

MOUNTED = Path(__file__).parent / "mounted"
STAND_INS = {"tfjob": tfjob_stand_in.reconcile_all, "jobset": jobset_stand_in.reconcile_all}
BACKENDS = ["job", *STAND_INS]
TINY = {"workers": 0, "environment": {"count": 2}, "evaluation": {"episodes": 1}}
TINY |= {"ppo": {"rolloutSteps": 16, "epochs": 1, "minibatchSize": 32}}
TINY |= {"network": {"policyLayers": [8], "valueLayers": [8]}}


def condition(resource, kind):
    """The condition, once it describes the present spec."""
    current = resource["metadata"]["generation"]
    conditions = resource.get("status", {}).get("conditions", [])
    return next((each for each in conditions if (each["type"], each["observedGeneration"]) == (kind, current)), {})


def exit_code(pod):
    return (container_state(pod, "terminated") or {}).get("exitCode")


def backend_of(pod):
    is_in_jobset = f"{jobset_stand_in.PREFIX}/jobset-name" in pod["metadata"]["labels"]
    return "jobset" if is_in_jobset else pod["metadata"]["ownerReferences"][0]["kind"].lower()


class Lab:
    """One test namespace: creates studies in it, waits for them, and disturbs their pods."""

    def __init__(self, cluster, namespace, pod_env):
        self.cluster = cluster
        self.api = cluster.api
        self.namespace = namespace
        self.pod_env = pod_env
        self._pods = {}
        self._closed = False
        files = {"job.py": "scripted_job.py", "slow_env.py": "slow_env.py"}
        data = {key: (MOUNTED / file).read_text() for key, file in files.items()}
        self.api.create({"kind": "ConfigMap", "metadata": {"name": "mounted", "namespace": namespace}, "data": data})
        threading.Thread(target=self._record_pods, daemon=True).start()

    def _record_pods(self):
        while not self._closed:
            try:
                page = next(self.api.pages(POD, self.namespace, names.ROLE))
                self._pods |= {pod["metadata"]["uid"]: pod for pod in page["items"]}
                version = page["metadata"]["resourceVersion"]
                for _, pod in self.api.watch(POD, self.namespace, version, names.ROLE, seconds=1800):
                    if "uid" in pod["metadata"]:
                        self._pods[pod["metadata"]["uid"]] = pod
            except ApiError:
                time.sleep(0.5)

    def close(self):
        self._closed = True

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("-n", self.namespace, *arguments, **options)

    def manifest(self, name, **spec):
        """A Study of the real trainer."""
        output = f"gs://{BUCKET}/{uuid.uuid4().hex[:12]}"
        base = {"output": output, "pods": {"cpu": "10m", "env": self.pod_env}, "retries": {"backoffSeconds": 1}}
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": STUDY.api_version, "kind": "Study", "metadata": metadata, "spec": merge(base, spec)}

    def slow_study(self, name, delay=0.02, **spec):
        """The real trainer on an environment that sleeps until `speed_up`."""
        train = merge(TINY, {"task": "slow_env:SlowEnv", "steps": 6400, "environment": {"args": {"delay": delay}}})
        pods = {"env": {"PYTHONPATH": "/mounted"}, "volumes": [{"mountPath": "/mounted", "configMap": "mounted"}]}
        return self.api.create(self.manifest(name, **merge({"train": train, "pods": pods}, spec)))

    def scripted_manifest(self, name, script=None, **spec):
        """Real pods and the real ledger job, with mounted/scripted_job.py in the trainer's place."""
        env = {"PYTHONPATH": "/mounted", "SCRIPT": json.dumps(script or {})}
        volumes = [{"mountPath": "/mounted/seedpod_trainer", "configMap": "mounted"}]
        pods = {"image": self.cluster.operator_image, "memory": "64Mi", "env": env, "volumes": volumes}
        return self.manifest(name, **merge({"train": {"task": "cartpole", "steps": 1000}, "pods": pods}, spec))

    def scripted_study(self, name, script=None, **spec):
        return self.api.create(self.scripted_manifest(name, script, **spec))

    def study(self, name, kind=STUDY):
        return self.api.get(kind, self.namespace, name)

    def edit(self, name, **spec):
        return self.api.patch(STUDY, self.namespace, name, {"spec": spec})

    def wait(self, name, kind="Complete", reason=None, seconds=280, resource=STUDY):
        """The status, once the condition `kind` is true. An end of another kind fails the test at once."""
        deadline = time.monotonic() + seconds
        while True:
            study = self.study(name, resource)
            found = condition(study, kind)
            if found.get("status") == "True" and reason in (None, found["reason"]):
                return study["status"]
            ended = any(condition(study, end).get("status") == "True" for end in ("Complete", "Failed"))
            if ended or time.monotonic() > deadline:
                pytest.fail(f"{name} is not {kind} ({reason}):\n{json.dumps(study.get('status'), indent=1)}")
            time.sleep(0.3)

    def run(self, name, run="seed0"):
        """The run's row in the study's status."""
        return next((each for each in self.study(name).get("status", {}).get("runs", []) if each["name"] == run), {})

    def ended_entries(self, name, run=None):
        entries = read_entries(self.api, self.study(name))
        return [entry for entry in entries if isinstance(entry, Ended) and run in (None, entry.run)]

    def events(self, name):
        return self.api.list(EVENT, self.namespace, fields=f"involvedObject.uid={self.study(name)['metadata']['uid']}")

    def _labels(self, name, run, role):
        return {names.STUDY: names.label_value(name), names.ROLE: role} | ({names.RUN: run} if run else {})

    def workloads(self, name, run=None, role="train"):
        kinds = [backend.kind for backend in registry.BACKENDS.values() if self.api.serves(backend.kind)]
        return [item for kind in kinds for item in self.api.list(kind, self.namespace, self._labels(name, run, role))]

    def all_pods_seen(self, name, run=None, role="train"):
        """The last state of each pod, oldest first."""
        labels = self._labels(name, run, role).items()
        return [pod for pod in list(self._pods.values()) if labels <= pod["metadata"]["labels"].items()]

    def running(self, name, run="seed0", count=1, other_than=()):
        """The run's pods, chief first, once `count` of them run."""
        old = {pod["metadata"]["uid"] for pod in other_than}

        def found():
            failed = condition(self.study(name), "Failed")
            assert failed.get("status") != "True", failed["message"]
            pods = self.api.list(POD, self.namespace, self._labels(name, run, "train"))
            pods = [pod for pod in pods if pod["metadata"]["uid"] not in old and container_state(pod, "running")]
            pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
            return sorted(pods, key=is_chief, reverse=True) if len(pods) == count else None

        return eventually(found, f"{count} running pods of {run}", seconds=280)

    def log(self, pod):
        return list(self.api.log(self.namespace, pod["metadata"]["name"]))

    def step(self, pod, beyond=0):
        """The real trainer's live step, once it is past `beyond`."""

        def latest():
            steps = [json.loads(line)["step"] for line in self.log(pod) if line.startswith('{"kind":"progress"')]
            return steps[-1] if steps and steps[-1] > beyond else None

        return eventually(latest, f"a step beyond {beyond}", seconds=280, pause=1)

    def speed_up(self, pod):
        """Make the slow environment in this pod stop sleeping."""
        self.kubectl("exec", pod["metadata"]["name"], "--", "touch", "/tmp/speed_up")

    def signal(self, pod, name):
        """Signal the pod's program. A container cannot KILL or STOP its own first process, so those need the node."""
        if name in ("KILL", "STOP"):
            container = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
            self.cluster.script("exec", "ctr", "-n", "k8s.io", "task", "kill", "-s", f"SIG{name}", container)
        else:
            eventually(lambda: self.log(pod), "the program to be ready for signals")
            self.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", f"kill -{name} 1", check=False)

    def delete(self, item):
        self.kubectl("delete", item["kind"].lower(), item["metadata"]["name"], "--wait=false")

    def hold(self, workload, held=True):
        """Suspend a workload, or admit it, as Kueue does."""
        spec = {"runPolicy": {"suspend": held}} if "runPolicy" in workload["spec"] else {"suspend": held}
        kind = registry.BACKENDS_BY_KIND[workload["kind"]].kind
        self.api.patch(kind, self.namespace, workload["metadata"]["name"], {"spec": spec})

    def evict(self, pod):
        metadata = {"name": pod["metadata"]["name"], "namespace": self.namespace}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
        self.api.request("POST", f"{POD.path(self.namespace, metadata['name'])}/eviction", eviction)


@contextmanager
def open_lab(cluster, pod_env, backend="job", operator=True, **settings):
    """With the backend `jobset` the operator is left to find that out, as it would be on a cluster that has them."""
    with ExitStack() as stack:
        namespace = stack.enter_context(cluster.namespace())
        install_crds(cluster)
        if backend in STAND_INS:
            stack.enter_context(served(cluster, namespace, registry.BACKENDS[backend].kind, STAND_INS[backend]))
        if operator:
            stack.enter_context(installed(cluster, namespace, "auto" if backend == "jobset" else backend, **settings))
        lab = Lab(cluster, namespace, pod_env)
        lab.backend = backend
        stack.callback(lab.close)
        yield lab
