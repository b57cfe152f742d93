"""A study means the same however it was written or saved."""

import codecs
import json
import time

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.planner import check_study
from seedpod_core.spec.documents import parse_documents
from seedpod_core.spec.files import load_studies, load_study, load_train_block, parse_assignments

CLEAN = """\
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: kuka
spec:
  output: résultats/kuka 🌱
  train:
    task: kuka
    steps: 2000000
    network:
      policyLayers: [64, 32]
      valueLayers: [64, 32]
    ppo:
      learningRate: 0.0003
    environment:
      args:
        step_cost: 0.0001
  seeds: 4
  search:
    parameters:
      ppo.entropyWeight: [0.0001, 0.01]
"""
DATA = yaml.safe_load(CLEAN)
SERVED = {
    **DATA,
    "metadata": {
        "name": "kuka",
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(DATA) + "\n"},
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "generation": 2,
        "managedFields": [{"fieldsV1": {"f:spec": {".": {}}}}],
        "resourceVersion": "123",
        "uid": "0a1b",
    },
    "status": {"conditions": [{"type": "Complete", "status": "True"}]},
}


def changed(*pairs):
    text = CLEAN
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")},
    "powershell": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "ctrl-z": CLEAN + "\x1a",
    "no final newline": CLEAN.rstrip(),
    "trailing blanks": CLEAN.replace("\n", " \t\n"),
    "blank lines with tabs": CLEAN.replace("\n", "\n\t\n"),
    "from a web page": CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
    "fenced": f"```yaml\n{CLEAN}```\n",
    "indented": "".join(f"    {line}\n" for line in CLEAN.splitlines()),
    "comments": "# A study\n" + CLEAN.replace("\n", "  # why\n"),
    "commented-out block": changed("    ppo:", "    evaluation:\n      # episodes: 3\n    ppo:"),
    "markers": f"%YAML 1.2\n---\n{CLEAN}...\n---\n# nothing\n",
    "with other kinds": f"kind: ConfigMap\ndata: {{a: b}}\n---\n\ufeff{CLEAN}",
    "anchor": changed("policyLayers: [", "policyLayers: &sizes [", "valueLayers: [64, 32]", "valueLayers: *sizes"),
    "merge": changed("    task: kuka\n", "    <<: [{task: kuka, steps: 1}, {task: ant}]\n"),
    **{
        f"steps {n}": changed("2000000", n)
        for n in ("2e6", "2E+6", "2.0e6", "2_000_000", "2M", "2000k", "'2e6'", '"2M"')
    },
    "exponents": changed("0.0003", "3e-4", "step_cost: 0.0001", "step_cost: 1e-4", "[0.0001, 0.01]", "[1e-4, .01]"),
    "quoted": changed("0.0003", '"3e-4"', "seeds: 4", "seeds: '4'", "[64, 32]", '["64", "32"]'),
    "snake_case": changed(
        "learningRate", "learning_rate", "policyLayers", "policy_layers", "apiVersion", "api_version"
    ),
    "json": json.dumps(DATA),
    "json with tabs": json.dumps(DATA, indent="\t", ensure_ascii=False),
    "compact json": json.dumps(DATA, separators=(",", ":")),
    "kubectl": yaml.safe_dump(SERVED),
    "kubectl list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [SERVED], "metadata": {}}),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("form", FORMS)
def test_each_form_means_the_same(saved, form):
    clean = load_study(saved(CLEAN))
    assert (clean.spec.train.steps, clean.spec.output) == (2_000_000, "résultats/kuka 🌱")
    assert load_study(saved(FORMS[form])).given() == clean.given()


def test_windows_1252_is_read_with_a_warning(saved, caplog):
    assert load_study(saved(CLEAN.replace(" 🌱", "").encode("cp1252"))).spec.output == "résultats/kuka"
    assert "Windows-1252" in caplog.text


def test_several_studies(saved):
    path = saved(CLEAN + "---\n" + changed("name: kuka", "name: second"))
    assert [study.metadata.name for study in load_studies(path)] == ["kuka", "second"]
    with pytest.raises(InputError, match=r"2 studies \(kuka, second\)"):
        load_study(path)


