"""From what a user types to a store."""

import subprocess
import sys
from pathlib import Path

import pytest

from seedpod_core.errors import InputError
from seedpod_core.store import open_store


@pytest.mark.parametrize("spelling", ["~/my runs/é", "~/my runs/é/", "my runs//é", "./my runs/x/../é"])
def test_all_spellings_of_a_folder_open_it(spelling, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    store = open_store(spelling)
    monkeypatch.chdir("/")
    store.write("a", b"1")
    assert (tmp_path / "my runs/é/a").read_bytes() == b"1"


@pytest.mark.parametrize(
    "spelling", ["gs://bucket/a/b/", "gs://bucket//a//b", "GS://bucket/a/b", Path("gs://bucket/a/b")]
)
def test_all_spellings_of_a_bucket_url_open_it(spelling):
    assert open_store(spelling).url == "gs://bucket/a/b"


@pytest.mark.parametrize("location", ["", " ", "gs://", "gs://Bucket/a", "gs://bucket/a/../b", "ftp://host/a"])
def test_what_is_not_a_location_is_refused(location):
    with pytest.raises(InputError, match="gs://bucket/prefix"):
        open_store(location)


@pytest.mark.parametrize("location", ["s3://", "s3://Bucket/a", "s3://bucket/a/../b", "s3://id:hid/den@bucket/a"])
def test_a_malformed_s3_url_is_refused_without_showing_a_key(location):
    with pytest.raises(InputError, match="Write s3://bucket/prefix") as caught:
        open_store(location)
    assert "hid" not in str(caught.value)


def test_a_folder_needs_no_clouds_library(tmp_path):
    code = "import sys, seedpod_core.runs as s; s.RunStore(sys.argv[1]).exists()"
    code += "; assert not {'google.auth', 'botocore'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
