import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from seedpod_operator.builders import names


@settings(max_examples=100, deadline=None)
@given(st.text("a9.-", min_size=1, max_size=253), st.text(max_size=80))
@example("9" * 253, "r" * 80)
def test_names_are_legal_and_distinct(owner, purpose):
    name = names.child_name(owner, "uid", purpose)
    assert re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", f"{name}-worker-255")
    assert len({name, names.child_name(owner + "a", "uid", purpose), names.child_name(owner, "other", purpose)}) == 3
    assert re.fullmatch(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?", names.label_value(owner + purpose))
