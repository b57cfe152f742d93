"""A file gives the same text however it was saved."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.spec.files import load_study
from seedpod_core.spec.text import read_text
from tests.core.spec.samples import STUDY_YAML


def test_windows_1252_is_read_with_a_warning(write_file, caplog):
    assert load_study(write_file(STUDY_YAML.replace(" 🌱", "").encode("cp1252"))).spec.output == "résultats/kuka"
    assert "Windows-1252" in caplog.text


def test_a_path_may_have_spaces_accents_and_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mon étude.yaml").write_text(STUDY_YAML)
    assert load_study("~/mon étude.yaml").metadata.name == "kuka"
    with pytest.raises(InputError, match=r"no such file\. Did you mean .*mon étude\.yaml"):
        load_study("~/mon étude.yml")
    with pytest.raises(InputError, match="Is a directory"):
        load_study("~/")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["no mark", "mark"])
@pytest.mark.parametrize(
    "text", ["task: ant", "task: é", "# ÅÄÖ\ntask: ant\n\n", "task: €5 “x”\n", "task: 日本語 🌱\n"]
)
def test_a_short_unicode_file_is_read_without_a_warning(write_file, caplog, text, mark, encoding):
    assert read_text(write_file((mark + text).encode(encoding))) == text
    assert not caplog.text


@pytest.mark.parametrize(
    "text", ["task: é", "# Größe\ntask: ant\n", "task: €5 “x”\n", "#" * 300_000 + "é\n"], ids=range(4)
)
def test_accents_in_windows_1252_are_kept_wherever_they_are(write_file, text):
    assert read_text(write_file(text.encode("cp1252"))) == text


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "shift_jis", "gbk", "mac_roman"])
def test_a_comment_in_another_code_page_does_no_harm(write_file, caplog, encoding):
    text = "# Ťažké, тест、 Å\ntask: ant\n"
    assert read_text(write_file(text.encode(encoding, errors="ignore"))).endswith("\ntask: ant\n")
    assert "Windows-1252" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_short_file_may_end_with_ctrl_z(write_file, encoding):
    assert read_text(write_file("task: pré\n\x1a".encode(encoding))) == "task: pré\n"


def test_a_binary_file_is_refused(write_file):
    with pytest.raises(InputError, match="is not text"):
        read_text(write_file(bytes(range(256))))
