"""What is special to S3: servers that differ from Amazon's, and the checks of a conditional write."""

import pytest

from seedpod_core.errors import InputError
from seedpod_core.runs import RunStore
from seedpod_core.spec.study import StudySpec
from seedpod_core.store import open_store
from seedpod_core.study_output import StudyOutput
from seedpod_core.writing import DRAFT_PREFIX
from tests.core.runs.builders import new_run
from tests.gcs import BUCKET
from tests.s3 import aws_client


def stored_keys(server, url):
    listing = aws_client("s3", server).list_objects_v2(Bucket=BUCKET, Prefix=url.rpartition("/")[2])
    return [item["Key"].partition("/")[2] for item in listing.get("Contents", [])]


@pytest.mark.parametrize("answer", ["ignores", "refuses"])
def test_a_server_without_conditional_writes_is_refused_before_anything_is_stored(s3_proxy, s3_server, s3_url, answer):
    def carry_out(method, path, body, headers):
        if "If-None-Match" not in headers:
            return s3_proxy.forward(method, path, body, headers)
        return (200, {}, b"") if answer == "ignores" else s3_proxy.error(501)

    s3_proxy.carry_out = carry_out
    spec = StudySpec.parse({"train": {"task": "cartpole"}})
    for start in (new_run, lambda url: StudyOutput(url).claim("study", spec)):
        with pytest.raises(InputError, match="does not honour conditional writes"):
            start(s3_url)
    assert stored_keys(s3_server, s3_url) == []
    assert not RunStore(s3_url).exists()  # reading needs no conditional write


def test_the_server_is_probed_once_and_no_probe_is_left_or_listed(s3_proxy, s3_server, s3_url):
    store = open_store(s3_url)
    listed_meanwhile = []
    s3_proxy.fault = lambda method, path: listed_meanwhile.append(store.names()) if method == "DELETE" else None
    assert store.create("a", b"") and store.child("b").create("c", b"")
    assert listed_meanwhile == [[]]
    assert stored_keys(s3_server, s3_url) == ["a", "b/c"]


def test_a_conflict_with_a_write_in_progress_is_retried(s3_proxy, s3_url):
    conflicts = [409, 409]
    s3_proxy.fault = lambda method, path: conflicts.pop() if conflicts and DRAFT_PREFIX not in path else None
    assert open_store(s3_url).create("claim", b"ours")
    assert s3_proxy.injected[409] == 2


def test_a_retried_create_loses_to_another_writer_of_the_same_bytes(s3_proxy, s3_url):
    store = open_store(s3_url)

    def another_gets_there_first(method, path):
        if path.endswith("/claim"):
            s3_proxy.fault = lambda method, path: None
            assert store.create("claim", b"same")
            return "cut"

    s3_proxy.fault = another_gets_there_first
    assert not store.create("claim", b"same")


def test_an_upload_that_is_changed_on_the_way_is_sent_again(s3_proxy, s3_url):
    bodies = [b"spoilt"]

    def carry_out(method, path, body, headers):
        return s3_proxy.forward(method, path, bodies.pop() if bodies else body, headers)

    s3_proxy.carry_out = carry_out
    open_store(s3_url).write("a", b"intact")
    assert (bodies, open_store(s3_url).read("a")) == ([], b"intact")


def test_the_markers_that_other_tools_make_for_folders_are_not_files(s3_server, s3_url):
    aws_client("s3", s3_server).put_object(Bucket=BUCKET, Key=f"{s3_url.rpartition('/')[2]}/empty/")
    assert open_store(s3_url).names() == []


def test_a_video_is_stored_with_its_type(s3_server, s3_url):
    open_store(s3_url).write("a.mp4", b"")
    stored = aws_client("s3", s3_server).head_object(Bucket=BUCKET, Key=f"{s3_url.rpartition('/')[2]}/a.mp4")
    assert stored["ContentType"] == "video/mp4"


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [("AWS_ENDPOINT_URL", "127.0.0.1:9", "Write AWS_ENDPOINT_URL as"), ("AWS_PROFILE", "absent", "profile .absent.")],
)
def test_a_wrong_variable_is_bad_input(s3_url, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=message):
        open_store(s3_url).names()


def test_an_endpoint_that_is_some_web_page_is_not_taken_for_an_empty_bucket(s3_proxy, s3_url):
    s3_proxy.carry_out = lambda *_: (404, {}, b"<!doctype html><p>Welcome")
    with pytest.raises(InputError, match="not that of an S3 server"):
        open_store(s3_url).names()
