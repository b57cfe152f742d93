"""The operator's latency, memory and cost with thousands of runs, against a real API server.

    tests/cluster/e2e.sh .venv/bin/python -m benchmarks.operator_scale

Pod results are simulated. A template hands the Jobs to no controller, and this program gives each a pod that no
scheduler takes, then writes its status. A study's runs end one at a time, each after the last one's successor exists.

`takeover` starts two replicas, disturbs the leader as a run ends, and waits for the next run's workload.
"""

import argparse
import json
import os
import queue
import signal
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path

import psutil

from seedpod_core.quota import cpu_quota
from seedpod_operator.backends.job import JOB
from seedpod_operator.builders import names
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import CONFIG_MAP, POD, STUDY
from seedpod_operator.kube.objects import format_timestamp
from tests.e2e.clusters import Cluster, eventually
from tests.e2e.fault_proxy import LocalOperator, leader_and_standby
from tests.e2e.operators import install_crds

# Studies, the runs of each, its parallelism, and how many studies have a run end at the same time.
SCENARIOS = {
    "1x200": (1, 200, 16, 1),
    "1x2000": (1, 2000, 16, 1),
    "100x20": (100, 20, 4, 1),
    "20x500": (20, 500, 16, 4),
}
TAKEOVERS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP, "stopped": signal.SIGTERM}
RESULTS = Path(__file__).parent / "results" / "operator_scale.json"
RESYNC_SECONDS = 60
TIMEOUT_SECONDS = 300


class SimulatedNode:
    """Plays the Job controller and the kubelet. `arrived` has each study's training jobs, with when they appeared."""

    def __init__(self, api, namespace):
        self.api = api
        self.namespace = namespace
        self.arrived = {}
        self.first_seen = {}
        self.closed = False
        self._new = queue.SimpleQueue()
        version = next(api.pages(JOB, namespace))["metadata"]["resourceVersion"]
        threading.Thread(target=self._watch, args=(version,), daemon=True).start()
        for _ in range(4):
            threading.Thread(target=self._start_pods, daemon=True).start()

    def _watch(self, version):
        while not self.closed:
            for change, job in self.api.watch(JOB, self.namespace, version):
                version = job["metadata"]["resourceVersion"]
                if change == "ADDED":
                    self.first_seen.setdefault(job["metadata"]["labels"][names.STUDY], time.monotonic())
                    self._new.put((time.monotonic(), job))

    def _start_pods(self):
        while not self.closed:
            seen, job = self._new.get()
            metadata = job["metadata"]
            (container,) = job["spec"]["template"]["spec"]["containers"]
            owner = {"apiVersion": "batch/v1", "kind": "Job", "name": metadata["name"], "uid": metadata["uid"]}
            pod = {"kind": "Pod", "spec": job["spec"]["template"]["spec"] | {"schedulerName": "nobody"}}
            pod["metadata"] = {key: metadata[key] for key in ("name", "namespace", "labels")}
            pod["metadata"]["ownerReferences"] = [owner]
            with suppress(ApiError if self.closed else ()):
                self.api.create(pod)
                if metadata["labels"][names.ROLE] == names.Role.LEDGER:
                    self.end(metadata["name"], int(container["command"][-1]) if "save" in container["command"] else 0)
                else:
                    self._report(metadata["name"], "Running", {"running": {"startedAt": format_timestamp(time.time())}})
                    self.arrived[metadata["labels"][names.STUDY]].put((seen, metadata["name"]))

    def _report(self, pod, phase, state):
        container = {"name": names.CONTAINER, "image": "none", "imageID": "", "ready": False, "restartCount": 0}
        status = {"phase": phase, "containerStatuses": [container | {"state": state}]}
        self.api.request("PATCH", f"{POD.path(self.namespace, pod)}/status", {"status": status})

    def end(self, pod, step):
        message = json.dumps({"status": "complete", "step": step, "score": hash(pod) % 1000})
        self._report(pod, "Succeeded", {"terminated": {"exitCode": 0, "message": message}})


