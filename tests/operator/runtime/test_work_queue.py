import time

from seedpod_operator.runtime.work_queue import ResourceKey, WorkQueue


def test_a_key_is_handed_to_one_thread_at_a_time_and_not_before_it_is_due():
    queue = WorkQueue()
    a, b, c = (ResourceKey("Study", "n", name) for name in "abc")
    queue.add(c, after=3600)
    queue.add(a)
    queue.add(a, after=3600)
    assert queue.take() == a
    queue.add(a)
    began = time.monotonic()
    queue.add(b, after=0.05)
    assert queue.take() == b
    assert time.monotonic() - began >= 0.05
    queue.done(a)
    assert (queue.take(), queue.depth()) == (a, 0)
