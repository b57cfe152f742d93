"""Studies of another algorithm than PPO, and of several."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import check_study, decode, encode, fold, segment_order, study_size
from seedpod_core.spec import presets
from seedpod_core.spec.presets import resolve
from tests.core.planner.simulation import Simulation, study

BOTH = {"algorithm": ["ppo", "sac"]}
RATE = {"min": 1e-4, "max": 1e-2, "scale": "log"}
GRADIENTS = {"count": 2, "sharing": "gradients"}


def trained_blocks(simulation):
    """The `train` block that each configuration's first job was given, after a restart."""
    state = fold(decode(encode(simulation.ledger)))
    first_jobs = [entry for entry in simulation.entries("started") if entry.number == 1]
    return [segment_order(state, job, "study", simulation.spec, "out").train for job in first_jobs]


@pytest.mark.parametrize("train", [{"algorithm": "sac"}, {"algorithm": "my:Dqn", "algorithmArgs": {"tau": 1}}])
def test_the_defaults_of_the_studys_own_algorithm_are_frozen(train, monkeypatch):
    simulation = Simulation(study(train=train))
    expected = resolve({"task": "pendulum", "steps": 9000, **train})
    monkeypatch.setitem(presets._OFF_POLICY, "environment", {"count": 3})
    assert trained_blocks(simulation) == [expected]


def test_a_grid_gives_each_algorithm_its_own_settings_once():
    parameters = {"algorithm": ["ppo", "sac", "my:Dqn"], "ppo.epochs": [1, 2], "algorithmArgs.tau": [1, 2]}
    network = {"network": {"tanhMean": True}}
    train = {"ppo": {"discount": 0.5}, "sac": {"batchSize": 7}, **network}
    simulation = Simulation(study(train=train, search={"parameters": parameters}))
    expected = [
        *({"ppo": {"discount": 0.5, "epochs": epochs}, **network} for epochs in (1, 2)),
        {"algorithm": "sac", "sac": {"batchSize": 7}},
        *({"algorithm": "my:Dqn", "algorithmArgs": {"tau": tau}} for tau in (1, 2)),
    ]
    assert trained_blocks(simulation) == [resolve({"task": "pendulum", "steps": 9000, **block}) for block in expected]
    assert study_size(simulation.state).configurations == 5


@pytest.mark.parametrize("method", ["random", "tpe"])
@pytest.mark.parametrize("halving", [None, {"graceSteps": 3000}])
def test_a_sampled_configuration_holds_only_what_its_algorithm_reads(method, halving):
    parameters = BOTH | {"ppo.learningRate": RATE, "sac.learningRate": RATE}
    search = {"method": method, "configurations": 9, "parameters": parameters, "halving": halving}

    def score(run, until):
        return run.configuration.parameters.get("sac.learningRate", 0.0)

    simulation = Simulation(study(search=search, parallelism=1), score).finish()
    keys = {(entry.parameters["algorithm"], *entry.parameters) for entry in simulation.entries("proposed")}
    assert keys == {("ppo", "algorithm", "ppo.learningRate"), ("sac", "algorithm", "sac.learningRate")}
    assert set(simulation.phases()) == ({"complete", "stopped"} if halving else {"complete"})
    if halving:
        assert {finalist.parameters["algorithm"] for finalist in simulation.finalists()} == {"sac"}


@pytest.mark.parametrize(("algorithm", "key"), [("sac", "sac.learningRate"), ("my:Dqn", "algorithmArgs.rate")])
def test_a_copy_keeps_its_parents_algorithm_and_changes_its_settings(algorithm, key):
    parameters = {"algorithm": ["ppo", algorithm], "ppo.epochs": [1, 2], key: [1e-4, 1e-2]}
    search = {"parameters": parameters, "population": {"intervalSteps": 4500, "resample": 0}}
    simulation = Simulation(study(search=search), lambda run, until: run.configuration.parameters.get(key, 0)).finish()
    [copy] = [entry for entry in simulation.entries("proposed") if entry.parent]
    assert (copy.parameters, copy.error) == ({"algorithm": algorithm, key: 0.008}, None)


@pytest.mark.parametrize(
    ("train", "parameters", "message"),
    [
        ({"algorithm": "sac", "ppo": {"epochs": 2}}, None, "ppo: these settings would be ignored"),
        ({"sac": {"batchSize": 2}}, {"ppo.epochs": [1, 2]}, "sac: these settings would be ignored"),
        ({"algorithmArgs": {"tau": 1}}, BOTH, "algorithmArgs: .* the algorithm is ppo or sac"),
        ({}, {"sac.batchSize": [1, 2]}, "sac: these settings would be ignored"),
        ({}, {"algorithm": ["sac", "my:Dqn"], "ppo.epochs": [1, 2]}, "ppo: these settings would be ignored"),
        ({"algorithm": "sac", "network": {"tanhMean": True}}, None, "network.tanhMean: only ppo reads"),
        ({"algorithm": "sac"}, {"network.initialLogStd": [-1, 0]}, "network.initialLogStd: only ppo reads"),
        ({"network": {"memory": "gru"}}, BOTH, "network.memory: sac"),
        ({}, BOTH | {"network.memory": ["none", "gru"]}, "network.memory: sac"),
        ({}, {"algorithm": ["ppo", "sacc"]}, "Did you mean sac"),
        ({}, {"algorithm": ["sac", "sac"]}, "listed twice"),
        ({}, {"algorithm": {"min": 1, "max": 2}}, "give a list of algorithms"),
    ],
)
def test_what_an_algorithm_would_ignore_is_refused(train, parameters, message):
    with pytest.raises(InputError, match=message):
        check_study(study(train=train, search=parameters and {"parameters": parameters}))


def test_only_ppo_shares_gradients_at_the_start_or_later():
    check_study(study(pods=GRADIENTS))
    with pytest.raises(InputError, match=r"pods\.sharing"):
        check_study(study(pods=GRADIENTS, search={"parameters": BOTH}))
    with pytest.raises(InputError, match=r"pods\.sharing"):
        Simulation(study(train={"algorithm": "sac"})).edit(pods=GRADIENTS)


def test_an_edit_cannot_change_any_algorithm_or_its_settings():
    simulation = Simulation(study(train={"algorithm": "sac"}))
    simulation.spec = study()
    with pytest.raises(InputError, match="algorithm was 'sac' and is now 'ppo'"):
        simulation.plan()
    with pytest.raises(InputError, match="batchSize was 256 and is now 7"):
        Simulation(study(search={"parameters": BOTH})).edit(train={"sac": {"batchSize": 7}})
    extended = Simulation(study(search={"parameters": BOTH}))
    extended.edit(train={"steps": 12_000})
    assert [run.reached for run in extended.finish().state.runs.values()] == [12_000, 12_000]
