"""Algorithms other than PPO in pods: the user's own as shipped code, and SAC over two pods."""

from pathlib import Path

from seedpod import cluster as client
from seedpod_core.runs import RunStore
from tests.core.code.folders import folder_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "dqn.py"


def study_without_ppo(site, name, output, train):
    study = site.study(name, output, train)
    del study["spec"]["train"]["ppo"]
    return study


def last_metrics(output, state):
    return RunStore(f"{output}/runs/{state.best.name}").metrics()[-1]


def test_the_example_trains_as_shipped_code_and_sac_learns_from_two_pods(site, bucket, tmp_path):
    """The two studies run side by side, to save time."""
    dqn = {"algorithm": "dqn:DQN", "algorithmArgs": {"warmup_steps": 0, "gradient_steps": 2}}
    code = folder_of(tmp_path / "code", {"dqn.py": EXAMPLE.read_text()})
    client.submit(study_without_ppo(site, "own", f"{bucket}/own", dqn), code=code)

    sac = {"algorithm": "sac", "steps": 512, "sac": {"warmupSteps": 0, "batchSize": 32}}
    shared = study_without_ppo(site, "shared", f"{bucket}/shared", sac)
    shared["spec"]["pods"] |= {"count": 2, "sharing": "experience"}
    client.submit(shared)

    state = client.wait("own")
    assert (state.succeeded, state.best.step) == (True, 128)
    assert last_metrics(f"{bucket}/own", state)["dqn/loss"] > 0

    state = client.wait("shared")
    assert (state.succeeded, state.best.step) == (True, 512)
    metrics = last_metrics(f"{bucket}/shared", state)
    assert metrics["sac/bufferSize"] > 512  # each pod took only half of the steps
    assert metrics["sac/valueLoss"] > 0
