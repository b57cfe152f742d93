import pytest

import seedpod
from seedpod import InputError


def test_a_video_that_cannot_be_saved_is_bad_input(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"video")
    video = seedpod.Video(str(tmp_path / "a.mp4"))
    assert video.save(tmp_path / "new" / "b.mp4").read_bytes() == b"video"
    with pytest.raises(InputError, match="cannot write"):
        video.save(tmp_path / "a.mp4" / "b.mp4")
