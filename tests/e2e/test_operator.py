"""The main job and the cheap faults, with the operator as a pod under its own service account."""

import json

import pytest

from seedpod_core.spec.settings import merge
from seedpod_core.study_output import StudyOutput
from seedpod_operator.backends.job import JOB
from seedpod_operator.builders import names
from seedpod_operator.kube.api import ApiError
from seedpod_operator.kube.kinds import CONFIG_MAP, POD
from tests.e2e.clusters import eventually
from tests.e2e.labs import BACKENDS, TINY, backend_of, condition, exit_code, open_lab

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def lab(cluster, pod_env):
    with open_lab(cluster, pod_env) as lab:
        yield lab


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pybullet_study_leaves_checkpoints_events_and_videos_in_the_bucket(cluster, pod_env, bucket, backend):
    train = merge(TINY, {"task": "hopper", "steps": 256, "environment": {"maxEpisodeSteps": 30}})
    with open_lab(cluster, pod_env, backend) as lab:
        lab.kubectl("apply", "-f", "-", input=lab.manifest("hop", output=bucket, train=train, seeds=2, render={}))
        status = lab.wait("hop", seconds=500)
        pods = lab.all_pods_seen("hop")
    assert (status["backend"], status["progress"]) == (backend, "2/2")
    assert [backend_of(pod) for pod in pods] == [backend] * 2
    assert [exit_code(pod) for pod in pods] == [0, 0]
    output = StudyOutput(bucket)
    assert output.load()[-1].kind == "finished"
    for run in status["runs"]:
        store = output.run(run["name"])
        assert store.checkpoints()[-1].step == run["step"] == 256
        assert any("tfevents" in name for name in store.files.names())
        (video,) = store.renders()
        assert store.files.read(video)[4:8] == b"ftyp"
    scored = json.loads(cluster.seedpod("eval", f"{bucket}/runs/seed1", "--episodes", "1", "--json").stdout)
    assert scored["step"] == 256
    assert scored["mean"] == pytest.approx(status["runs"][1]["score"], rel=1e-3)


def test_a_crashing_run_fails_with_its_own_error_while_the_others_go_on(lab):
    retries = {"failures": 2, "backoffSeconds": 2}
    lab.scripted_study("crashes", {"seed1": "crash"}, seeds=3, parallelism=2, retries=retries)
    status = lab.wait("crashes", "Failed", "RunsFailed")
    assert "seed1" in status["message"]
    assert "the script says so" in status["message"]
    assert (status["counts"]["succeeded"], status["counts"]["failed"]) == (2, 1)
    assert status["best"]["name"] == "seed2"
    first, second, third = (ending.at for ending in lab.ended_entries("crashes", "seed1"))
    assert second - first >= 2
    assert third - second >= 4
    assert len(lab.all_pods_seen("crashes")) == 5
    table = lab.kubectl("get", "study", "crashes").stdout.split()
    assert table[:-1] == [
        "NAME",
        "PHASE",
        "TASK",
        "ENDED",
        "RUNNING",
        "FAILED",
        "BEST",
        "AGE",
        "crashes",
        "Failed",
        "cartpole",
        "3/3",
        "0",
        "1",
        "2",
    ]


def test_a_deleted_or_evicted_pod_and_a_deleted_job_come_back_at_no_cost(lab):
    lab.scripted_study("disrupted", {"*": "hold"}, retries={"failures": 0})
    pods = lab.running("disrupted")
    for disrupt in (lab.delete, lab.evict, lambda _: lab.delete(lab.workloads("disrupted")[0])):
        disrupt(pods[-1])
        pods += lab.running("disrupted", other_than=pods)
    lab.signal(pods[-1], "USR1")
    lab.kubectl("wait", "--for=condition=Complete", "study/disrupted", "--timeout=200s")
    assert (lab.run("disrupted")["failures"], lab.run("disrupted")["disruptions"]) == (0, 2)
    assert len(lab.all_pods_seen("disrupted")) == 4


