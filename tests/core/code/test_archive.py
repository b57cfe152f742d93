"""Packing the selected files."""

import os

import pytest

from seedpod_core.code import archive, pack, select
from seedpod_core.errors import InputError
from tests.core.code.folders import folder_of


def test_the_digest_follows_the_content_alone(tmp_path):
    first, second = (folder_of(tmp_path / name, {"b.py": "1", "a/c.py": "2"}) for name in "xy")
    os.utime(second / "b.py", (5, 5))
    assert pack(select(first)) == pack(select(second))
    (second / "b.py").write_text("3")
    assert pack(select(first)).digest != pack(select(second)).digest


def test_a_large_folder_is_refused_with_its_largest_part(tmp_path):
    folder_of(tmp_path, {"env.py": "", "videos/a.mp4": ""})
    os.truncate(tmp_path / "videos/a.mp4", archive.SIZE_LIMIT + 1)
    with pytest.raises(InputError, match=r"limit is .* 200 MB.* videos \(200 MB\)"):
        pack(select(tmp_path))
