import pytest

from tests.promise.compatibility import broken_promises
from tests.promise.generated import GENERATED, ROOT, SURFACE, refresh
from tests.promise.surface import surface


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_file_is_current(name):
    committed = (ROOT / name).read_text(encoding="utf-8").splitlines()
    assert committed == GENERATED[name]().splitlines(), f"If the change is meant, run `make refresh` and commit {name}."


def test_the_code_keeps_every_promise():
    broken = broken_promises((ROOT / SURFACE).read_text(encoding="utf-8"), surface())
    assert not broken, "Users depend on these, so make them work again."


def test_refresh_refuses_to_drop_a_line(tmp_path):
    file = tmp_path / SURFACE
    file.parent.mkdir(parents=True)
    file.write_text("seedpod.InputError\nseedpod.gone(run)\n")
    with pytest.raises(SystemExit, match=r"again:\n  seedpod.gone\(run\)$"):
        refresh(tmp_path)
    assert file.read_text() == "seedpod.InputError\nseedpod.gone(run)\n"


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("seedpod run --json", "seedpod run --json\nseedpod run --redo VALUE", True),
        ("seedpod run --json", "seedpod run", False),
        ("seedpod.f(a, *, b=1)", "seedpod.f(a, c=None, *, d=(), b=1)", True),
        ("seedpod.f(a, *, b=1)", "seedpod.g(a, *, b=1)", False),
        ("seedpod.f(a, *, b=1)", "seedpod.f(a, *, b=2)", False),
        ("seedpod.f(a, *, b=1)", "seedpod.f(a)", False),
        ("seedpod.f(a, *, b=1)", "seedpod.f(a, *, b=1, c)", False),
        ("seedpod.f(a, b=1)", "seedpod.f(a, c=2, b=1)", False),
        ("seedpod.f(a, b=1)", "seedpod.f(a, *, b=1)", False),
        ("seedpod.f(*outputs)", "seedpod.f(*outputs, to=None)", True),
        ("seedpod.f(*outputs)", "seedpod.f(to=None, *outputs)", False),
        ("v1 Study.spec.x: string (a, b)", "v1 Study.spec.x: string (a, c, b)", True),
        ("v1 Study.spec.x: string (a, b)", "v1 Study.spec.x: string (a)", False),
        ("v1 Study.spec.x: string (a, b)", "v1 Study.spec.x: integer (a, b)", False),
    ],
)
def test_a_promise_may_grow_but_not_change(old, new, is_kept):
    assert broken_promises(old, new) == ([] if is_kept else [old])
