"""A file that is too large, or expands too far, is refused."""

import cProfile
import json

import pytest

from seedpod_core.errors import InputError
from seedpod_core.planner import check_study
from seedpod_core.spec.files import load_study, read_documents
from tests.core.spec.samples import STUDY_DATA, STUDY_YAML, edited_study


def count_calls(profile):
    return sum(entry.callcount for entry in profile.getstats())


@pytest.fixture(scope="module")
def calls_allowed(tmp_path_factory):
    """Four times the work of reading the largest file within the limits. Function calls, unlike seconds, are steady."""
    path = tmp_path_factory.mktemp("limits") / "largest.yaml"
    path.write_text("".join(f"key{n}: 1\n" for n in range(9990)))
    with cProfile.Profile() as profile:
        read_documents(path)
    return 4 * count_calls(profile)


def nested_aliases(first):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# " + "x" * (1 << 20), "limit of 1 MiB"),
        ("a: " + "[" * 500_000, "32 levels"),
        ("[" * 400_000 + "]" * 400_000, "32 levels"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50)), "32 levels"),
        (nested_aliases("x"), "20,000 keys and values"),
        (nested_aliases("x" * 500_000), "2 MiB of text"),
        ("a: [" + "1," * 500_000 + "]", "20,000 keys and values"),
        ("---\n" * 250_000, "20,000 keys and values"),
        (STUDY_YAML + "".join(f"  key{n}: 1\n" for n in range(9000)), "and more"),
        (edited_study("2000000", "9" * 900_000), "expected a whole number"),
        (edited_study("2000000", "'" + "9" * 900_000 + "x'"), "expected a whole number"),
    ],
    ids=range(11),
)
def test_a_file_beyond_the_limits_is_refused_promptly(write_file, calls_allowed, text, message):
    path = write_file(text)
    with cProfile.Profile() as profile, pytest.raises(InputError, match=message):
        load_study(path)
    assert count_calls(profile) < calls_allowed


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({f"environment.args.a{n}": list(range(100)) for n in range(30)}, "2,000"),
        ({f"environment.args.a{n}": [1] for n in range(6000)}, "32"),
    ],
    ids=["values", "keys"],
)
def test_a_grid_beyond_the_limit_is_refused_promptly(write_file, calls_allowed, parameters, message):
    path = write_file(json.dumps(STUDY_DATA | {"spec": STUDY_DATA["spec"] | {"search": {"parameters": parameters}}}))
    with cProfile.Profile() as profile, pytest.raises(InputError, match=message):
        load_study(path, lambda study: check_study(study.spec))
    assert count_calls(profile) < calls_allowed
