"""New questions for a study that trained on the cluster, and whose output is in a claim."""

import imageio_ffmpeg
import pytest

import seedpod
from tests.e2e.sites import saved

pytestmark = [pytest.mark.timeout(900), pytest.mark.full]
LIMIT = "environment.maxEpisodeSteps"


def test_a_study_in_a_claim_is_listed_scored_again_exported_and_rendered_under_other_settings(site, tmp_path):
    folder = f"pvc://{site.claim}/asked"
    output = f"{folder}/study"
    site.answer("submit", saved(site.study("asked", output), tmp_path))
    assert site.answer("status", "asked", "--watch")["succeeded"]

    (listed,) = site.answer("list", folder)["outputs"]
    assert (listed["location"], listed["status"]) == (output, "complete")
    results = seedpod.report(output, objective="length")
    assert list(results.frame().merge(results.metrics())["eval/length"]) == [listed["score"]]
    assert site.answer("export", output, "--to", tmp_path / "policy.npz")["run"] == results.best_run.location

    sweep = site.answer("eval", output, "--set", f"{LIMIT}=[2, 4]", "--to", tmp_path / "sweep.csv")
    assert [condition["configs"][0]["scores"] for condition in sweep["conditions"]] == [[2], [4]]

    (url,) = site.answer("render", "asked", "--cluster", "--set", f"{LIMIT}=2", "--seed", "5")["videos"]
    assert "/renders/changed/" in url and "-seed-5-" in url
    _, *frames = imageio_ffmpeg.read_frames(str(seedpod.Video(url).save(tmp_path / "short.mp4")))
    assert len(frames) <= 3  # a whole episode of CartPole has at least 8 steps
