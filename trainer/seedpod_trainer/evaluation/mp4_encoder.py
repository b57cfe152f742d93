"""Encoding frames as an H.264 MP4 with ffmpeg. The result is a whole video or an error."""

import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from seedpod_core.errors import SeedpodError
from seedpod_trainer.environments.batch import Heartbeat

_OUTPUT_OPTIONS = "-vcodec h264 -pix_fmt yuv420p -crf 26 -preset veryfast -threads 1 -movflags +faststart"
_POLL_SECONDS = 0.1
_MAX_IDLE_POLLS = 3000  # five minutes. Polls are counted, so that a laptop's sleep is not taken for a hang


def encode_mp4(frames: Iterable[np.ndarray], size: tuple[int, int], fps: float, heartbeat: Heartbeat) -> bytes:
    """`frames` are RGB bytes of one `size`, whose width and height are even."""
    with tempfile.TemporaryDirectory(prefix="seedpod-video-") as folder:
        path = Path(folder, "video.mp4")
        with closing(_Ffmpeg(path, size, fps, heartbeat)) as ffmpeg:
            for frame in frames:
                ffmpeg.write(frame.tobytes())
            ffmpeg.finish()
        video = path.read_bytes()
    if not _is_whole_mp4(video):  # some releases of ffmpeg exit with 0 when the last write fails
        raise _encoding_error("its file is cut off")
    return video


def _is_whole_mp4(video: bytes) -> bool:
    """An MP4 is a row of boxes, each headed by its size and kind. They must fill it, and include frames and index."""
    kinds = set()
    offset = 0
    while offset < len(video):
        size = int.from_bytes(video[offset : offset + 4])
        if size == 1:  # a box of over 4 GB has its size after its kind
            size = int.from_bytes(video[offset + 8 : offset + 16])
        if size < 8:
            return False
        kinds.add(video[offset + 4 : offset + 8])
        offset += size
    return offset == len(video) and kinds >= {b"mdat", b"moov"}


def _encoding_error(cause: str, log: str = "") -> SeedpodError:
    return SeedpodError(
        f"ffmpeg could not finish the video: {cause}. Nothing was stored. Check that the temporary folder "
        f"{tempfile.gettempdir()} has room, or choose another with TMPDIR.\n{log}".rstrip()
    )


class _Ffmpeg:
    """An ffmpeg process that is fed raw frames. `imageio_ffmpeg.write_frames` would not say if it failed."""

    def __init__(self, path: Path, size: tuple[int, int], fps: float, heartbeat: Heartbeat) -> None:
        width, height = size
        input_options = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps:.6f} -i -"
        options = f"-loglevel error -xerror {input_options} {_OUTPUT_OPTIONS}".split()
        self._process = subprocess.Popen(
            [imageio_ffmpeg.get_ffmpeg_exe(), *options, str(path)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=0,  # Ctrl-C is then a stop, and not a failure of ffmpeg
        )
        assert self._process.stdin and self._process.stderr
        self._input = self._process.stdin
        self._log = self._process.stderr
        self._heartbeat = heartbeat
        os.set_blocking(self._input.fileno(), False)
        os.set_blocking(self._log.fileno(), False)

    def write(self, data: bytes) -> None:
        remaining = memoryview(data)
        while remaining:
            self._wait_until_writable()
            try:
                remaining = remaining[os.write(self._input.fileno(), remaining) :]
            except BrokenPipeError:
                self.finish()
                raise _encoding_error("it ended before the last frame") from None

    def _wait_until_writable(self) -> None:
        poller = select.poll()
        poller.register(self._input, select.POLLOUT)
        for _ in range(_MAX_IDLE_POLLS):
            self._heartbeat()
            if poller.poll(1000 * _POLL_SECONDS):
                return
        raise _encoding_error("it hung")

    def finish(self) -> None:
        """Wait for the file to be complete."""
        self._input.close()
        status = self._wait_for_exit()
        if status:
            cause = f"it was killed by {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
            raise _encoding_error(cause, (self._log.read() or b"").decode(errors="replace"))

    def _wait_for_exit(self) -> int:
        for _ in range(_MAX_IDLE_POLLS):
            self._heartbeat()
            try:
                return self._process.wait(_POLL_SECONDS)
            except subprocess.TimeoutExpired:
                continue
        raise _encoding_error("it hung")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._input.close()
        self._log.close()
