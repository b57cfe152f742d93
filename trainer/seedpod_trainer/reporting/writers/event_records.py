"""The framing of TensorBoard's event files: each event after its length, and each of the two before its checksum."""

import struct
import time
from collections.abc import Iterator
from typing import Any

import google_crc32c  # TensorBoard's own checksum is pure Python, and takes seconds over a video
from tensorboard.compat.proto.event_pb2 import Event, SessionLog


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(event: Event) -> bytes:
    """An event as a record of an event file."""
    data = event.SerializeToString()
    length = struct.pack("<Q", len(data))
    return length + _checksum(length) + data + _checksum(data)


def record(step: int, **content: Any) -> bytes:
    """The record of an event that happens now."""
    return framed(Event(wall_time=time.time(), step=step, **content))


def restart(step: int) -> bytes:
    """Records that make TensorBoard forget what it has read for `step` and after."""
    return record(0, file_version="brain.Event:2") + record(step, session_log=SessionLog(status=SessionLog.START))


def read_events(data: bytes) -> Iterator[Event]:
    """The events of a file, up to the first that is cut off or damaged."""
    offset = 0
    while offset + 16 <= len(data):
        end = offset + 12 + struct.unpack_from("<Q", data, offset)[0]
        body = data[offset + 12 : end]
        if data[end : end + 4] != _checksum(body):
            return
        yield Event.FromString(body)
        offset = end + 4
