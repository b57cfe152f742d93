"""A Study that grows, has a run redone and is fine-tuned, with the real trainer in real pods."""

import json

import pytest

from seedpod_core.study_output import StudyOutput
from tests.e2e.sites import saved

pytestmark = pytest.mark.timeout(900)

# An untrained pendulum's return is lower the longer its episode is, so the best configuration needs no learning.
LENGTH = "environment.maxEpisodeSteps"


def test_a_study_grows_redoes_a_run_and_is_the_parent_of_another(site, bucket, tmp_path):
    output = f"pvc://{site.claim}/first"
    train = {"task": "pendulum", "steps": 64, "environment": {"count": 2, "maxEpisodeSteps": 50}}
    site.answer("submit", saved(site.study("first", output, train, seeds=[3]), tmp_path), "--wait")

    train["environment"] = {"count": 2}
    file = saved(site.study("first", output, train, seeds=[3]), tmp_path)
    grow = ("submit", file, "--set", f"search.parameters.{LENGTH}=[2, 50]")
    mistaken = site.cluster.seedpod(*grow, "--redo", "seed33", check=False)
    assert (mistaken.returncode, "Did you mean seed3?" in mistaken.stderr) == (2, True)
    assert site.answer(*grow, "--redo", "seed3", "--wait")["action"] == "updated"
    assert site.answer(*grow)["action"] == "unchanged"
    parent = StudyOutput(output)
    assert [entry.run for entry in parent.load() if entry.kind == "started"] == ["seed3", "seed3", "c01-mes2-s3"]
    redone = parent.read_ledger().state.runs["seed3"]
    assert [redo.score for redo in redone.redos] == [redone.score]
    assert parent.files.has("redone/seed3-1/run.json")
    assert parent.run("seed3").record().labels.redone == 1

    tuned = site.study("tuned", bucket, seeds=[3])
    tuned["spec"]["train"] = {"task": "pendulum", "steps": 64, "initFrom": {"run": output, "inherit": True}}
    shown = site.cluster.seedpod("submit", saved(tuned, tmp_path), "--set", "ppo.epochs=2", "--wait").stderr
    assert f"c01-mes2, the best in {output}" in shown and "ppo.epochs: 1 -> 2" in shown
    child = StudyOutput(bucket).run("seed3")
    assert child.record().parent.run.endswith("/runs/c01-mes2-s3")
    assert child.record().train.environment.max_episode_steps == 2
    first_row = child.metrics()[0]
    assert first_row["step"] == 0
    assert first_row["eval/score"] == pytest.approx(parent.run("c01-mes2-s3").result(64).score)


def test_the_api_server_lets_a_search_gain_an_algorithm_and_nothing_else_change(site, bucket, tmp_path):
    study = site.study("rules", bucket, suspend=True, search={"parameters": {"ppo.learningRate": [1e-4]}})
    site.answer("submit", saved(study, tmp_path))

    def patch(**spec):
        words = ("patch", "study", "rules", "-n", site.namespace, "--type=merge", "-p", json.dumps({"spec": spec}))
        return site.cluster.kubectl(*words, check=False).stderr

    assert patch(search={"parameters": {"algorithm": ["ppo", "sac"]}}, train={"sac": {"batchSize": 32}}) == ""
    assert "Changing train.sac" in patch(train={"sac": {"batchSize": 64}})
    assert "Removing search" in patch(search=None)
