from seedpod_core.orders import Outcome
from seedpod_core.planner import RenderEnded, encode


def test_older_releases_see_no_new_key_unless_a_video_failed():
    assert list(Outcome(status="complete").plain()) == ["status", "step", "score", "seconds", "error"]
    assert encode([RenderEnded(number=1)]) == '{"kind":"filmed","number":1}\n'
