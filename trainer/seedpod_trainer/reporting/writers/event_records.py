"""The records of TensorBoard's event files: an event's length, its checksum, the event, and its checksum.

They are framed here because TensorBoard's own writer computes checksums in pure Python, taking seconds for a video.
"""

import struct
import time
from collections.abc import Iterator
from typing import Any

import google_crc32c
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

_CHECKSUM_BYTES = 4
_HEADER_BYTES = 8 + _CHECKSUM_BYTES


def _checksum(data: bytes) -> bytes:
    """The masked CRC-32C of the TFRecord format."""
    crc = google_crc32c.value(data)
    rotated = (crc >> 15) | (crc << 17)
    return struct.pack("<I", (rotated + 0xA282EAD8) & 0xFFFFFFFF)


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
    while offset + _HEADER_BYTES + _CHECKSUM_BYTES <= len(data):
        (length,) = struct.unpack_from("<Q", data, offset)
        start = offset + _HEADER_BYTES
        end = start + length
        body = data[start:end]
        offset = end + _CHECKSUM_BYTES
        if data[end:offset] != _checksum(body):
            return
        yield Event.FromString(body)
