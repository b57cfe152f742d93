import psutil
import pytest

import seedpod
from seedpod_core.runs import RunStore
from tests.trainer.runs import ROLLOUT, train


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", r"RuntimeError: the gearbox is stuck\nTraceback.*toys.py.*in misbehave"),
        ("exit", r"SystemExit: 3.*in misbehave"),
        ("quit", r"exited with status 4"),
        ("segfault", r"killed by SIGSEGV.*in misbehave"),
        ("hang", r"hung: it did not answer for 5 s.*in misbehave"),
        ("nan", r"observation holds NaN"),
        ("shape", r"observation has shape \(3,\), but its space has \(2,\)"),
        ("reward", r"the reward is inf"),
        ("mask", r"the action mask allows no action"),
    ],
)
def test_a_failing_environment_is_reported_and_leaves_no_process(fault, message):
    before = set(psutil.Process().children())
    settings = {"workers": 1, "environment": {"count": 1, "timeoutSeconds": 5, "args": {"fault": fault}}}
    with (
        pytest.raises(seedpod.SeedpodError, match=f"(?s)tests.toys:Faulty.*{message}"),
        seedpod.Collector("tests.toys:Faulty", settings=settings) as collector,
    ):
        collector.collect(5)
    assert set(psutil.Process().children()) <= before


def test_a_failure_keeps_the_last_finished_update_and_its_cause(tmp_path):
    with pytest.raises(seedpod.SeedpodError, match="gearbox"):
        train("Faulty", tmp_path, 5, fault="raise", at=70)
    assert seedpod.load_policy(tmp_path).step == 2 * ROLLOUT
    assert "the gearbox is stuck" in RunStore(tmp_path).logs()


def test_a_breakpoint_in_a_simulator_process_points_to_workers_0(tmp_path):
    with pytest.raises(seedpod.InputError, match="--workers 0"):
        train("Faulty", tmp_path, 1, {"workers": 1}, fault="breakpoint")
