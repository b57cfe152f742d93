"""Turns JobSets into real Jobs, on a cluster that has no JobSet controller.

It was written from the controller and the webhook of kubernetes-sigs/jobset at commit 08dfbdfd, for JobSets that have
no policies: a Job for each replica, which is made again if it is deleted and follows `suspend`. One failed Job fails
the set, and it is completed when all are. The webhook's defaults and its limit on names apply as the Jobs are made.
"""

import copy
from contextlib import suppress

from seedpod_operator.backends.job import JOB
from seedpod_operator.backends.jobset import JOBSET
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.objects import condition
from tests.e2e.stand_ins import owned_by, owner_reference, set_condition, warn

PREFIX = "jobset.sigs.k8s.io"
SPEC_FIELDS = {"replicatedJobs", "network", "suspend"}


def jobs_of(jobset):
    spec, name = jobset["spec"], jobset["metadata"]["name"]
    assert spec.keys() <= SPEC_FIELDS, "the stand-in would ignore a field"
    assert spec["network"]["enableDNSHostnames"] is False, "the stand-in makes no Service"
    for replicated in spec["replicatedJobs"]:
        for index in range(replicated["replicas"]):
            job = copy.deepcopy(replicated["template"])
            pod = job["spec"]["template"]
            job["spec"].setdefault("completionMode", "Indexed")
            job["spec"]["suspend"] = spec.get("suspend", False)
            pod["spec"].setdefault("restartPolicy", "OnFailure")
            marks = {"jobset-name": name, "jobset-uid": jobset["metadata"]["uid"], "job-index": str(index)}
            marks |= {"replicatedjob-name": replicated["name"], "restart-attempt": "0"}
            for metadata in (job.setdefault("metadata", {}), pod["metadata"]):
                for field in ("labels", "annotations"):
                    metadata.setdefault(field, {}).update({f"{PREFIX}/{key}": value for key, value in marks.items()})
            job["metadata"] |= {"name": f"{name}-{replicated['name']}-{index}"}
            job["metadata"] |= {"namespace": jobset["metadata"]["namespace"]}
            job["metadata"]["ownerReferences"] = [owner_reference(jobset)]
            yield {"apiVersion": JOB.api_version, "kind": JOB.name, **job}


def webhook_accepts(job):
    """The name of its last pod, with a random suffix, must be a DNS label."""
    return len(f"{job['metadata']['name']}-{job['spec']['completions'] - 1}-abcde") <= 63


def create_job(api, jobset, job):
    name = job["metadata"]["name"]
    if not webhook_accepts(job):
        return warn(api, jobset, "JobCreationFailed", "The webhook would have refused this JobSet's name as too long.")
    try:
        api.create(job, JOB)
    except ApiError as error:
        warn(api, jobset, "JobCreationFailed", f'job "{name}" creation failed with error: {error}')


def set_suspended(api, job, suspend):
    namespace, name = job["metadata"]["namespace"], job["metadata"]["name"]
    if not suspend and "startTime" in job["status"]:
        api.request("PATCH", f"{JOB.path(namespace, name)}/status", {"status": {"startTime": None}})
    api.patch(JOB, namespace, name, {"spec": {"suspend": suspend}})


def reconcile(api, jobset, jobs):
    wanted = list(jobs_of(jobset))
    if any(condition(job, "Failed") for job in jobs):
        return set_condition(api, JOBSET, jobset, "Failed", terminalState="Failed")
    if sum(bool(condition(job, "Complete")) for job in jobs) == len(wanted):
        return set_condition(api, JOBSET, jobset, "Completed", terminalState="Completed")
    existing = {job["metadata"]["name"] for job in jobs}
    for job in wanted:
        if job["metadata"]["name"] not in existing:
            create_job(api, jobset, job)
    suspend = jobset["spec"].get("suspend", False)
    for job in jobs:
        if job["spec"]["suspend"] != suspend:
            set_suspended(api, job, suspend)
    set_condition(api, JOBSET, jobset, "Suspended", suspend)


def reconcile_all(api, namespace):
    jobsets = api.list(JOBSET, namespace)
    jobs = api.list(JOB, namespace, f"{PREFIX}/jobset-uid") if jobsets else []
    for jobset in jobsets:
        has_ended = condition(jobset, "Completed") or condition(jobset, "Failed")
        if not has_ended and "deletionTimestamp" not in jobset["metadata"]:
            with suppress(ApiError):
                reconcile(api, jobset, owned_by(jobset, jobs))
