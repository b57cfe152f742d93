import os
import shutil
import subprocess

import pytest

from seedpod_core.code import select
from seedpod_core.errors import InputError
from tests.core.code.folders import folder_of

KEY = "-----BEGIN " + "RSA PRIVATE KEY-----\n"


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
@pytest.mark.parametrize("below", [".", "project"])
def test_the_same_files_are_chosen_as_by_git(tmp_path, below):
    names = ["a.py", "a.log", "keep.log", "build/x.py", "build/keep.log", "sub/build/y.py", "sub/b.log", "sub/c.tmp"]
    names += [
        "top.txt",
        "sub/top.txt",
        "data/deep/z.bin",
        "data/deep/z.md",
        "with space.py",
        "#hash",
        "mine.py",
        "é.py",
    ]
    folder_of(tmp_path / "project", dict.fromkeys(names, "x"))
    rules = {".gitignore": "*.log\n!keep.log\n# comment\n\\#hash\n!\n", "project/sub/.gitignore": "!b.log\r\n*.tmp\r\n"}
    folder_of(tmp_path, rules | {"project/.gitignore": "build/\n/top.txt\ndata/**/*.bin\n"})
    git = ["git", "-c", "core.excludesFile=", "-C", tmp_path / below]
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    folder_of(tmp_path, {".git/info/exclude": "mine.py"})
    listed = subprocess.check_output([*git, "ls-files", "-z", "--others", "--exclude-standard"], text=True)
    assert set(select(tmp_path / below).files) == set(listed.strip("\0").split("\0"))


def test_a_folder_that_the_repository_ignores_can_still_be_sent(tmp_path):
    folder_of(tmp_path, {".git/HEAD": "", ".gitignore": "scratch/", "scratch/env.py": ""})
    assert list(select(tmp_path / "scratch").files) == ["env.py"]


@pytest.mark.parametrize(
    ("include", "sent"),
    [
        ([], []),
        (["assets"], ["assets/big.bin", "assets/meshes/arm.obj", "assets/meshes/x[1].obj"]),
        (["./assets/meshes/"], ["assets/meshes/arm.obj", "assets/meshes/x[1].obj"]),
        (["assets/meshes/x[1].obj"], ["assets/meshes/x[1].obj"]),
        (["**/arm.*"], ["assets/meshes/arm.obj"]),
    ],
)
def test_include_brings_back_just_what_it_names(tmp_path, include, sent):
    assets = ["assets/big.bin", "assets/meshes/arm.obj", "assets/meshes/x[1].obj", "assets/id_rsa"]
    folder_of(tmp_path, {".gitignore": "assets/", **dict.fromkeys(assets, "")})
    assert sorted(select(tmp_path, include).files) == [".gitignore", *sent]


@pytest.mark.parametrize("pattern", ["mesh", "../outside.py"])
def test_an_include_that_matches_nothing_inside_is_refused(tmp_path, pattern):
    folder_of(tmp_path, {"code/env.py": "", "outside.py": ""})
    with pytest.raises(InputError, match="matches nothing inside"):
        select(tmp_path / "code", [pattern])


def test_credentials_are_sent_only_when_named_one_by_one(tmp_path):
    secrets = {".env": "A=1", "sub/tls.PEM": "", "notes.txt": KEY, "project-123.json": '{"type": "service_account"}'}
    folder_of(tmp_path, {"env.py": "", "keyboard.py": "", ".ssh/config": "", **secrets})
    (tmp_path / "innocent").symlink_to(".env")
    selection = select(tmp_path, [".", "**/*"])
    assert sorted(selection.files) == ["env.py", "keyboard.py"]
    assert selection.left_out == dict.fromkeys([*secrets, ".ssh/", "innocent"], "looks like a credential")
    assert ".env" in select(tmp_path, [".env"]).files


def test_environments_results_and_bad_links_are_left_out(tmp_path):
    code = folder_of(
        tmp_path / "code", dict.fromkeys(["env.py", "v/pyvenv.cfg", "out/run.json", "__pycache__/e.pyc"], "")
    )
    folder_of(tmp_path, {"shared/arm.obj": "mesh"})
    (code / "meshes").symlink_to("../shared")
    (code / "alias.py").symlink_to("env.py")
    (code / "loop").symlink_to(".")
    (code / "broken").symlink_to("nowhere")
    (code / "itself").symlink_to("itself")
    os.mkfifo(code / "pipe")
    selection = select(code)
    assert sorted(selection.files) == ["alias.py", "env.py"]
    assert sorted(selection.left_out) == ["broken", "itself", "loop/", "meshes/", "out/", "pipe", "v/"]
    assert select(code, ["meshes"]).files["meshes/arm.obj"] == 4


@pytest.mark.parametrize(("name", "error"), [("missing", "is not a folder"), (".", "no files to send")])
def test_nothing_to_send_is_an_error(tmp_path, name, error):
    with pytest.raises(InputError, match=error):
        select(tmp_path / name)
