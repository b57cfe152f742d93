import numpy as np
import pytest

import seedpod
from seedpod import InputError, Study
from seedpod_core.study_output import StudyOutput

BRIEF = {"environment.count": 2, "ppo.rollout_steps": 32, "evaluation.episodes": 2, "workers": 0}


def test_a_built_study_is_the_file_it_prints(tmp_path):
    study = Study(
        "sweep",
        "ant",
        steps="2M",
        seeds=range(3, 5),
        settings={"ppo.gae_lambda": 0.8, "environment.args.note": "a: <b>"},
        search={"ppo.learning_rate": [1e-4, 3e-4]},
        pods={"cpu": 2},
    )
    spec = study.resource.spec
    assert spec.train.given().keys() == {"task", "steps", "ppo", "environment"}  # no default overrides the preset
    assert (spec.train.steps, spec.seeds, list(spec.search.parameters)) == (2_000_000, [3, 4], ["ppo.learningRate"])
    (tmp_path / "study.yaml").write_text(study.yaml())
    assert Study.from_file(tmp_path / "study.yaml").resource == study.resource
    assert Study.from_file(tmp_path / "study.yaml", output=tmp_path).output.url == str(tmp_path)
    assert [workload["kind"] for workload in study.manifests()] == ["TFJob"] * 4
    assert "<b>" not in study._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "Not A Name"}, "metadata.name"),
        ({"paralelism": 2}, "parallelism"),
        ({"settings": {"ppo.learning_rat": 1}}, "learningRate"),
        ({"search": {"ppo.epochs": [0]}}, "ppo.epochs"),
        ({"seeds": 0}, "seeds"),
    ],
)
def test_a_wrong_study_is_refused_when_it_is_built(arguments, message):
    with pytest.raises(InputError, match=message):
        Study(**{"name": "a", "task": "cartpole"} | arguments)


@pytest.mark.parametrize("method", ["wait", "status", "suspend", "resume", "delete"])
def test_cluster_methods_need_a_submitted_study(method):
    with pytest.raises(InputError, match="submit"):
        getattr(Study("a", "cartpole"), method)()


def test_a_study_runs_here_and_is_opened_again(tmp_path):
    task = "tests.trainer.tasks.old_toys:Echo21"
    output = tmp_path / "study"
    study = Study("echo", task, steps=64, seeds=2, settings=BRIEF, output=output, parallelism=1)
    results = study.run(progress=False)
    assert results.frame()["score"].notna().tolist() == [True, True]
    video = study.render()
    assert video.save(tmp_path / "best.mp4").read_bytes()[4:8] == b"ftyp"
    assert video.url.startswith(results.best_run.location)

    opened = Study.open(output)
    assert (opened.name, opened.results().best.scores) == ("echo", results.best.scores)
    other = next(run for run in results.runs if run is not results.best_run)
    for name, run in [(None, results.best_run), (other.name, other)]:
        expected = seedpod.load_policy(run.location).snapshot.to_bytes()
        assert opened.policy(name).snapshot.to_bytes() == expected
    assert opened.policy().act(np.zeros(2)) in (0, 1)
    assert f"{other.name}: " in opened.logs()
    assert seedpod.evaluate(other.location, trust_code=True).score == other.score
    with pytest.raises(InputError, match="trust"):
        opened.render()
    with pytest.raises(InputError, match=other.name):
        opened.policy("nobody")
    with pytest.raises(InputError, match="does not hold a study"):
        Study.open(tmp_path)


def test_a_study_that_has_only_claimed_its_output_can_be_opened(tmp_path):
    StudyOutput(tmp_path).claim("early", Study("early", "cartpole", seeds=3).resource.spec)
    study = Study.open(tmp_path)
    assert (study.name, study.resource.spec.seeds, study.results().best) == ("early", 3, None)


def test_a_failed_study_raises(tmp_path):
    with pytest.raises(InputError, match="no module 'nowhere'"):
        Study("wrong", "nowhere:Env", settings=BRIEF, output=tmp_path).run(progress=False)
