"""Halving and population-based training, with the real trainer in real pods."""

import pytest

from seedpod_core.study_output import StudyOutput
from tests.e2e.sites import saved

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]

# An untrained pendulum's return is lower the longer its episode is, so the right order needs no learning.
LENGTHS = {"environment.maxEpisodeSteps": [2, 200]}
TRAIN = {"task": "pendulum", "steps": 128}


def finished(site, study, folder):
    site.answer("submit", saved(study, folder), "--wait")
    report = site.answer("report", study["spec"]["output"], "--to", folder / "report.html")
    assert report["status"] == "complete"
    return report["configs"]


def test_halving_stops_the_weak_configuration_with_all_its_seeds(site, bucket, tmp_path):
    search = {"parameters": LENGTHS, "halving": {"graceSteps": 64, "factor": 2}}
    best, weak = finished(site, site.study("halved", bucket, TRAIN, seeds=2, search=search, parallelism=2), tmp_path)
    assert (best["name"], best["phase"], best["steps"], len(best["scores"])) == ("c00-mes2", "complete", 128, 2)
    assert (weak["name"], weak["phase"], weak["steps"], len(weak["scores"])) == ("c01-mes200", "stopped", 64, 2)
    output = StudyOutput(bucket)
    assert [output.run(name).checkpoints()[-1].step for name in output.run_names()] == [128, 128, 64, 64]


def test_a_weak_member_goes_on_from_a_strong_members_checkpoint_on_a_volume(site, tmp_path):
    search = {"parameters": {"ppo.learningRate": [1e-4, 1e-3]}, "population": {"intervalSteps": 64, "resample": 0}}
    output = f"pvc://{site.claim}/population"
    configs = finished(site, site.study("population", output, TRAIN, search=search, parallelism=2), tmp_path)
    (copy,) = (config for config in configs if config["parent"])
    (parent,) = (config for config in configs if config["name"] == copy["parent"])
    assert (copy["steps"], parent["steps"], configs[-1]["steps"], configs[-1]["phase"]) == (128, 128, 64, "stopped")
    assert copy["parameters"] != parent["parameters"]

    stored = StudyOutput(output)
    child = stored.run(copy["runs"][0]["name"])
    assert child.record().parent.step == 64
    assert child.record().parent.run.endswith(parent["runs"][0]["name"])
    assert [row["step"] for row in child.metrics()] == [128]
    assert stored.run(parent["runs"][0]["name"]).result(64).score >= configs[-1]["iqm"]
