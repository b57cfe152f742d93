"""Each folder in formats/ holds a run, its export and a study, as a release wrote them.

None is ever changed or removed: a new format adds a folder. `expected.json` holds what the run's policy did then.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import seedpod
from seedpod_core.runs import FORMAT, RunStore
from seedpod_core.study_output import StudyOutput

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    folder = shutil.copytree(FORMATS / str(request.param), tmp_path / "copy")
    return folder / "run", json.loads((folder / "expected.json").read_text())


def test_a_stored_run_acts_and_scores_as_it_did(stored):
    run, expected = stored
    for policy in map(seedpod.load_policy, (run, run.with_name("policy.npz"))):
        policy.reset()
        actions = [policy.act(np.float32(observation)) for observation in expected["observations"]]
        np.testing.assert_allclose(actions, expected["actions"], rtol=1e-3, atol=1e-7)
    assert seedpod.evaluate(run).score == pytest.approx(expected["score"], rel=1e-3)
    assert seedpod.report(run).best.scores == [expected["score"]]


def test_a_stored_run_resumes(stored):
    run, expected = stored
    before = RunStore(run).metrics()
    result = seedpod.train("pendulum", run, steps=expected["step"] + 64, workers=0)
    assert (result.status, result.resumed_from, result.steps) == ("complete", expected["step"], expected["step"] + 64)
    after = RunStore(run).metrics()
    assert after[: len(before)] == before
    assert [row["step"] for row in after] == list(range(32, result.steps + 1, 32))
    assert after[len(before)]["seconds"] > before[-1]["seconds"]


def test_what_was_stored_keeps_its_settings_whatever_the_defaults_are(stored):
    run, _ = stored
    study = StudyOutput(run.with_name("study"))
    next_run = study.read_ledger().state.train_blocks.train({})
    for train in (RunStore(run).record().train, study.run(study.run_names()[0]).record().train, next_run):
        assert (train.ppo.bound_weight, train.ppo.noise_decay, train.ppo.overlap) == (0, 1, False)
        assert (train.ppo.gae_lambda, train.network.activation) == (0.95, "tanh")


def test_a_stored_study_is_ranked_and_goes_on(stored):
    run, _ = stored
    output = run.with_name("study")
    file = run.with_name("study.yaml")
    before = seedpod.Study.open(output).results()
    assert [(config.phase, config.steps) for config in before.configs] == [("complete", 64), ("stopped", 32)]
    file.write_text(file.read_text().replace("steps: 64", "steps: 96"))
    after = seedpod.run(file, output)
    assert [(config.phase, config.steps) for config in after.configs] == [("complete", 96), ("stopped", 32)]
    assert after.best_run.curve[:2] == before.best_run.curve


@pytest.mark.parametrize(
    "use", [seedpod.load_policy, seedpod.evaluate, seedpod.tensorboard, lambda run: seedpod.train("pendulum", run)]
)
def test_a_newer_format_is_refused_and_left_as_it_is(stored, use):
    run, _ = stored
    (run / "run.json").write_text(json.dumps({"format": FORMAT + 1, "unheardOf": True}))
    files = sorted(run.rglob("*"))
    with pytest.raises(seedpod.InputError, match=rf"format {FORMAT + 1}, .* up to {FORMAT}\. Upgrade seedpod"):
        use(run)
    assert sorted(run.rglob("*")) == files
