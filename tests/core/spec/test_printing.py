"""YAML that is printed for people."""

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seedpod_core.spec.documents import parse_documents
from seedpod_core.spec.printing import to_yaml


@pytest.mark.parametrize("text", ["Рука naïve", "腕 🦾", "می\u200cشود"])
def test_text_is_shown_as_typed(text):
    assert to_yaml([{text: text}]) == f"{text}: {text}\n"


@pytest.mark.parametrize("character", "\x1b\x07\r\x7f\x85\x9b\u2028\u202e\u2066")
def test_control_characters_are_escaped(character):
    printed = to_yaml([{"note": f"é{character}é"}])
    assert character not in printed
    assert printed.count("é") == 2


@settings(derandomize=True, deadline=None)
@given(st.text())
@example("1e-4")
@example("0o17")
@example("é\\\u202e")
def test_text_reads_back_the_same_in_both_versions_of_yaml(text):
    printed = to_yaml([{"note": text}])
    assert parse_documents(printed, "printed")[0].value == yaml.safe_load(printed) == {"note": text}