def test_a_path_may_have_spaces_accents_and_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mon étude.yaml").write_text(CLEAN)
    assert load_study("~/mon étude.yaml").metadata.name == "kuka"
    with pytest.raises(InputError, match=r"no such file\. Did you mean .*mon étude\.yaml"):
        load_study("~/mon étude.yml")
    with pytest.raises(InputError, match="Is a directory"):
        load_study("~/")


@pytest.mark.parametrize(
    "text",
    [
        "task: ant\nppo: {learning_rate: 1e-4}",
        "train: {task: ant, ppo: {learningRate: 1e-4}}",
        "kind: Study\nmetadata: {name: a}\nspec: {train: {task: ant, ppo: {learningRate: 1e-4}}}",
    ],
)
def test_a_train_block_holds_only_what_was_written(saved, text):
    assert load_train_block(saved(text)) == {"task": "ant", "ppo": {"learningRate": 1e-4}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-4", 1e-4),
        ("-1_000", -1000),
        ("010", 10),
        ("0x10", 16),
        ("True", True),
        ("null", None),
        ("[1e3, a, {b: 2}]", [1000.0, "a", {"b": 2}]),
        ("'1e-4'", "1e-4"),
        *((text, text) for text in ("no", "on", "12:30", "2026-01-01", "1.2.3", "4x4", "2M", "a=b", "inf", "1_")),
    ],
)
def test_free_form_values_in_files_and_on_the_command_line(text, value):
    in_file = parse_documents(f"key: {text}", "file")[0].value["key"]
    [assigned] = parse_assignments([f"environment.args.key={text}"]).values()
    assert repr(in_file) == repr(assigned) == repr(value)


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
            changed("learningRate", "lerningRate"),
            "line 14: spec.train.ppo.lerningRate: unknown key. Did you mean learningRate?",
        ),
        (changed("task:", "taks:"), "line 8: spec.train.taks: unknown key. Did you mean task?"),
        (
            changed("steps: 2000000", "discount: 0.9"),
            "line 9: spec.train.discount: unknown key. Did you mean spec.train.ppo.discount?",
        ),
        (changed("steps: 2000000", "ppo.epochs: 3"), "Did you mean spec.train.ppo.epochs, written as one block inside"),
        (changed("steps: 2000000", "zzz: 3"), "The keys here are: task, steps, seed,"),
        (changed("kind: Study", "kind: study"), "line 2: kind: expected 'Study', but got 'study'. Did you mean Study?"),
        (changed("name: kuka", "name: My_Study"), "line 4: metadata.name: expected lower-case letters, digits and '-'"),
        (changed("2000000", "2,000,000"), "line 9: spec.train.steps: expected a whole number, such as 500, 1e6 or 2M"),
        (changed("2000000", "true"), "line 9: spec.train.steps: expected a number, not true or false"),
        (changed("0.0003", ""), "line 14: spec.train.ppo.learningRate: expected a number, but got nothing"),
        (changed("0.0003", "0,0003"), "line 14: spec.train.ppo.learningRate: expected a number, such as 0.99"),
        (
            changed("[64, 32]", "\n      - 64\n      - 0"),
            "line 13: spec.train.network.policyLayers[1]: expected at least 1",
        ),
        (changed("seeds: 4", "seeds: [1, x]"), "line 18: spec.seeds"),
        (changed("    task: kuka\n", ""), "line 7: spec.train.task: this is required"),
        (changed("  seeds: 4", "  seeds: 4\n  seeds: 5"), "line 19: seeds is already set on line 18"),
        (
            changed("0.0003", "0.0003\n      learning_rate: 1"),
            "line 15: spec.train.ppo.learning_rate: this is learningRate again",
        ),
        (changed("step_cost: 0.0001", "step_cost: .inf"), "line 17: .inf is not a finite number"),
        (changed("  seeds", "\tseeds"), "line 18: YAML cannot be indented with tabs"),
        (changed("  seeds", "   seeds"), "line 18: this is not valid YAML"),
        (changed("résultats/kuka 🌱", r'"C:\Users\me"'), "line 6: a backslash in double quotes"),
        (changed("résultats/kuka 🌱", "{{ .Values.output }}"), "line 6: a key must be plain text"),
        (changed("task: kuka", "task: !!python/name:os.getcwd ''"), "line 8: the tag tag:yaml.org,2002:python/name"),
        (changed("task: kuka", "task: &a [*a]"), "line 8: *a has no &a that ends before it"),
        (changed("task: kuka", "task: ku\x07ka"), "line 8: this has a character that is not text"),
        (CLEAN + "---\n" + CLEAN, "line 26: a second study is named kuka"),
        (changed("name: kuka", "name: 2026"), "line 4: metadata.name: expected text, but got 2026. Put it in quotes."),
        ("kind: ConfigMap", "holds no `kind: Study`"),
        ("just words", "line 1: expected keys and values"),
        ("# nothing", "the file is empty"),
        (CLEAN.encode("utf-16")[:-1], "cut off, or is not text"),
    ],
    ids=lambda value: value[:40] if len(value) < 120 and isinstance(value, str) else "",
)
def test_a_fault_gets_one_message_with_its_line_and_the_fix(saved, text, message):
    with pytest.raises(InputError) as caught:
        load_study(saved(text))
    assert message in str(caught.value)
    assert "study.yaml" in str(caught.value)
    assert "\n" not in str(caught.value)