def study(name, namespace, runs, parallelism):
    search = {"parameters": {"ppo.learningRate": [(index + 1) * 1e-6 for index in range(runs // 4)]}}
    spec = {"output": f"gs://none/{name}", "train": {"task": "cartpole"}, "seeds": 4, "search": search}
    metadata = {"name": name, "namespace": namespace}
    return {
        "apiVersion": STUDY.api_version,
        "kind": "Study",
        "metadata": metadata,
        "spec": spec | {"parallelism": parallelism},
    }


def request_counts(operator):
    """Its reads and writes so far."""
    return operator.requests()["GET"], operator.writes()


def median_and_p95(seconds):
    ordered = sorted(seconds)
    return {"median": round(statistics.median(ordered), 3), "p95": round(ordered[int(0.95 * len(ordered))], 3)}


def idle_requests(operator):
    """Over a whole resync with every run in mid-flight, once the ledgers' last copies are stored."""
    time.sleep(75)
    before = request_counts(operator)
    time.sleep(RESYNC_SECONDS + 35)
    return {
        kind: after - start
        for kind, start, after in zip(("reads", "writes"), before, request_counts(operator), strict=True)
    }


def submit(node, name, runs, parallelism):
    """Its running jobs, and the seconds until its first workload and until its first training workload."""
    node.arrived[name] = queue.SimpleQueue()
    began = time.monotonic()
    node.api.create(study(name, node.namespace, runs, parallelism))
    jobs = [node.arrived[name].get(timeout=TIMEOUT_SECONDS) for _ in range(parallelism)]
    return [job for _, job in jobs], node.first_seen[name] - began, jobs[0][0] - began


def measure(api, namespace, operator, count, runs, parallelism, ending_together):
    node = SimulatedNode(api, namespace)
    process = psutil.Process(operator.process.pid)
    cpu_before = sum(process.cpu_times()[:2])
    began = time.monotonic()
    turnarounds = []
    memory = 0
    submitted = {name: submit(node, name, runs, parallelism) for name in (f"study-{index}" for index in range(count))}
    idle = idle_requests(operator) if count >= 100 else None

    def end_a_run(name, has_successor):
        running, *_ = submitted[name]
        ending = time.monotonic()
        node.end(running.pop(0), 100_000)
        if has_successor:
            seen, job = node.arrived[name].get(timeout=TIMEOUT_SECONDS)
            running.append(job)
            turnarounds.append(seen - ending)
        return process.memory_info().rss

    with ThreadPoolExecutor(ending_together) as pool:
        for ended in range(runs):
            memory = max(memory, *pool.map(partial(end_a_run, has_successor=ended + parallelism < runs), submitted))

    def finished():
        studies = api.list(STUDY, namespace)
        return all(each["status"]["phase"] == "Succeeded" for each in studies) and studies

    studies = eventually(finished, "every study to succeed", TIMEOUT_SECONDS, pause=2)
    total = count * runs
    node.closed = True
    assert sum(each["status"]["counts"]["succeeded"] for each in studies) == total
    reads, writes = request_counts(operator)
    return {
        "submitToFirstWorkloadSeconds": median_and_p95(first for _, first, _ in submitted.values()),
        "submitToFirstTrainingSeconds": median_and_p95(training for *_, training in submitted.values()),
        "endToNextStartSeconds": median_and_p95(turnarounds),
        "peakMemoryMb": round(max(memory, process.memory_info().rss) / 1e6),
        "cpuMillisecondsPerRun": round(1000 * (sum(process.cpu_times()[:2]) - cpu_before) / total, 1),
        "readsPerRun": round(reads / total, 1),
        "writesPerRun": round(writes / total, 1),
        "whileNothingChanges": idle,
        "largestStudyBytes": max(len(json.dumps(each)) for each in studies),
        "largestLedgerPageBytes": max(len(json.dumps(each)) for each in api.list(CONFIG_MAP, namespace, names.OWNER)),
        "seconds": round(time.monotonic() - began),
        "loadAverage": round(os.getloadavg()[1], 1),
    }


def measure_takeovers(api, namespace, start_operator, repeats=3):
    """The longest time from each signal to the leader until the other replica has started the next run."""
    node = SimulatedNode(api, namespace)
    operators = [start_operator(), start_operator()]
    (job,), *_ = submit(node, "study", runs=200, parallelism=1)
    seconds = {name: [] for name in TAKEOVERS}
    for name in [*TAKEOVERS] * repeats:
        leader, standby = leader_and_standby(*operators)
        began = time.monotonic()
        leader.process.send_signal(TAKEOVERS[name])
        node.end(job, 100_000)
        seen, job = node.arrived["study"].get(timeout=TIMEOUT_SECONDS)
        seconds[name].append(seen - began)
        assert standby.is_leader()
        leader.kill()
        leader.start()
    node.closed = True
    assert node.arrived["study"].empty(), "a run started twice"
    longest = {f"{name}Seconds": round(max(each), 1) for name, each in seconds.items()}
    return longest | {"repeats": repeats, "loadAverage": round(os.getloadavg()[1], 1)}


def scenario(cluster, name):
    with cluster.namespace() as namespace, tempfile.TemporaryDirectory() as folder, ExitStack() as operators:
        template = (files("seedpod_operator.builders") / "templates" / "job.yaml.j2").read_text()
        Path(folder, "job.yaml.j2").write_text(template + "  managedBy: seedpod.dev/benchmark\n")
        settings = {"templates": folder, "resync_seconds": RESYNC_SECONDS}

        def start_operator():
            operator = operators.enter_context(LocalOperator(cluster.kubeconfig, namespace, **settings))
            eventually(lambda: operator.get("/readyz")[0] == 200, "the operator")
            return operator

        if name == "takeover":
            return measure_takeovers(cluster.api, namespace, start_operator)
        return measure(cluster.api, namespace, start_operator(), *SCENARIOS[name])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[*SCENARIOS, "takeover"], default=[*SCENARIOS, "takeover"])
    options = parser.parse_args()
    cluster = Cluster(os.environ["SEEDPOD_E2E_KUBECONFIG"])
    install_crds(cluster)
    for name in options.only:
        result = scenario(cluster, name) | {"cores": cpu_quota()}
        results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(results | {name: result}, indent=1) + "\n")
        print(name, json.dumps(result, indent=1), flush=True)


if __name__ == "__main__":
    main()
