"""A study means the same however it was written or saved, and a mistake gets its line."""

import codecs
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.spec.files import load_studies, load_study, load_train_block, parse_assignments
from tests.core.spec.samples import STUDY_DATA, STUDY_YAML, edited_study

FROM_KUBECTL = {
    **STUDY_DATA,
    "metadata": {
        "name": "kuka",
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(STUDY_DATA) + "\n"},
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "generation": 2,
        "managedFields": [{"fieldsV1": {"f:spec": {".": {}}}}],
        "resourceVersion": "123",
        "uid": "0a1b",
    },
    "status": {"conditions": [{"type": "Complete", "status": "True"}]},
}


FORMS = {
    "bom": STUDY_YAML.encode("utf-8-sig"),
    **{name: STUDY_YAML.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")},
    "powershell": codecs.BOM_UTF16_LE + STUDY_YAML.replace("\n", "\r\n").encode("utf-16-le"),
    "crlf": STUDY_YAML.replace("\n", "\r\n"),
    "cr": STUDY_YAML.replace("\n", "\r"),
    "ctrl-z": STUDY_YAML + "\x1a",
    "no final newline": STUDY_YAML.rstrip(),
    "trailing blanks": STUDY_YAML.replace("\n", " \t\n"),
    "blank lines with tabs": STUDY_YAML.replace("\n", "\n\t\n"),
    "from a web page": STUDY_YAML.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
    "fenced": f"```yaml\n{STUDY_YAML}```\n",
    "indented": "".join(f"    {line}\n" for line in STUDY_YAML.splitlines()),
    "comments": "# A study\n" + STUDY_YAML.replace("\n", "  # why\n"),
    "commented-out block": edited_study("    ppo:", "    evaluation:\n      # episodes: 3\n    ppo:"),
    "markers": f"%YAML 1.2\n---\n{STUDY_YAML}...\n---\n# nothing\n",
    "with other kinds": f"kind: ConfigMap\ndata: {{a: b}}\n---\n\ufeff{STUDY_YAML}",
    "anchor": edited_study("policyLayers: [", "policyLayers: &sizes [", "valueLayers: [64, 32]", "valueLayers: *sizes"),
    "merge": edited_study("    task: kuka\n", "    <<: [{task: kuka, steps: 1}, {task: ant}]\n"),
    **{
        f"steps {n}": edited_study("2000000", n)
        for n in ("2e6", "2E+6", "2.0e6", "2_000_000", "2M", "2000k", "'2e6'", '"2M"')
    },
    "exponents": edited_study(
        "0.0003", "3e-4", "step_cost: 0.0001", "step_cost: 1e-4", "[0.0001, 0.01]", "[1e-4, .01]"
    ),
    "quoted": edited_study("0.0003", '"3e-4"', "seeds: 4", "seeds: '4'", "[64, 32]", '["64", "32"]'),
    "snake_case": edited_study(
        "learningRate", "learning_rate", "policyLayers", "policy_layers", "apiVersion", "api_version"
    ),
    "json": json.dumps(STUDY_DATA),
    "json with tabs": json.dumps(STUDY_DATA, indent="\t", ensure_ascii=False),
    "compact json": json.dumps(STUDY_DATA, separators=(",", ":")),
    "kubectl": yaml.safe_dump(FROM_KUBECTL),
    "kubectl list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [FROM_KUBECTL], "metadata": {}}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_means_the_same(write_file, form):
    clean = load_study(write_file(STUDY_YAML))
    assert (clean.spec.train.steps, clean.spec.output) == (2_000_000, "résultats/kuka 🌱")
    assert load_study(write_file(FORMS[form])).given() == clean.given()


def test_load_studies_takes_several_and_load_study_only_one(write_file):
    path = write_file(STUDY_YAML + "---\n" + edited_study("name: kuka", "name: second"))
    assert [study.metadata.name for study in load_studies(path)] == ["kuka", "second"]
    with pytest.raises(InputError, match=r"2 studies \(kuka, second\)"):
        load_study(path)


@pytest.mark.parametrize(
    "text",
    [
        "task: ant\nppo: {learning_rate: 1e-4}",
        "train: {task: ant, ppo: {learningRate: 1e-4}}",
        "kind: Study\nmetadata: {name: a}\nspec: {train: {task: ant, ppo: {learningRate: 1e-4}}}",
    ],
)
def test_a_train_block_holds_only_what_was_written(write_file, text):
    assert load_train_block(write_file(text)) == {"task": "ant", "ppo": {"learningRate": 1e-4}}


def test_assignments_have_camel_case_keys_and_the_last_wins():
    texts = ["ppo.learning_rate=1", "ppo.learningRate = 2", "environment.args.max_speed=a: b # c"]
    assert parse_assignments(texts) == {"ppo.learningRate": 2, "environment.args.max_speed": "a: b # c"}


@pytest.mark.parametrize("text", ["steps", "steps=", "=1", "a=[1", "a=.inf", "a={b: 1, b: 2}"])
def test_a_wrong_assignment_is_bad_input(text):
    with pytest.raises(InputError, match="--set"):
        parse_assignments([text])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            edited_study("learningRate", "lerningRate"),
            "line 14: spec.train.ppo.lerningRate: unknown key. Did you mean learningRate?",
        ),
        (edited_study("task:", "taks:"), "line 8: spec.train.taks: unknown key. Did you mean task?"),
        (
            edited_study("steps: 2000000", "discount: 0.9"),
            "line 9: spec.train.discount: unknown key. Did you mean spec.train.ppo.discount?",
        ),
        (
            edited_study("steps: 2000000", "ppo.epochs: 3"),
            "Did you mean spec.train.ppo.epochs, written as one block inside",
        ),
        (edited_study("steps: 2000000", "zzz: 3"), "The keys here are: task, steps, seed,"),
        (
            edited_study("kind: Study", "kind: study"),
            "line 2: kind: expected 'Study', but got 'study'. Did you mean Study?",
        ),
        (
            edited_study("name: kuka", "name: My_Study"),
            "line 4: metadata.name: expected lower-case letters, digits and '-'",
        ),
        (
            edited_study("2000000", "2,000,000"),
            "line 9: spec.train.steps: expected a whole number, such as 500, 1e6 or 2M",
        ),
        (edited_study("2000000", "true"), "line 9: spec.train.steps: expected a number, not true or false"),
        (
            edited_study("2000000", ""),
            "line 9: spec.train.steps: expected a whole number, such as 500, 1e6 or 2M, but got nothing",
        ),
        (edited_study("0.0003", "0,0003"), "line 14: spec.train.ppo.learningRate: expected a number, such as 0.99"),
        (
            edited_study("[64, 32]", "\n      - 64\n      - 0"),
            "line 13: spec.train.network.policyLayers[1]: expected at least 1",
        ),
        (edited_study("seeds: 4", "seeds: [1, x]"), "line 18: spec.seeds"),
        (edited_study("    task: kuka\n", ""), "line 7: spec.train.task: this is required"),
        (edited_study("  seeds: 4", "  seeds: 4\n  seeds: 5"), "line 19: seeds is already set on line 18"),
        (
            edited_study("0.0003", "0.0003\n      learning_rate: 1"),
            "line 15: spec.train.ppo.learning_rate: this is learningRate again",
        ),
        (edited_study("step_cost: 0.0001", "step_cost: .inf"), "line 17: .inf is not a finite number"),
        (edited_study("  seeds", "\tseeds"), "line 18: YAML cannot be indented with tabs"),
        (edited_study("  seeds", "   seeds"), "line 18: this is not valid YAML"),
        (edited_study("résultats/kuka 🌱", r'"C:\Users\me"'), "line 6: a backslash in double quotes"),
        (edited_study("résultats/kuka 🌱", "{{ .Values.output }}"), "line 6: a key must be plain text"),
        (
            edited_study("task: kuka", "task: !!python/name:os.getcwd ''"),
            "line 8: the tag tag:yaml.org,2002:python/name",
        ),
        (edited_study("task: kuka", "task: &a [*a]"), "line 8: *a has no &a that ends before it"),
        (edited_study("task: kuka", "task: ku\x07ka"), "line 8: this has a character that is not text"),
        (STUDY_YAML + "---\n" + STUDY_YAML, "line 26: a second study is named kuka"),
        (
            edited_study("name: kuka", "name: 2026"),
            "line 4: metadata.name: expected text, but got 2026. Put it in quotes.",
        ),
        ("kind: ConfigMap", "holds no `kind: Study`"),
        ("just words", "line 1: expected keys and values"),
        ("# nothing", "the file is empty"),
        (STUDY_YAML.encode("utf-16")[:-1], "cut off, or is not text"),
    ],
    ids=lambda value: value[:40] if len(value) < 120 and isinstance(value, str) else "",
)
def test_a_mistake_gets_one_message_with_its_line_and_the_fix(write_file, text, message):
    with pytest.raises(InputError) as caught:
        load_study(write_file(text))
    assert message in str(caught.value)
    assert "study.yaml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_an_error_from_a_check_gets_the_line_of_the_value_it_quotes(write_file):
    def refuse(task):
        def check(study):
            raise InputError(f"task: {task!r} is not a preset.")

        return check

    path = write_file(STUDY_YAML + "      task:\n      - ant\n      - hoper\n")
    for task, line in {"kuka": 8, "hoper": 24}.items():
        with pytest.raises(InputError, match=f"line {line}: task: '{task}'"):
            load_study(path, refuse(task))


@settings(deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(STUDY_YAML)),
            st.integers(0, 12),
            st.binary(max_size=2) | st.text("&*[]{}:-!|>'\"#\n\t <?", max_size=3).map(str.encode),
        ),
        max_size=3,
    )
)
def test_a_mangled_file_is_read_or_refused_and_never_crashes(tmp_path_factory, edits):
    data = STUDY_YAML.encode()
    for start, length, new in edits:
        data = data[:start] + new + data[start + length :]
    path = tmp_path_factory.getbasetemp() / "mangled.yaml"
    path.write_bytes(data)
    try:
        study = load_study(path)
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert type(study).parse(json.loads(json.dumps(study.given()))) == study