def test_the_fault_of_a_later_check_gets_the_line_of_its_value(saved):
    def refuse(task):
        def check(study):
            raise InputError(f"task: {task!r} is not a preset.")

        return check

    path = saved(CLEAN + "      task:\n      - ant\n      - hoper\n")
    for task, line in {"kuka": 8, "hoper": 24}.items():
        with pytest.raises(InputError, match=f"line {line}: task: '{task}'"):
            load_study(path, refuse(task))


def laughs(first):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# " + "x" * (1 << 20), "limit of 1 MiB"),
        ("a: " + "[" * 500_000, "32 levels"),
        ("[" * 400_000 + "]" * 400_000, "32 levels"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50)), "32 levels"),
        (laughs("x"), "20,000 keys and values"),
        (laughs("x" * 500_000), "2 MiB of text"),
        ("a: [" + "1," * 500_000 + "]", "20,000 keys and values"),
        ("---\n" * 250_000, "20,000 keys and values"),
        (CLEAN + "".join(f"  key{n}: 1\n" for n in range(9000)), "and more"),
        (changed("2000000", "9" * 900_000), "expected a whole number"),
        (changed("2000000", "'" + "9" * 900_000 + "x'"), "expected a whole number"),
    ],
    ids=range(11),
)
def test_a_file_beyond_the_limits_is_refused_within_a_second(saved, text, message):
    path, start = saved(text), time.process_time()
    with pytest.raises(InputError, match=message):
        load_study(path)
    assert time.process_time() - start < 1


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


@settings(deadline=None)
@given(JSON, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_any_json_is_read_as_json_reads_it(value, indent, escaped):
    text = json.dumps({"key": value}, indent=indent, ensure_ascii=escaped)
    assert repr(parse_documents(text, "file")[0].value) == repr({"key": value})


@settings(deadline=None, max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)),
            st.integers(0, 12),
            st.binary(max_size=2) | st.text("&*[]{}:-!|>'\"#\n\t <?", max_size=3).map(str.encode),
        ),
        max_size=3,
    )
)
def test_a_mangled_file_is_read_or_refused_and_never_crashes(tmp_path_factory, edits):
    data = CLEAN.encode()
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


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({f"environment.args.a{n}": list(range(100)) for n in range(30)}, "2,000"),
        ({f"environment.args.a{n}": [1] for n in range(6000)}, "32"),
    ],
    ids=["values", "keys"],
)
def test_a_grid_beyond_the_limit_is_refused_within_a_second(saved, parameters, message):
    path, start = (
        saved(json.dumps(DATA | {"spec": DATA["spec"] | {"search": {"parameters": parameters}}})),
        time.process_time(),
    )
    with pytest.raises(InputError, match=message):
        load_study(path, lambda study: check_study(study.spec))
    assert time.process_time() - start < 1
