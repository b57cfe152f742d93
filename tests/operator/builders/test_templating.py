from hypothesis import example, given, settings
from hypothesis import strategies as st

from seedpod_operator.builders.templating import Templates

TEMPLATES = Templates()


@settings(max_examples=60, deadline=None)
@given(st.text())
@example("a\n  hostNetwork: true\n{{ 7 * 7 }} \u2028\x85\x7f \U0001f331 '\"\\ # *x")
def test_any_text_passes_through_a_template_unchanged(text):
    pod = TEMPLATES.render("pod", labels={}, annotations={"note": text}, spec={"args": [text]})
    assert (pod["metadata"]["annotations"]["note"], pod["spec"]) == (text, {"args": [text]})