def test_invalid_studies_say_why_and_hold_up_no_other(lab):
    huge = {f"environment.args.a{index}": list(range(10)) for index in range(12)}
    lab.scripted_study("huge", search={"parameters": huge})
    lab.scripted_study("misspelt", search={"parameters": {"ppo.learningRat": [0.1]}})
    lab.scripted_study("unseeded", seeds="many")
    lab.scripted_study("sound")
    for name, words in {"huge": "at most 2,000", "misspelt": "learningRat", "unseeded": "seeds"}.items():
        assert words in lab.wait(name, "Failed", "InvalidSpec")["message"]
        assert condition(lab.study(name), "Accepted")["status"] == "False"
        assert not lab.all_pods_seen(name, role="ledger")
    lab.wait("sound")
    lab.edit("unseeded", seeds=1)
    lab.wait("unseeded")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"output": "gs://elsewhere/x"}, "Changing output"),
        ({"train": {"task": "ant"}}, "Changing train.task"),
        ({"train": {"steps": 10}}, "train.steps can only grow"),
        ({"train": {"ppo": {"learningRate": 0.5}}}, "Changing train.ppo"),
        ({"train": {"environment": {"count": 3}}}, "Changing train.environment.count"),
        ({"search": {"parameters": {"ppo.epochs": [1]}, "halving": {"graceSteps": 1}}}, "Changing search.halving"),
        ({"train": {"network": {"memory": "tape"}}}, "Unsupported value"),
    ],
)
def test_the_api_server_refuses_edits_that_would_mix_results(lab, change, words):
    if not lab.study("fixed"):
        lab.scripted_study("fixed", seeds="an invalid study starts no pod")
    with pytest.raises(ApiError, match=words):
        lab.edit("fixed", **change)


def test_kubectl_explains_the_fields(lab):
    assert "Adam's initial step size" in lab.kubectl("explain", "study.spec.train.ppo.learningRate").stdout
    assert "Episodes in each video" in lab.kubectl("explain", "render.spec.episodes").stdout


def test_what_users_type_stays_text_under_the_longest_name(lab):
    text = "\"quoted\" 'too'\nkind: Pod\n{{ 7 * 7 }} {% raw %} $(HOME) $$(HOME) $$ \\n \u2028 \U0001f331 #"
    name = ".".join(["9" + "a" * 62] * 3 + ["b" * 61])
    pods = {"env": {"NOTE": text}, "annotations": {"note": text}, "labels": {"team": "123"}}
    train = {"environment": {"args": {"note": text, text: 1}}}
    lab.scripted_study(name, {"*": "hold"}, pods=pods, train=train)
    (pod,) = lab.running(name)
    (line,) = eventually(lambda: lab.log(pod))
    seen = json.loads(line)
    assert seen["environment"]["NOTE"] == pod["metadata"]["annotations"]["note"] == text
    assert seen["order"]["train"]["environment"]["args"] == {"note": text, text: 1}
    assert pod["metadata"]["labels"]["team"] == "123"
    assert lab.kubectl("exec", pod["metadata"]["name"], "--", "ls", "/var/run/secrets", check=False).returncode == 2
    lab.signal(pod, "USR1")
    lab.wait(name)
    opened = StudyOutput(lab.study(name)["spec"]["output"]).load()[0]
    assert opened.spec["train"]["environment"]["args"]["note"] == text


def test_deleting_a_study_removes_its_children_and_keeps_its_output_to_itself(lab, bucket):
    uid = lab.scripted_study("first", {"seed1": "hold"}, output=bucket, seeds=2)["metadata"]["uid"]
    eventually(lambda: lab.run("first").get("state") == "Succeeded")
    lab.edit("first", suspend=True)
    lab.wait("first", "Suspended")
    eventually(lambda: any(entry.kind == "ended" and entry.run == "seed1" for entry in StudyOutput(bucket).load()))
    lab.edit("first", suspend=False)
    lab.running("first", "seed1")
    lab.kubectl("delete", "study", "first")
    children = lambda: [lab.api.list(kind, lab.namespace, {names.OWNER: uid}) for kind in (JOB, POD, CONFIG_MAP)]  # noqa: E731
    eventually(lambda: not any(children()), "the children to go")

    lab.scripted_study("second", output=bucket, seeds=2)
    assert "belongs to the study 'first'" in lab.wait("second", "Failed", "OutputRefused")["message"]
    assert not lab.all_pods_seen("second")

    lab.scripted_study("first", output=bucket, seeds=2)
    assert lab.wait("first")["counts"]["succeeded"] == 2
    assert len(lab.all_pods_seen("first", "seed0")) == 1


def test_the_operator_has_no_rights_to_secrets_or_beyond_its_namespace(lab):
    def may(*action):
        account = f"system:serviceaccount:{lab.namespace}:seedpod-operator"
        return lab.kubectl("auth", "can-i", *action, "--as", account, check=False).stdout.strip() == "yes"

    assert may("create", "jobs")
    assert not any(may(*action.split()) for action in ("get secrets", "list secrets", "create pods", "list jobs -A"))
