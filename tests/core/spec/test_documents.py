"""YAML and JSON give the right values and lines."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seedpod_core.errors import InputError
from seedpod_core.spec.documents import parse_documents
from seedpod_core.spec.files import parse_assignments
from tests.core.spec.samples import JSON_VALUES


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-4", 1e-4),
        ("-1_000", -1000),
        ("010", 10),
        ("0x10", 16),
        (".5e3", 500.0),
        ("1_000.5", 1000.5),
        ("{task: module:Callable}", {"task": "module:Callable"}),
        ("True", True),
        ("null", None),
        ("[1e3, a, {b: 2}]", [1000.0, "a", {"b": 2}]),
        ("'1e-4'", "1e-4"),
        *(
            (text, text)
            for text in ("no", "on", "12:30", "2026-01-01", "1.2.3", "4x4", "2M", "a=b", "inf", "1_", "0b1", "=")
        ),
    ],
)
def test_free_form_values_in_files_and_on_the_command_line(text, value):
    in_file = parse_documents(f"key: {text}", "file")[0].value["key"]
    [assigned] = parse_assignments([f"environment.args.key={text}"]).values()
    assert repr(in_file) == repr(assigned) == repr(value)


@settings(deadline=None)
@given(JSON_VALUES, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_any_json_is_read_as_json_reads_it(value, indent, escaped):
    text = json.dumps({"key": value}, indent=indent, ensure_ascii=escaped)
    assert repr(parse_documents(text, "file")[0].value) == repr({"key": value})


def test_keys_are_text():
    [document] = parse_documents("1: a\nnull: b\ntrue: c", "file")
    assert document.value == {"1": "a", "null": "b", "true": "c"}


def test_an_alias_is_a_copy_of_the_latest_anchor_and_has_its_own_line():
    [document] = parse_documents("a: &x {n: 1}\nb: &x {n: 2}\nc:\n- 0\n- *x\n", "file")
    assert document.value == {"a": {"n": 1}, "b": {"n": 2}, "c": [0, {"n": 2}]}
    assert document.value["c"][1] is not document.value["b"]
    assert document.line(("c", 1, "n")) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [("<<: {a: 1}\nb: 1\nb: 2", "line 3: b is already set on line 2"), ("<<: 1\nb: 1", "line 1: << takes a block")],
)
def test_a_mistake_in_a_block_with_a_merge_gets_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_documents(text, "file")


@pytest.mark.parametrize("text", ['{"<<": {"a": 1}}', "'<<': {a: 1}", '<<: {"<<": {a: 1}}'])
def test_a_quoted_merge_key_is_text(text):
    [document] = parse_documents(text, "file")
    assert document.value == {"<<": {"a": 1}}
