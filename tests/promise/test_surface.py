import pytest

from tests.promise.generated import GENERATED, ROOT


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_file_is_current(name):
    assert (ROOT / name).read_text(encoding="utf-8").splitlines() == GENERATED[name]().splitlines(), (
        f"If the change is meant, run `make refresh` and commit {name}. A line that goes from surface.txt breaks users."
    )
