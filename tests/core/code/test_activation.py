import hashlib
import importlib
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from seedpod_core.code import Archive, activated, archive_name, pack, select
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Code
from seedpod_core.store import open_store
from tests.core.code.folders import add_wheel, folder_of


def shipped(output, archive, requirements=()):
    """The arguments of `activated` for a run of the study at `output`."""
    open_store(output).write(archive_name(archive.digest), archive.data)
    return f"{output}/runs/one", Code(digest=archive.digest, requirements=list(requirements))


def child_prints(expression):
    return subprocess.check_output([sys.executable, "-P", "-c", f"print({expression})"], text=True).strip()


def test_the_code_is_the_working_directory_and_importable_until_the_end(tmp_path, location):
    code = folder_of(tmp_path / "code", {"shipped/env.py": "GAIN = 1", "arm.urdf": "<robot/>", "tool.sh": ""})
    (code / "tool.sh").chmod(0o755)
    before = (Path.cwd(), list(sys.path), dict(os.environ))
    with activated(*shipped(location, pack(select(code)))) as folder:
        assert Path("arm.urdf").read_text() == "<robot/>"
        assert [os.access(name, os.X_OK) for name in ("tool.sh", "arm.urdf")] == [True, False]
        assert importlib.import_module("shipped.env").GAIN == 1
        assert child_prints("__import__('shipped.env').env.GAIN") == "1"
    assert (Path.cwd(), sys.path, dict(os.environ)) == before
    assert not folder.exists()
    assert not {"shipped", "shipped.env"} & set(sys.modules)


def test_an_edited_copy_that_is_already_loaded_does_not_hide_the_shipped_module(tmp_path, monkeypatch):
    code = folder_of(tmp_path / "code", {"edited_env.py": "GAIN = 1"})
    run = shipped(tmp_path / "out", pack(select(code)))
    (code / "edited_env.py").write_text("GAIN = 2")
    monkeypatch.syspath_prepend(code)
    edited = importlib.import_module("edited_env")
    with activated(*run):
        assert importlib.import_module("edited_env").GAIN == 1
    assert sys.modules.pop("edited_env") is edited


def test_requirements_are_installed_beside_this_python(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # numpy must be found where it already is
    code = folder_of(tmp_path / "code", {"env.py": ""})
    heartbeats = []
    wheel = add_wheel(code, "extra_gear", "RATIO = 7", requires=["numpy"])
    with activated(*shipped(tmp_path / "out", pack(select(code)), [wheel]), heartbeat=lambda: heartbeats.append(1)):
        assert child_prints("__import__('extra_gear').RATIO") == "7"
        assert importlib.util.find_spec("extra_gear")
    assert heartbeats
    assert not importlib.util.find_spec("extra_gear")


def test_a_requirement_may_not_replace_numpy(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    code = folder_of(tmp_path / "code", {"env.py": ""})
    run = shipped(tmp_path / "out", pack(select(code)), [add_wheel(code, "numpy", "")])
    with pytest.raises(InputError, match=r"(?s)pip could not install.*numpy"), activated(*run):
        pass


def test_missing_or_damaged_code_is_a_clear_error(tmp_path):
    archive = pack(select(folder_of(tmp_path / "code", {"env.py": ""})))
    run, code = shipped(tmp_path / "out", Archive(archive.digest, archive.data[:-1]))
    with pytest.raises(SeedpodError, match="checksum"), activated(run, code):
        pass
    with pytest.raises(InputError, match="is missing"), activated(tmp_path / "elsewhere/runs/one", code):
        pass


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../escaped", tarfile.REGTYPE),
        ("{tmp}/escaped", tarfile.REGTYPE),
        ("a", tarfile.SYMTYPE),
        ("a", tarfile.LNKTYPE),
    ],
)
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name, kind):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        member = tarfile.TarInfo(name.format(tmp=tmp_path))
        member.type, member.linkname = kind, str(tmp_path / "escaped")
        tar.addfile(member)
    run = shipped(tmp_path / "out", Archive(hashlib.sha256(buffer.getvalue()).hexdigest(), buffer.getvalue()))
    with pytest.raises(InputError, match="not a plain file"), activated(*run):
        pass
    assert not (tmp_path / "escaped").exists()
