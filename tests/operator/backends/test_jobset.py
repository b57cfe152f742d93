"""What JobSet's controller and webhook ask for beyond its CRD, as the stand-in for them has it."""

import json

import pytest

from seedpod_core.spec.study import StudyResource
from seedpod_operator.backends.jobset import BACKEND, UID_LABEL
from seedpod_operator.builders import names
from seedpod_operator.reconcilers.preview import manifests
from tests.e2e.jobset_stand_in import jobs_of, webhook_accepts
from tests.operator.objects import metadata, variables


def jobset_and_job(count):
    spec = {"output": "gs://b/s", "train": {"task": "cartpole"}, "pods": {"count": count}}
    jobset = manifests(
        StudyResource.parse({"metadata": {"name": "long" * 20, "namespace": "n"}, "spec": spec}), "jobset"
    )[-1]
    jobset["metadata"] = metadata() | jobset["metadata"]
    (job,) = jobs_of(jobset)
    return jobset, job


@pytest.mark.parametrize("count", [1, 256])
def test_the_longest_name_passes_the_webhook_and_the_job_is_no_child_of_the_study(count):
    _, job = jobset_and_job(count)
    assert webhook_accepts(job)
    assert names.OWNER not in job["metadata"]["labels"]
    assert (job["spec"]["completions"], job["spec"]["parallelism"], job["spec"]["backoffLimit"]) == (count, count, 0)


def test_peers_and_events_are_looked_for_under_the_name_of_the_job():
    jobset, job = jobset_and_job(2)
    pod = job["spec"]["template"]
    config = json.loads(variables(pod)["TF_CONFIG"].replace("$(SEEDPOD_INDEX)", "1"))
    assert config["cluster"]["worker"][1] == f"{job['metadata']['name']}-1.{pod['spec']['subdomain']}:2222"
    assert BACKEND.pod_creators(jobset)[-1]["metadata"]["name"] == job["metadata"]["name"]


def test_its_pods_are_known_by_uid_or_from_an_older_controller_by_name_and_age():
    jobset, job = jobset_and_job(1)
    labels = job["spec"]["template"]["metadata"]["labels"]
    assert BACKEND.owns(jobset, {"metadata": metadata(labels=labels)})
    assert not BACKEND.owns(jobset, {"metadata": metadata(labels=labels | {UID_LABEL: "earlier"})})
    del labels[UID_LABEL]
    assert BACKEND.owns(jobset, {"metadata": metadata(labels=labels)})
    assert not BACKEND.owns(jobset, {"metadata": metadata(age=5, labels=labels)})
